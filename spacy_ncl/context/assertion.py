"""Whose condition each place in a text names, and how certain and current it is."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from ..link import ASSERTIONS, FAMILY, HISTORICAL, HYPOTHETICAL, NEGATED, PRESENT, UNCERTAIN, Trigger
from ..text.cues import History
from .marked import Cue, Range
from .reading import Place, Reading, Sentence
from .rules import FAMILY_HISTORY, NAME, NORMAL, PERSONAL_HISTORY
from .scope import ASSERTION_OF, find_cues
from .tokens import Tokens, tokenize

__all__ = ["FAMILY", "HISTORICAL", "HYPOTHETICAL", "NEGATED", "PRESENT", "UNCERTAIN", "Assessment", "History", "assess"]

_OF_SECTION = {
    "past_medical_history": HISTORICAL,
    "past_surgical_history": HISTORICAL,
    "family_history": FAMILY,
    "family_and_social_history": FAMILY,
    "differential_diagnosis": UNCERTAIN,
}
_LONGEST_ANSWER = 12


class Assessment(NamedTuple):
    """`history` is what the words say outright, which selects a history code."""

    assertion: str = PRESENT
    triggers: tuple[Trigger, ...] = ()
    history: History = History.NONE


_PLAIN = Assessment()


def assess(reading: Reading, places: Sequence[Place]) -> list[Assessment]:
    """One for each place. They may come in any order, and may overlap."""
    assessments = [_PLAIN] * len(places)
    by_sentence = defaultdict(list)
    ends = reading.sentence_ends
    for number, (start, end) in enumerate(places):
        at = bisect_right(ends, start)
        if at < len(ends) and reading.sentences[at].start < end:
            by_sentence[at].append(number)
    for at, numbers in by_sentence.items():
        sentence, tokens = reading.sentences[at], _tokens(reading, at)
        ranges = [token_range(tokens, places[number]) for number in numbers]
        cues: dict[Range, list[Cue]] = {}
        for layer in _layers(ranges):
            cues.update(zip(layer, find_cues(tokens.keys, layer, reading.rules), strict=True))
        for number, mention in zip(numbers, ranges, strict=True):
            if mention in cues and (cues[mention] or sentence.section in _OF_SECTION):
                found = [(cue.meaning, trigger_of(reading.text, tokens, cue)) for cue in cues[mention]]
                assessments[number] = decide(found + _of_section(reading, sentence, tokens, mention))
    return assessments


def is_name(reading: Reading, place: Place) -> bool:
    """True where the word before or after shows that a term names a person, a place, a thing or a normal finding."""
    if reading.sentence_at(place[0]) is None:
        return False
    tokens, triggers = _tokens(reading, bisect_right(reading.sentence_ends, place[0])), reading.rules.triggers
    first, last = token_range(tokens, place)
    for at in range(max(first - 3, 0), min(first + 1, len(tokens.keys))):
        if match := triggers["before"].match(tokens.keys, at):
            end, meanings = match
            is_inside = end > first and "pseudo" in (meanings.get(NAME), meanings.get(NORMAL))
            if is_inside or end == first and meanings.get(NAME) == "adjacent":
                return True
    for at in {max(last - 1, first + 1), last}:
        if (match := triggers["suffix"].match(tokens.keys, at)) and NAME in match[1]:
            return True
    return False


def decide(found: Sequence[tuple[str, Trigger]]) -> Assessment:
    """From the meaning of each trigger that reaches a mention."""
    if not found:
        return _PLAIN
    meanings = {meaning for meaning, _ in found}
    assertions = {ASSERTION_OF.get(meaning, meaning) for meaning in meanings}
    assertion = highest_priority(assertions)
    history = History.NONE
    # With the condition's own code, "mother never had diabetes" would deny it of the patient.
    if FAMILY_HISTORY in meanings or assertion == NEGATED and FAMILY in assertions:
        history = History.FAMILY
    elif assertion == HISTORICAL and PERSONAL_HISTORY in meanings:
        history = History.PERSONAL
    triggers = {trigger for meaning, trigger in found if ASSERTION_OF.get(meaning, meaning) == assertion}
    return Assessment(assertion, tuple(sorted(triggers, key=attrgetter("start"))), history)


def highest_priority(assertions: Container[str | None]) -> str:
    return next(filter(assertions.__contains__, ASSERTIONS), PRESENT)


def assertion_of_title(title: str) -> str:
    """What a code says by itself, where the text had no trigger that the rules know."""
    if title.startswith("Family history"):
        return FAMILY
    return HISTORICAL if title.startswith("Personal history") else PRESENT


def token_range(tokens: Tokens, place: Place) -> Range:
    return bisect_right(tokens.ends, place[0]), bisect_left(tokens.starts, place[1])


def trigger_of(text: str, tokens: Tokens, cue: Cue) -> Trigger:
    first, last = cue.first, cue.last
    while last - first > 1 and tokens.keys[first] in ",:-(" and tokens.keys[last - 1] != ")":
        first += 1
    start, end = tokens.starts[first], tokens.ends[last - 1]
    return Trigger(text[start:end], start, end)


def _tokens(reading: Reading, at: int) -> Tokens:
    if at not in reading.tokens:
        reading.tokens[at] = tokenize(reading.text, *_stretches(reading, at), skipped=reading.rules.words["skipped"])
    return reading.tokens[at]


def _stretches(reading: Reading, at: int) -> list[Place]:
    """A sentence, after its lead-in, and before an answer that stands on the next line."""
    sentence = reading.sentences[at]
    stretches = [sentence.lead_in] if sentence.lead_in else []
    stretches.append((sentence.start, sentence.end))
    if reading.text[sentence.end - 1] in "?:" and at + 1 < len(reading.sentences):
        start, end, *_ = reading.sentences[at + 1]
        keys = tokenize(reading.text, (start, min(end, start + 4 * _LONGEST_ANSWER))).keys
        # "A:" introduces the answer of an interview.
        start += 2 * (keys[:2] == ["a", ":"])
        if all(key in ("a", ":") or key in reading.rules.triggers["answer"].first or not key.isalnum() for key in keys):
            stretches.append((start, end))
    return stretches


def _layers(ranges: Iterable[Range]) -> list[list[Range]]:
    """Shares the ranges out over as few lists as leave each sorted and non-overlapping."""
    layers: list[list[Range]] = []
    for first, last in sorted(set(ranges)):
        if first < last:
            for layer in layers:
                if layer[-1][1] <= first:
                    layer.append((first, last))
                    break
            else:
                layers.append([(first, last)])
    return layers


def _of_section(reading: Reading, sentence: Sentence, tokens: Tokens, mention: Range) -> list[tuple[str, Trigger]]:
    section = reading.section_at(sentence.start)
    if section is None or section.kind not in _OF_SECTION or section.heading_place is None:
        return []
    if _OF_SECTION[section.kind] == FAMILY:
        keys, words = tokens.keys[max(mention[0] - 30, 0) : mention[1] + 10], reading.rules.words
        kin = (reading.rules.relatives.match(keys, at) for at in range(len(keys)))
        names_kin = "family" in keys or any(each and each[1][FAMILY] == "relative" for each in kin)
        own_words = words["own"] if section.kind == "family_history" else words["own"] | words["habits"]
        if not names_kin and not own_words.isdisjoint(keys):
            return []
    start, end = section.heading_place
    return [(_OF_SECTION[section.kind], Trigger(reading.text[start:end], start, end))]

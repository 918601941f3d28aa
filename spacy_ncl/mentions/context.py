"""Whose condition a mention is, and how certain and current: the ConText algorithm (Harkema et al., 2009).

medspaCy's ConText holds spaCy below 3.8, and negspacy knows only negation, so neither can be depended on.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..text import triggers
from ..text.assertion import weightiest
from ..text.cues import History
from ..text.triggers import FAMILY, HISTORICAL, HYPOTHETICAL, NEGATED, RELATIVE, UNCERTAIN
from . import scope
from .sections import Section
from .sentences import Sentence

Place = tuple[int, int]

_RELATIVE_AS_SUBJECT = (
    rf"(?<!with )(?<!by )(?<!per )(?<!with h[ie][sr] )(?<!by h[ie][sr] )(?:{RELATIVE})"
    r"(?!'s|(?: \w+)? (?:state|report|sa(?:y|id)|not(?:e|ic)|den[iy]|br(?:ough|ing)|think|thought|fe(?:el|lt)|call|gave"
    r"|describ|mention|found|believ|observ|witness|concern|worr|t(?:old|ell)|claim|indicat|admit|relat|complain))"
    r"(?=(?: \w+){0,4}? (?:ha[sd]|have|with|died|passed|deceased|diagnosed|suffer\w*|unwell)\b| ?[:(-]| (?:is|was) )"
)
_BEFORE = re.compile(
    rf"(?<![\w/])(?:(?P<false>{triggers.FALSE})|"
    + "|".join(f"(?P<{name}>{pattern})" for name, pattern in triggers.BEFORE.items())
    + rf"|(?P<relative>{_RELATIVE_AS_SUBJECT}))(?![^\W_]|-[a-z])"
    r"|(?P<query>(?<![\w)?])\?+(?= ?\w))|(?P<minus>(?:^|(?<=[,:;])) {0,3}(?:negative|neg|-ve)(?= (?!for\b)\w)|\(-\))",
    re.I,
)
_AFTER = re.compile(
    r"(?P<query> ?\(?\?)|(?P<joint>[ :,(–-]{1,4})(?:"
    + "|".join(f"(?P<{name}>{pattern})" for name, pattern in triggers.AFTER.items())
    + r"|(?P<rival>vs|versus))\b",
    re.I,
)
_CLOSES = re.compile(r" {0,3}(?:[.,;)\r\n]|$|(?:by|on|with|today|at|given|and|but|as|since)\b)", re.I)
_QUERIES_NEXT = re.compile(r"\w| (?:cause|a?etiology|due|secondary|source)", re.I)
_SAYS_HISTORY = re.compile(rf"{triggers.HISTORY}|status|s/p|previous|prior|remote|quit|former", re.I)
_HABIT = re.compile(
    r"\b(?:(?:non|ex)?-?smok|tobacco|cigar|alcohol|drink|drug|marijuana|etoh|live[sd]|work|retire)", re.I
)
_OF_FAMILY = re.compile(rf"\b(?!wife|husband|partner)(?:{RELATIVE}|family)\b", re.I)
# "History of" changes a code only down a plain list, with no more words than this between its items.
_OUTRIGHT_GAP = 3
_OF_TRIGGER = {"relative": FAMILY, "query": UNCERTAIN, "rival": UNCERTAIN, "minus": NEGATED}
_OF_SECTION = {
    Section.PAST: HISTORICAL,
    Section.SURGICAL: HISTORICAL,
    Section.FAMILY: FAMILY,
    Section.FAMILY_AND_SOCIAL: FAMILY,
    Section.DIFFERENTIAL: UNCERTAIN,
    Section.DENIED: NEGATED,
    Section.ADVICE: HYPOTHETICAL,
}


class Assessment(NamedTuple):
    """`assertion` is None where nothing around the mention qualifies it. `history` is what the words say outright."""

    assertion: str | None
    history: History


def assess(text: str, sentences: Sequence[Sentence], places: Sequence[Place]) -> list[Assessment]:
    """`places` are the mentions' offsets, in order and apart."""
    assessments = [Assessment(None, History.NONE)] * len(places)
    starts = [start for start, _ in places]
    for sentence in sentences:
        first, last = bisect_left(starts, sentence.start), bisect_left(starts, sentence.end)
        if first < last:
            inside = [(start - sentence.start, end - sentence.start) for start, end in places[first:last]]
            words = re.sub(r"\s", " ", text[sentence.start : sentence.end])
            assessments[first:last] = _assess_sentence(words, sentence.section, inside)
    return assessments


def _assess_sentence(text: str, section: Section, places: list[Place]) -> Iterator[Assessment]:
    of_section = _OF_SECTION.get(section)
    if section is Section.FAMILY_AND_SOCIAL and _HABIT.search(text) and not _OF_FAMILY.search(text):
        of_section = None
    for before, after in zip(_from_before(text, places), _from_after(text, places), strict=True):
        found = {*before, after, of_section}
        assertion = weightiest(found)
        # With the condition's own code, "mother never had diabetes" would deny it of the patient.
        if _SAYS_HISTORY.search(before.get(FAMILY, "")) or assertion == NEGATED and FAMILY in found:
            yield Assessment(assertion, History.FAMILY)
        elif assertion == HISTORICAL and _SAYS_HISTORY.search(before.get(HISTORICAL, "")):
            yield Assessment(assertion, History.PERSONAL)
        else:
            yield Assessment(assertion, History.NONE)


def _from_before(text: str, places: list[Place]) -> Iterator[dict[str, str]]:
    """For each mention, the assertions whose triggers reach it, each with the trigger's words if they are near."""
    found = (match for match in _BEFORE.finditer(text) if not match["false"])
    match = next(found, None)
    last_choice = max((each.start() for each in re.finditer(r"\bn?or\b", text, re.I)), default=-1)
    reaching: dict[str, str] = {}
    distant: set[str] = set()
    position = 0
    for start, end in places:
        gaps = dict.fromkeys(reaching, (position, False))
        while match is not None and match.start() < start:
            # A trigger inside the last mention is part of its name, as in "asthma without exacerbation".
            if match.start() >= position:
                assertion = _OF_TRIGGER.get(str(match.lastgroup), str(match.lastgroup))
                reaching[assertion], gaps[assertion] = match[0], (match.end(), True)
            match = next(found, None)
        reaching = {
            assertion: trigger
            for assertion, trigger in reaching.items()
            if scope.reaches(
                assertion,
                trigger,
                text[gaps[assertion][0] : start],
                text[start:end],
                is_first=gaps[assertion][1],
                has_choice_ahead=last_choice >= gaps[assertion][0],
            )
        }
        for assertion in reaching:
            if len(text[gaps[assertion][0] : start].split()) > _OUTRIGHT_GAP:
                distant.add(assertion)
            elif gaps[assertion][1]:
                distant.discard(assertion)
        yield {assertion: "" if assertion in distant else trigger for assertion, trigger in reaching.items()}
        position = end


def _from_after(text: str, places: list[Place]) -> list[str | None]:
    """A trigger straight after a mention, which also reaches back over "and" and "or"."""
    found: list[str | None] = [None] * len(places)
    for at in reversed(range(len(places))):
        end = places[at][1]
        following = places[at + 1][0] if at + 1 < len(places) else len(text)
        match = _AFTER.match(text, end)
        if match and match.end() <= following and _is_about_mention(text, match):
            kind = next(name for name in (*triggers.AFTER, "query", "rival") if match[name])
            found[at] = _OF_TRIGGER.get(kind, kind)
        elif at + 1 < len(places) and text[end:following].strip().lower() in ("and", "or", "/", "&"):
            found[at] = found[at + 1]
    return found


def _is_about_mention(text: str, match: re.Match[str]) -> bool:
    """False for "cough, no fever" and "cough, likely viral", where the trigger is about what follows it."""
    if match["query"]:
        return not _QUERIES_NEXT.match(text, match.end())
    if match[NEGATED] or match[UNCERTAIN]:
        return bool(_CLOSES.match(text, match.end())) and not (match[NEGATED] and match[0].lower() == ", no")
    return not (match[HYPOTHETICAL] and match["joint"].strip(" -"))

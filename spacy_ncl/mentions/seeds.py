"""Where mentions start from: runs of words that equal an alias, and words that look like a diagnosis."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress, count
from typing import NamedTuple

from ..context.rules import built_in
from ..link import PRESENT, UNCERTAIN
from ..linking.known_terms import KnownTerms
from ..linking.respelling import Respeller, is_slip
from ..model.bundle import Bundle
from ..text.cues import NEGATED
from ..text.normalise import NUMERALS
from ..text.rewrite import Rewriter
from .word_lists import (
    EVERYDAY,
    HEADS,
    MEDICAL_ENDING,
    NOT_ALONE,
    NOT_MEDICAL,
    PAIRS,
    SIDES,
    TRAILERS,
    VAGUE,
    is_listed,
    word_set,
)
from .words import Word, is_date

_LONGEST = 9
_SHORTEST_MISSPELT = 6
_NEGATORS = frozenset(["without", "w/o", "no", "not"])
_DENIALS = _NEGATORS | frozenset(["denies", "denied", "negative"])
_ENDS_NEGATION = _NEGATORS | frozenset(["with", "of", "in"])
_COUNTED = frozenset(["stage", "type", "grade", "class", "factor"])
_SKIPPED = frozenset(["a", "an", "the", "his", "her"])
_MAY_DIVIDE = _SKIPPED | {"and", "or"}
_NO_KEYS: frozenset[int] = frozenset()
# In place of the key of a term that no alias holds.
_NO_ALIAS = 1
_BEFORE_ARTICLE = frozenset(["of", "in", "to", "on", "from", "by", "at", "with", "over"])
_SMALL_WORDS = _SKIPPED | frozenset(["of", "in", "to", "for", "by", "at", "and", "or", "due", "with", "w/", "from"])
_NEVER_FIRST = _SMALL_WORDS | word_set(
    "on without w/o prior previous possible suspected known worsening episodes doubt little apparently diagnosis"
)
_NEVER_LAST = _SMALL_WORDS | _NEGATORS | SIDES | frozenset(["on", "history", "hx", "ruled", "rule"])
_HISTORY = frozenset(["history", "hx", "h/o", "fhx", "fh", "pmh", "pmhx"])
_OF_HISTORY = _HISTORY | _SKIPPED | frozenset(["personal", "family", "past", "medical", "of", "for"])
# What an eponym may stand before.
_NAMED = word_set("disease syndrome palsy esophagus oesophagus thyroiditis cyst lymphoma contracture")
_VAGUE_FORMS = VAGUE | {plural for word in VAGUE for plural in (f"{word}s", f"{word}es", f"{word[:-1]}ies")}
_CAUSES = frozenset(["due", "secondary", "2/2", "from", "d/t", "caused", "after", "on"])


class Seed(NamedTuple):
    """The words from `first` up to `last`. Those from `reads_from` up to `reads_to` decide its code."""

    first: int
    last: int
    reads_from: int
    reads_to: int


class Seeds:
    def __init__(self, bundle: Bundle, rewriter: Rewriter) -> None:
        self._ids, self._correct, self._respeller = bundle.vocabulary.ids, rewriter.correct, bundle.stage(Respeller)
        self.is_everyday = bundle.rules.is_no_diagnosis
        self._known, self._normalise = bundle.stage(KnownTerms), bundle.vocabulary.normalise
        self._is_alias = lru_cache(maxsize=20_000)(self._known.has_key)
        self._keys = lru_cache(maxsize=20_000)(self._keys_of)
        self._respell = lru_cache(maxsize=20_000)(self._respell_of)

    def __call__(self, words: Sequence[Word], free: Sequence[bool], long_forms: Mapping[str, str]) -> list[Seed]:
        """In order and apart, the longest first served. Only `free` words are used."""
        lowered = [word.lower for word in words]
        known = self._aliases(words, free, self._forms(words, lowered, long_forms))
        known.update([(at, at + 1) for at in compress(count(), map(_looks_medical, lowered)) if free[at]])
        if not known:
            return []
        trimmed = [seed for first, last in known if (seed := _trim(words, first, last, known))]
        free, seeds = list(free), []
        for seed in sorted(trimmed, key=lambda seed: (seed.first - seed.last, -seed.first, -seed.reads_to, seed)):
            if all(free[seed.first : seed.last]):
                free[seed.first : seed.last] = [False] * (seed.last - seed.first)
                seeds.append(seed)
        return sorted(seeds)

    def _forms(self, words: Sequence[Word], lowered: list[str], long_forms: Mapping[str, str]) -> list[str]:
        """The words as an alias would spell them."""
        forms = [long_forms.get(word.text, word.lower) for word in words] if long_forms else list(lowered)
        if not _COUNTED.isdisjoint(forms):
            for at in range(1, len(words)):
                if forms[at - 1] in _COUNTED:
                    forms[at] = NUMERALS.get(forms[at], forms[at])
        ids = self._ids
        for at, form in enumerate(forms):
            if form not in ids and len(form) >= _SHORTEST_MISSPELT and form.isalpha():
                following = "".join(forms[at + 1 : at + 2])
                forms[at] = self._respell(form, following if following in _NAMED else "")
        return forms

    def _aliases(self, words: Sequence[Word], free: Sequence[bool], forms: list[str]) -> set[tuple[int, int]]:
        """The runs that have the terms of an alias. An alias of a code that has sides holds no side."""
        absorbing, keys_of = built_in().words["absorbing"], self._keys
        may_have, has, found = self._known.may_have_key, self._is_alias, set()
        for first, limit in _reaches(words, free, forms):
            opening = words[first].lower
            # In "no exacerbation of COPD", the COPD stands.
            is_absorbing = opening in absorbing and not _DENIALS.isdisjoint(forms[max(first - 4, 0) : first])
            if opening in _NEVER_FIRST or is_absorbing and forms[first + 1 : first + 2] == ["of"]:
                continue
            keys = sides = _NO_KEYS
            is_negated = False
            for at in range(first, limit):
                word, form = words[at], forms[at]
                if form not in _SKIPPED or word.text == "A":
                    is_negated = is_negated and form not in _ENDS_NEGATION
                    own = keys_of(form, is_negated)
                    if form in SIDES:
                        sides = sides | own
                    elif _NO_ALIAS in own:
                        break
                    else:
                        keys = keys | own if keys else own
                    is_negated = is_negated or form in _NEGATORS
                if keys and (word.lower not in _NEVER_LAST or word.text == "A"):
                    key = sum(keys)
                    if may_have(key) and has(key) or sides and has(sum(keys | sides)):
                        found.add((first, at + 1))
        return found

    def _respell_of(self, word: str, following: str) -> str:
        """Safe where the word is long and nearly right, or where its sound and the next word make a known term."""
        if self._normalise(word) != [word]:
            return word
        if pair := following and self._respeller([word, following]):
            return pair[0]
        corrected = self._correct(word)
        return corrected[0] if len(corrected) == 1 and is_slip(word, corrected[0]) else word

    def _keys_of(self, word: str, is_negated: bool) -> frozenset[int]:
        known = self._known
        tokens = (NEGATED + token if is_negated else token for token in self._normalise(word))
        return frozenset([known.key(term) if known.is_held(term) else _NO_ALIAS for term in known.terms(tokens)])


def _reaches(words: Sequence[Word], free: Sequence[bool], forms: list[str]) -> Iterator[tuple[int, int]]:
    """Each word that a run may hold, and how far a run from it may go."""
    limit = len(words)
    for at in reversed(range(len(words))):
        word, form = words[at], forms[at]
        if word.is_plain or not free[at] or (form in _MAY_DIVIDE or form.isdigit()) and _divides(words, forms, at):
            limit = at
        else:
            yield at, limit if limit - at < _LONGEST else at + _LONGEST
            limit = limit if word.joined else at


def _divides(words: Sequence[Word], forms: list[str], at: int) -> bool:
    """True for a conjunction, an article or a number that is no part of a name."""
    if forms[at] in ("and", "or"):
        is_pair = (forms[at - 1], "".join(forms[at + 1 : at + 2])) in PAIRS
        return not is_pair and forms[max(at - 2, 0)] != "hypertensive"
    if forms[at] in _SKIPPED:
        return words[at].text != "A" and forms[at - 1] not in _BEFORE_ARTICLE
    return is_date(words, at)


def is_vague(words: Sequence[Word]) -> bool:
    lowered = [word.lower for word in words if word.lower not in _SMALL_WORDS and word.lower not in SIDES]
    if len(lowered) == 1:
        (only,) = lowered
        if is_listed(only, NOT_ALONE) or is_listed(only, EVERYDAY) and not words[-1].is_capitals:
            return True
    return _VAGUE_FORMS.issuperset(lowered)


@lru_cache(maxsize=20_000)
def _looks_medical(word: str) -> bool:
    return is_listed(word, HEADS) or word not in NOT_MEDICAL and bool(MEDICAL_ENDING.search(word))


def _trim(words: Sequence[Word], first: int, last: int, known: set[tuple[int, int]]) -> Seed | None:
    """The part of a known run that is one mention, or None where its parts do better alone."""
    start = first
    while start < last and words[start].lower in _OF_HISTORY:
        start += 1
    if start == last or (start > first and (start, last) in known):
        return None
    if not _HISTORY.isdisjoint([word.lower for word in words[start:last]]):
        return None
    if words[first].lower in _NEGATORS and any((at, last) in known for at in range(first + 1, last)):
        return None
    hedge = built_in().triggers["before"].match([word.lower for word in words[start : start + 3]], 0)
    if hedge and UNCERTAIN in hedge[1]:
        return None
    if _holds_trigger(words, start, last, known) or _is_trailer(words, start, last):
        return None
    for at in range(start + 1, last - 1):
        link = words[at].lower
        has_cause = link in _CAUSES and any((each, last) in known for each in range(at + 1, min(at + 3, last)))
        if has_cause and (start, at) in known and not is_vague(words[start:at]):
            return Seed(start, at, first, last)
    return Seed(start, last, first, last)


def _holds_trigger(words: Sequence[Word], first: int, last: int, known: set[tuple[int, int]]) -> bool:
    """True for "MI ruled out" and "pneumonia resolved", which the trigger must be left to decide."""
    if last - first < 2:
        return False
    keys, rules = [word.lower for word in words[first : last + 5]], built_in()
    for at in range(1, last - first):
        if (first, first + at) in known and keys[at - 1] not in rules.words["typed_by_sign"]:
            verdict = next((each for each in range(at, len(keys)) if keys[each] not in rules.words["linking"]), at)
            match = rules.triggers["after"].match(keys, verdict)
            if match and (PRESENT not in match[1] or verdict > at) and keys[verdict] not in ("in", "on", "at"):
                return True
    return False


def _is_trailer(words: Sequence[Word], first: int, last: int) -> bool:
    """True within the ", in sustained remission" that describes the diagnosis before it."""
    if words[first].lower not in TRAILERS:
        return False
    while first and words[first].joined and words[first].lower in TRAILERS:
        first -= 1
    while last < len(words) and words[last].joined and words[last].lower in TRAILERS:
        last += 1
    is_set_off = first > 0 and "," in words[first].gap and (last == len(words) or not words[last].joined)
    return (
        is_set_off
        and (last - first > 1 or is_vague(words[first:last]))
        and all(word.lower in TRAILERS for word in words[first:last])
    )

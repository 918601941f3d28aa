"""Where mentions start from: runs of words that equal an alias, and words that look like a diagnosis."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from itertools import pairwise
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
_SPECIAL = _SKIPPED | _NEGATORS | SIDES
_NO_KEYS: frozenset[int] = frozenset()
# In place of the key of a term that no alias holds.
_NO_ALIAS = 1
_BEFORE_ARTICLE = frozenset(["of", "in", "to", "on", "from", "by", "at", "with", "over"])
_SMALL_WORDS = _SKIPPED | frozenset(["of", "in", "to", "for", "by", "at", "and", "or", "due", "with", "w/", "from"])
_SAY_NOTHING = _SMALL_WORDS | SIDES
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


class _Form:
    """A word as an alias would spell it, with all that need be worked out only once for it."""

    __slots__ = ("is_alias", "is_held", "is_ordinary", "key", "keys", "looks_medical", "may_divide", "text")

    def __init__(self, text: str, keys: frozenset[int], known: KnownTerms, *, looks_medical: bool) -> None:
        self.text, self.keys, self.key, self.looks_medical = text, keys, sum(keys), looks_medical
        self.is_held = _NO_ALIAS not in keys
        self.is_alias = self.is_held and bool(keys and known.may_have_key(self.key)) and known.has_key(self.key)
        self.is_ordinary = text not in _SPECIAL
        self.may_divide = text in _MAY_DIVIDE or text.isdigit()


class Seeds:
    def __init__(self, bundle: Bundle, rewriter: Rewriter) -> None:
        self._ids, self._rewriter, self._respeller = bundle.vocabulary.ids, rewriter, bundle.stage(Respeller)
        self.is_everyday = bundle.rules.is_no_diagnosis
        self._known, self._normalise = bundle.stage(KnownTerms), bundle.vocabulary.normalise
        self._is_alias = lru_cache(maxsize=20_000)(self._known.has_key)
        self._form = lru_cache(maxsize=30_000)(self._form_of)
        self._negated_keys = lru_cache(maxsize=10_000)(partial(self._keys_of, mark=NEGATED))
        self._absorbing = built_in().words["absorbing"]

    def __call__(self, words: Sequence[Word], free: Sequence[bool], long_forms: Mapping[str, str]) -> list[Seed]:
        """In order and apart, the longest first served. Only `free` words are used."""
        lowered = [word.lower for word in words]
        known = self._known_runs(words, free, self._forms(words, lowered, long_forms))
        trimmed = [seed for first, last in known if (seed := _trim(words, lowered, first, last, known))]
        if len(trimmed) < 2:
            return trimmed
        free, seeds = list(free), []
        for seed in sorted(trimmed, key=lambda seed: (seed.first - seed.last, -seed.first, -seed.reads_to, seed)):
            if all(free[seed.first : seed.last]):
                free[seed.first : seed.last] = [False] * (seed.last - seed.first)
                seeds.append(seed)
        return sorted(seeds)

    def _forms(self, words: Sequence[Word], lowered: list[str], long_forms: Mapping[str, str]) -> list[_Form]:
        texts = [long_forms.get(word.text, word.lower) for word in words] if long_forms else lowered
        if not _COUNTED.isdisjoint(texts):
            texts = [
                NUMERALS.get(each, each) if before in _COUNTED else each for before, each in pairwise(["", *texts])
            ]
        forms = list(map(self._form, texts))
        if not _NAMED.isdisjoint(texts):
            for at, (text, following) in enumerate(pairwise(texts)):
                # Safe where its sound and the next word make a known term.
                if following in _NAMED and self._is_unknown(text) and (pair := self._respeller([text, following])):
                    forms[at] = self._form(pair[0])
        return forms

    def _known_runs(self, words: Sequence[Word], free: Sequence[bool], forms: list[_Form]) -> set[tuple[int, int]]:
        """The runs that have the terms of an alias, and the words that look like a diagnosis."""
        found, limit = set(), len(words)
        for at in reversed(range(limit)):
            word, form = words[at], forms[at]
            if form.looks_medical and free[at]:
                found.add((at, at + 1))
            if word.is_plain or not free[at] or form.may_divide and _divides(words, forms, at):
                limit = at
                continue
            is_barred = word.lower in _NEVER_FIRST or word.lower in self._absorbing and _is_denied_change(forms, at)
            if not is_barred:
                if not form.is_ordinary or form.is_held and limit > at + 1:
                    self._add_aliases(found, words, forms, at, limit if limit - at < _LONGEST else at + _LONGEST)
                elif form.is_alias and word.lower not in _NEVER_LAST:
                    found.add((at, at + 1))
            if not word.joined:
                limit = at
        return found

    def _add_aliases(
        self, found: set[tuple[int, int]], words: Sequence[Word], forms: list[_Form], first: int, limit: int
    ) -> None:
        """Those that start at one word. An alias of a code that has sides holds no side."""
        keys = sides = _NO_KEYS
        key, is_negated, may_have = 0, False, self._known.may_have_key
        for at in range(first, limit):
            word, form = words[at], forms[at]
            if form.is_ordinary and not is_negated:
                if not form.is_held:
                    return
                if keys:
                    key += form.key if keys.isdisjoint(form.keys) else sum(form.keys - keys)
                    keys |= form.keys
                else:
                    key, keys = form.key, form.keys
            elif form.text not in _SKIPPED or word.text == "A":
                is_negated = is_negated and form.text not in _ENDS_NEGATION
                own = self._negated_keys(form.text) if is_negated else form.keys
                if form.text in SIDES:
                    sides |= own
                elif _NO_ALIAS in own:
                    return
                else:
                    keys |= own
                    key = sum(keys)
                is_negated = is_negated or form.text in _NEGATORS
            is_alias = may_have(key) and self._is_alias(key) or sides and self._is_alias(sum(keys | sides))
            if is_alias and keys and (word.lower not in _NEVER_LAST or word.text == "A"):
                found.add((first, at + 1))

    def _form_of(self, word: str) -> _Form:
        text = self._corrected(word) if self._is_unknown(word) else word
        return _Form(text, self._keys_of(text), self._known, looks_medical=_looks_medical(word))

    def _is_unknown(self, word: str) -> bool:
        is_long = len(word) >= _SHORTEST_MISSPELT
        return is_long and word not in self._ids and word.isalpha() and self._normalise(word) == [word]

    def _corrected(self, word: str) -> str:
        """Safe where the word is long and nearly right. Most unknown words are plain English, and near none."""
        if not any(is_slip(word, each) for each in self._rewriter.speller.near(word)):
            return word
        corrected = self._rewriter.correct(word)
        return corrected[0] if len(corrected) == 1 and is_slip(word, corrected[0]) else word

    def _keys_of(self, word: str, mark: str = "") -> frozenset[int]:
        known = self._known
        terms = known.terms([mark + token for token in self._normalise(word)])
        return frozenset([known.key(term) if known.is_held(term) else _NO_ALIAS for term in terms])


def _is_denied_change(forms: list[_Form], at: int) -> bool:
    """In "no exacerbation of COPD", the COPD stands."""
    is_before_of = at + 1 < len(forms) and forms[at + 1].text == "of"
    return is_before_of and any(each.text in _DENIALS for each in forms[max(at - 4, 0) : at])


def _divides(words: Sequence[Word], forms: list[_Form], at: int) -> bool:
    """True for a conjunction, an article or a number that is no part of a name."""
    if forms[at].text in ("and", "or"):
        is_pair = at + 1 < len(forms) and (forms[at - 1].text, forms[at + 1].text) in PAIRS
        return not is_pair and forms[max(at - 2, 0)].text != "hypertensive"
    if forms[at].text in _SKIPPED:
        return words[at].text != "A" and forms[at - 1].text not in _BEFORE_ARTICLE
    return is_date(words, at)


def is_vague(words: Sequence[Word]) -> bool:
    lowered = [word.lower for word in words if word.lower not in _SAY_NOTHING]
    if len(lowered) == 1:
        (only,) = lowered
        if is_listed(only, NOT_ALONE) or is_listed(only, EVERYDAY) and not words[-1].is_capitals:
            return True
    return _VAGUE_FORMS.issuperset(lowered)


def _looks_medical(word: str) -> bool:
    return is_listed(word, HEADS) or word not in NOT_MEDICAL and bool(MEDICAL_ENDING.search(word))


def _trim(words: Sequence[Word], lowered: list[str], first: int, last: int, known: set[tuple[int, int]]) -> Seed | None:
    """The part of a known run that is one mention, or None where its parts do better alone."""
    start = first
    while start < last and lowered[start] in _OF_HISTORY:
        start += 1
    if start == last or (start > first and (start, last) in known):
        return None
    if not _HISTORY.isdisjoint(lowered[start:last]):
        return None
    if lowered[first] in _NEGATORS and any((at, last) in known for at in range(first + 1, last)):
        return None
    hedge = built_in().triggers["before"].match(lowered[start : start + 3], 0)
    if hedge and UNCERTAIN in hedge[1]:
        return None
    if lowered[start] in TRAILERS and _is_trailer(words, start, last):
        return None
    if last - start > 1 and _holds_trigger(lowered, start, last, known):
        return None
    for at in range(start + 1, last - 1):
        link = lowered[at]
        has_cause = link in _CAUSES and any((each, last) in known for each in range(at + 1, min(at + 3, last)))
        if has_cause and (start, at) in known and not is_vague(words[start:at]):
            return Seed(start, at, first, last)
    return Seed(start, last, first, last)


def _holds_trigger(lowered: list[str], first: int, last: int, known: set[tuple[int, int]]) -> bool:
    """True for "MI ruled out" and "pneumonia resolved", which the trigger must be left to decide."""
    keys, rules = lowered[first : last + 5], built_in()
    for at in range(1, last - first):
        if (first, first + at) in known and keys[at - 1] not in rules.words["typed_by_sign"]:
            verdict = next((each for each in range(at, len(keys)) if keys[each] not in rules.words["linking"]), at)
            match = rules.triggers["after"].match(keys, verdict)
            if match and (PRESENT not in match[1] or verdict > at) and keys[verdict] not in ("in", "on", "at"):
                return True
    return False


def _is_trailer(words: Sequence[Word], first: int, last: int) -> bool:
    """True within the ", in sustained remission" that describes the diagnosis before it."""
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

"""Puts a path of index headings into the order in which people say it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from .index import TermPath
from .wording import PREPOSITIONS, draw, is_adjective, is_link, lower_first, starts_with_link, tidy

_SAME_WORDS = (
    "heart cardiac|kidney renal|lung pulmonary|liver hepatic|nose nasal|mouth oral|brain cerebral|eye ocular|"
    "stomach gastric|skin cutaneous|tooth teeth dental|foot feet|vein venous|anus anal|bone osseous|ear aural|"
    "postpartum puerperal childbirth|newborn neonatal|virus viral|fetus fetal|spine spinal|tube tubal|"
    "uterus uterine|colon colonic|ileum ileal|iris iridic|old previous|tear torn|loss lost|bowel intestine"
)
_GROUP_OF_WORD = {word: group for group in _SAME_WORDS.split("|") for word in group.split()}
# Heads that take their site with "of".
_LESIONS = frozenset(
    "abrasion abscess absence adhesions agenesis amputation aneurysm anomaly atresia atrophy bite blister burn "  # noqa: SIM905
    "calcification calculus cellulitis contusion contracture corrosion cyst deformity degeneration dislocation "
    "displacement embolism fistula fracture gangrene hemorrhage hypertrophy hypoplasia inflammation injury laceration "
    "melanoma necrosis obstruction occlusion perforation polyp prolapse puncture rupture sprain stenosis strain "
    "stricture subluxation thrombosis tuberculosis ulcer wound".split()
)
_ELSEWHERE = re.compile(r",? ?\bNEC\b")
_TRAILING_LINK = re.compile(rf"(.*?) ({PREPOSITIONS}):?")
_USELESS_MODIFIER = re.compile(
    r"\b[A-Z]\d\d|\d{3}|\b(?:any|conditions?|see|NEC|NOS|unspecified|classif\w+)\b|^(?:e?[sd]|al|ing|ic|ly|[a-z])$"
)
_OPTIONAL_LINKS = ("of", "for", "to", "with", "on", "due to", "by")
_OTHER = re.compile(r"(?:un)?specified\b|other$")
_REPEATED_WORD = re.compile(r"\b(\w+)(?: \1\b)+")
_SIDES = ("left", "right", "bilateral", "upper", "lower")
# Latin adjectives follow their noun: "otitis media", "acne vulgaris".
_LATIN = re.compile(
    r"[a-z]+(?:alis|aris|osa|osum|osus|icus|icum|ata|atum|atus|iva|[^e]ans|oris|formis)|"
    r"media|externa|interna|mellitus|insipidus|zoster|simplex|gravis|versicolor|previa|nervosa|occulta"
)
# Headings whose qualifiers steer the coder, and are not words that anyone writes.
_SPOKEN_QUALIFIERS = {
    "Fracture, traumatic": (),
    "Findings, abnormal, inconclusive, without diagnosis": ("abnormal",),
}
_OWN_MODIFIERS = 3
_MAIN_TERM_MODIFIERS = 12


class _Heading(NamedTuple):
    """One step of a path: its words, and the preposition that joins it to a noun below it."""

    words: str
    link: str = ""


@dataclass
class _Phrase:
    link: str = ""
    head: str = ""
    adjectives: list[str] = field(default_factory=list)
    nouns: list[str] = field(default_factory=list)
    tail: list[str] = field(default_factory=list)

    def add(self, words: str) -> None:
        if not self.head:
            self.head = words
        elif _OTHER.match(words):
            self.tail.append(words)
        elif not self.nouns and _LATIN.fullmatch(words) and words not in ("status", "apparatus", "meatus", "mucosa"):
            self.head += f" {words}"
        elif self.nouns and words in _SIDES:
            self.nouns[0] = f"{words} {self.nouns[0]}"
        else:
            (self.adjectives if is_adjective(words) else self.nouns).append(words)

    def words(self, with_of: bool) -> list[str]:
        adjectives = self.adjectives[::-1]
        if is_adjective(self.head) and self.nouns:
            middle = [self.head, *adjectives, *self.nouns]
        elif self.nouns and self.head in _LESIONS and (with_of or len(" ".join(self.nouns).split()) > 2):
            middle = [*adjectives, self.head, "of", *self.nouns]
        elif len(" ".join(self.nouns).split()) > 3 or self.head.count(" ") > 2:
            middle = [*adjectives, self.head, *self.nouns]
        else:
            middle = [*adjectives, *self.nouns, self.head]
        return [self.link, *middle, *self.tail]


@lru_cache(maxsize=100_000)
def split_title(title: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The interchangeable forms of a heading, and the qualifiers that follow them.

    "Diabetes, diabetic" has two forms. "Gout, chronic" has one form and a qualifier.
    """
    first, *rest = [part.strip() for part in _ELSEWHERE.sub("", title).replace(" NOS", "").split(", ")]
    forms = [first]
    qualifiers: list[str] = []
    for part in rest:
        stem, _, last = first.rpartition(" ")
        if any(_same_word(form, part) for form in forms) or (is_link(first) and is_link(part)):
            forms.append(part)
        elif stem and not qualifiers and _same_word(last, part):
            forms.append(f"{stem} {part}")
        else:
            qualifiers.append(part)
    if (
        len(qualifiers) > 1
        and re.search(r"\b(?:or|and)\b", qualifiers[-1])
        or (len(qualifiers) == 1 and re.fullmatch(r"\w+ or \w+", qualifiers[0]) and not is_adjective(qualifiers[0]))
    ):
        return (", ".join([first, *qualifiers]),), ()
    return tuple(forms), tuple(qualifiers)


def _same_word(one: str, other: str) -> bool:
    one, other = one.casefold(), other.casefold()
    if one.count(" ") != other.count(" "):
        return False
    shared = len(os.path.commonprefix([one, other]))
    shorter = min(len(one), len(other))
    same_group = _GROUP_OF_WORD.get(one, one) == _GROUP_OF_WORD.get(other, other)
    return same_group or (shared >= 4 and shared * 2 >= shorter) or shared == shorter >= 3


def phrase(path: TermPath) -> str:
    """The plainest wording of a path, without "NEC"."""
    return _compose(_headings(path), path)


def phrases(path: TermPath) -> Iterator[str]:
    """The plain wording, then one for each other form of a heading and for each non-essential modifier."""
    plain = phrase(path)
    yield f"{plain} NEC" if _ELSEWHERE.search(path[-1].title) and not plain.endswith("NEC") else plain
    for place in dict.fromkeys((0, len(path) - 1, max(len(path) - 2, 0))):
        for form in split_title(path[place].title)[0][1:3]:
            # "Psychosis, psychotic" with "acute" below it would leave no noun.
            if place == 0 and len(path) > 1 and is_adjective(form) and not _noun_follows(path):
                continue
            if len(path) <= 3 or place == len(path) - 1 or draw(plain + form) % 3 == 0:
                yield _compose(_headings(path, place, form), path)
    own = _usable_modifiers(path[-1].modifiers)[: _OWN_MODIFIERS if len(path) > 1 else _MAIN_TERM_MODIFIERS]
    choices = [(len(path) - 1, modifier) for modifier in own]
    # A long list on the main term often contradicts the subterm, as "(acute)" does "chronic". A short one is safer.
    inherited = _usable_modifiers(path[0].modifiers)
    if 1 < len(path) <= 4 and 0 < len(inherited) <= 2 and inherited[0].isalpha() and not is_adjective(inherited[0]):
        choices.append((0, inherited[0]))
    for place, modifier in choices:
        form = _modified(split_title(path[place].title)[0][0], modifier, place == 0)
        yield _compose(_headings(path, place, form), path)


def _noun_follows(path: TermPath) -> bool:
    below = [split_title(term.title)[0][0] for term in path[1:]]
    below = below[1:] if below[0] == "with" else below
    return (
        bool(below)
        and not any(map(starts_with_link, below))
        and not is_adjective(below[-1])
        and "specified" not in below[0]
    )


def _usable_modifiers(modifiers: tuple[str, ...]) -> list[str]:
    return [
        each
        for each in modifiers
        if each and not is_link(each) and not _USELESS_MODIFIER.search(each) and not _TRAILING_LINK.fullmatch(each)
    ]


def _modified(words: str, modifier: str, is_main: bool) -> str:
    modifier = re.sub(r"\([^()]*\)", "", modifier)
    words = lower_first(words) if is_main else words
    if modifier.startswith("-"):
        first, space, rest = words.partition(" ")
        return f"{first}{modifier}{space}{rest}"
    if is_adjective(modifier) and not starts_with_link(modifier) and not starts_with_link(words):
        return f"{modifier} {words}"
    return f"{words} {modifier}"


def _headings(path: TermPath, changed: int = -1, form: str = "") -> list[_Heading]:
    headings: list[_Heading] = []
    for place, term in enumerate(path):
        forms, qualifiers = split_title(term.title)
        words = form if place == changed else forms[0]
        if place == 0:
            words, qualifiers = lower_first(words), _SPOKEN_QUALIFIERS.get(term.title, qualifiers)
        elif is_link(joined := f"{headings[-1].words} {words}") and not is_link(headings[-1].words):
            headings.pop()  # "complicated", "by"
            words = joined
        link = next((each for each in term.modifiers if each in _OPTIONAL_LINKS), "")
        steps = [words, *qualifiers]
        headings += [*map(_Heading, steps[:-1]), _Heading(steps[-1], link)]
    return headings


def _compose(headings: list[_Heading], path: TermPath) -> str:
    current = _Phrase()
    parts, pending, must_link = [current], "", False
    for place, (words, link) in enumerate(headings):
        words = words.rstrip(":")
        trailing = None if is_link(words) or place + 1 == len(headings) else _TRAILING_LINK.fullmatch(words)
        if trailing:
            words, link = trailing.groups()
        if place == 1 and words == "with" and is_adjective(current.head):
            continue  # "diabetic", "with", "neuropathy"
        if place and starts_with_link(words):
            parts.append(_Phrase(words) if is_link(words) else _Phrase(*_split_link(words)))
            # What comes below "without organ involvement" is about the disease again.
            if not words.startswith(("without ", "not ")):
                current = parts[-1]
            pending = ""
        elif pending and current.head and (must_link or not (is_adjective(words) or _OTHER.match(words))):
            parts.append(current := _Phrase(pending, words))
            pending = ""
        else:
            current.add(words)
        pending, must_link = link or pending, trailing is not None
    # Both "abscess of breast" and "breast abscess" are written, so the corpus gets some of each.
    with_of = draw(headings[-1].words + headings[0].words) % 2 == 0
    text = _REPEATED_WORD.sub(r"\1", tidy(" ".join(word for part in parts for word in part.words(with_of))))
    # Without its "NEC", "specified type" would not say that the type is one the index does not list.
    return f"{text} NEC" if "specified" in path[-1].title and _ELSEWHERE.search(path[-1].title) else text


def _split_link(words: str) -> tuple[str, str]:
    match = re.fullmatch(rf"((?:(?:{PREPOSITIONS}) )+)(.+)", words)
    return (match[1], match[2]) if match else ("", words)

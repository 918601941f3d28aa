"""The side that a note gives to each part of the body (I.B.13)."""

import re
from collections import Counter, defaultdict
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from .note import ASSESSMENTS, REASONS, Note
from .phrases import WORD
from .result import Place
from .tables import table

_SIDES = {
    **dict.fromkeys(["left", "lt", "l"], "left"),
    **dict.fromkeys(["right", "rt", "r"], "right"),
    **dict.fromkeys(["bilateral", "bilaterally", "both", "bilat"], "bilateral"),
}
_SIDE = r"(left|right|bilateral(?:ly)?|both|bilat|[lr]t|(?-i:[LR]))"
_BEFORE = re.compile(
    rf"(?<![\w/]){_SIDE}(?:[\s-]+(?!(?:and|or|with|to|from|hand\w*|side\w*)\b)\w+){{0,3}}?[\s-]+$", re.I
)
_AFTER = re.compile(rf"\w*(?:\s+\w+)?,?\s+(?:on\s+the\s+)?{_SIDE}\s*(?:[.,;)]|$)", re.I)
_ANY = re.compile(
    rf"(?<![\w/]){_SIDE}(?![\w/])(?![\s-]+(?:hand[\s-]?(?:ed|dom)|lateral\s+dec|heart|greater|more|>))", re.I
)
_TITLE = 200


class StatedSide(NamedTuple):
    side: str
    place: Place
    # Whether it stands in the reason for the visit or in the diagnoses.
    is_telling: bool = True


@lru_cache(maxsize=8192)
def sites_of(words: str) -> tuple[str, ...]:
    sites = _site_of_word()
    return tuple(dict.fromkeys(sites[word] for word in WORD.findall(words.lower()) if word in sites))


@cache
def _site_of_word() -> dict[str, str]:
    return {word: row["site"] for row in table("sites") for word in row["words"].split()}


class Sides:
    def __init__(self, note: Note) -> None:
        self._note = note

    def within(self, *places: Place) -> StatedSide | None:
        """The side of some stretches of text, if they name just one."""
        found = [match for place in places for match in _ANY.finditer(self._note.text, *place)]
        sides = {_SIDES[match[1].lower()] for match in found}
        return StatedSide(sides.pop(), found[0].span()) if len(sides) == 1 else None

    def of_site(self, site: str) -> list[StatedSide]:
        """One side where the reason for the visit gives it, or the note mostly does. Several where they disagree."""
        stated = self._by_site.get(site, [])
        stated = [each for each in stated if each.is_telling] or stated
        counts = Counter(each.side for each in stated)
        first = {each.side: each for each in reversed(stated)}
        return [first[side] for side, count in counts.most_common() if 2 * count >= max(counts.values())]

    def of_procedure(self) -> StatedSide | None:
        """An operation or a test is on one side, whichever part its title names."""
        sections = self._note.reading.sections
        titles = [each for each in sections if each.kind in REASONS - {"indication"} or each is sections[0]]
        return self.within(*((each.start, min(each.end, each.start + _TITLE)) for each in titles))

    @cached_property
    def _by_site(self) -> dict[str, list[StatedSide]]:
        note, found = self._note, defaultdict(list)
        for hit in note.hits("sites"):
            sentence = note.sentences[hit.sentence]
            if sentence.section in ("past_surgical_history", "family_history"):
                continue
            match = _BEFORE.search(note.text, max(sentence.start, hit.start - 45), hit.start)
            match = match or _AFTER.match(note.text, hit.start, sentence.end)
            if match and not note.hits_beside("normal", hit.sentence):
                side = _SIDES[match[1].lower()]
                is_telling = note.is_reason(hit.start) or sentence.section in ASSESSMENTS
                if is_telling or side != "bilateral":
                    place = min(match.start(), hit.start), max(match.end(1), hit.end)
                    found[hit.row["site"]].append(StatedSide(side, place, is_telling))
        return found

"""Telling a cell with several diagnoses ("HTN, CKD 3") from one diagnosis with punctuation ("diabetes, type 2")."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from ..known_terms import KnownTerms
from ..link import Link
from ..linker import MAX_CHARACTERS, Linker
from ..mention import Mention
from ..text.normalise import BREAK
from ..text.triggers import PRESENT
from .qualifiers import QUALIFIERS
from .scope import Part, share_triggers
from .separators import Piece, Separator, cut

# Lower than the threshold of an answer, since a doubtful diagnosis must still not be dropped.
_NAMES_CONDITION = 0.3
_CONTINUES = re.compile(r"(?:with|without|due|secondary|in|of|on|at|to|from|for|by|including|not|complicat\w+)\b")


class Splitter:
    """Decides on the words alone, so that a cell is cut alike for every patient and threshold."""

    def __init__(self, linker: Linker) -> None:
        self._linker, self._known = linker, linker.bundle.stage(KnownTerms)
        self._words = lru_cache(maxsize=8192)(linker.rewriter.normalise)

    def have_several(self, mentions: Sequence[Mention]) -> list[bool]:
        diagnoses = self._diagnoses(mention.text for mention in mentions)
        return [len(diagnoses[mention.text]) > 1 for mention in mentions]

    def link_each(
        self, mentions: Sequence[Mention], link: Callable[[list[Mention]], Iterator[Link]]
    ) -> list[list[Link]]:
        """For each mention, a Link for each of its diagnoses, whose `text` is as it was typed."""
        diagnoses = self._diagnoses(mention.text for mention in mentions)
        parts = {text: _parts(text, pieces) for text, pieces in diagnoses.items()}
        links = link([replace(each, text=part.wording) for each in mentions for part in parts[each.text]])
        return [[_link_of_part(next(links), part) for part in parts[each.text]] for each in mentions]

    def _diagnoses(self, texts: Iterable[str]) -> dict[str, list[Piece]]:
        shorthand = self._linker.bundle.vocabulary.abbreviations
        cells = {text: cut(text, shorthand) if len(text) <= MAX_CHARACTERS else [] for text in texts}
        several = {text: pieces for text, pieces in cells.items() if len(pieces) > 1}
        several = self._attach_details(several)
        return cells | several | self._join_combinations({text: each for text, each in several.items() if each[1:]})

    def _attach_details(self, cells: dict[str, list[Piece]]) -> dict[str, list[Piece]]:
        """A piece that names no condition goes with its neighbour."""
        heads = {
            text: [self._may_name_condition(text[start:end]) for start, end, _ in pieces]
            for text, pieces in cells.items()
        }
        links = self._links(
            text[start:end]
            for text, pieces in cells.items()
            if sum(heads[text]) > 1
            for (start, end, _), is_head in zip(pieces, heads[text], strict=True)
            if is_head
        )
        attached = {}
        for text, pieces in cells.items():
            groups: list[Piece] = []
            has_head = has_condition = False
            for piece, is_head in zip(pieces, heads[text], strict=True):
                link = links.get(text[piece.start : piece.end]) if is_head else None
                is_condition = link is not None and link.confidence >= _NAMES_CONDITION
                is_firm = piece.separator in (Separator.FIRM, Separator.LINE)
                if not groups or (has_head and is_head if is_firm else has_condition and is_condition):
                    groups.append(piece)
                    has_head = has_condition = False
                else:
                    groups[-1] = groups[-1]._replace(end=piece.end)
                has_head, has_condition = has_head or is_head, has_condition or is_condition
            attached[text] = groups
        return attached

    def _join_combinations(self, cells: dict[str, list[Piece]]) -> dict[str, list[Piece]]:
        """Two conditions that one code names together are one diagnosis."""
        links = self._links(
            wording
            for text, pieces in cells.items()
            for first, second in pairwise(pieces)
            if second.separator is not Separator.FIRM
            for wording in _apart_and_together(text, first, second)
        )
        joined = {}
        for text, pieces in cells.items():
            groups = pieces[:1]
            for first, second in pairwise(pieces):
                if second.separator is not Separator.FIRM and self._is_one(
                    *map(links.__getitem__, _apart_and_together(text, first, second))
                ):
                    groups[-1] = groups[-1]._replace(end=second.end)
                else:
                    groups.append(second)
            joined[text] = groups
        return joined

    def _may_name_condition(self, text: str) -> bool:
        words = [word for word in self._words(text) if word != BREAK]
        return not _CONTINUES.match(" ".join(words)) and not all(
            word in QUALIFIERS or word[0].isdigit() for word in words
        )

    def _is_one(self, first: Link, second: Link, both: Link) -> bool:
        if not both.candidates:
            return False
        code, title = both.candidates[0][:2]
        codes = [link.candidates[0].code for link in (first, second) if link.candidates]
        if not set(codes).isdisjoint(both.additional) or first.assertion != second.assertion != PRESENT:
            return False
        if self._known.has_wording(self._words(both.text)):
            return True
        in_title = self._terms(title)
        return all(
            (link.candidates and link.candidates[0].code == code) or self._terms(link.text) <= in_title
            for link in (first, second)
        )

    def _terms(self, text: str) -> set[int]:
        return set(self._known.terms(word for word in self._words(text) if word != BREAK))

    def _links(self, texts: Iterable[str]) -> dict[str, Link]:
        distinct = list(dict.fromkeys(texts))
        return dict(zip(distinct, self._linker.link(distinct), strict=True))


def _apart_and_together(text: str, first: Piece, second: Piece) -> tuple[str, str, str]:
    return text[first.start : first.end], text[second.start : second.end], text[first.start : second.end]


def _parts(text: str, pieces: list[Piece]) -> list[Part]:
    return share_triggers(text, pieces) if len(pieces) > 1 else [Part(text, text)]


def _link_of_part(link: Link, part: Part) -> Link:
    return replace(link, text=part.typed, needs_review=link.needs_review or part.is_doubtful)

"""Telling a cell with several diagnoses ("HTN, CKD 3") from one diagnosis with punctuation ("diabetes, type 2")."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise

from ...feedback.attached import Feedback
from ...link import PRESENT, Link
from ...linking.known_terms import KnownTerms
from ...linking.linker import MAX_CHARACTERS, Linker
from ...mention import Mention
from ...text.normalise import BREAK
from .parts import Part, read_parts
from .qualifiers import is_continuation, is_qualifier
from .separators import Piece, Separator, cut, open_up

# Confidences. The first is below the threshold of an answer, since a doubtful diagnosis must still not be dropped.
_MAY_BE_CONDITION = 0.3
_IS_CONDITION = 0.55
# What the pieces on both sides must reach for a separator to part them.
_NEEDED_TO_PART = {
    **dict.fromkeys((Separator.FIRM, Separator.LINE), 0.0),
    **dict.fromkeys((Separator.PAUSE, Separator.AND), _MAY_BE_CONDITION),
    Separator.FAINT: _IS_CONDITION,
}
_NO_CONDITION = -1.0
_ADJECTIVE = re.compile(r"\w{3,}(?:ic|al|ile|ous|oid|ary|ive|ar)", re.I)
_NAMES_TWO = re.compile(r"\b(?:and|with|or)\b")


class Splitter:
    """Decides on the words alone, so that a cell is cut alike for every patient and threshold."""

    def __init__(self, linker: Linker, feedback: Feedback | None = None) -> None:
        # Only what is written out goes through the store; the trial links that decide a cut do not.
        self._link: Callable[[Sequence[Mention]], Iterator[Link]] = (
            linker.link if feedback is None else partial(feedback.link, linker)
        )
        self._feedback = feedback
        self._linker, self._known = linker, linker.bundle.source.stage(KnownTerms)
        self._shorthand = linker.bundle.vocabulary.abbreviations
        self._words = lru_cache(maxsize=8192)(self._read_words)

    def link_whole(self, mentions: Sequence[Mention]) -> list[tuple[Link, bool]]:
        """For each mention, its Link and whether it has several diagnoses."""
        parts, links = self._parts(mentions), self._link(mentions)
        answered = self._answered_whole(parts)
        return [
            (link, False)
            if link.text in answered
            else (self._reviewed(link, Part(link.text, link.text)), len(parts[link.text]) > 1)
            for link in links
        ]

    def link_parts(self, mentions: Sequence[Mention]) -> list[list[Link]]:
        """For each mention, a Link for each of its diagnoses, whose `text` is as it was typed."""
        parts = self._parts(mentions)
        answered = self._answered_whole(parts)
        parts |= {text: [Part(text, text)] for text in answered}
        links = self._link([replace(each, text=part.wording) for each in mentions for part in parts[each.text]])
        return [
            [next(links) if each.text in answered else self._reviewed(next(links), part) for part in parts[each.text]]
            for each in mentions
        ]

    def _answered_whole(self, cells: Iterable[str]) -> set[str]:
        """A cell that reviewers gave several codes is neither cut nor flagged."""
        return set() if self._feedback is None else self._feedback.with_several_codes(self._linker, cells)

    def _parts(self, mentions: Sequence[Mention]) -> dict[str, list[Part]]:
        opened = {each.text: open_up(each.text) if len(each.text) <= MAX_CHARACTERS else "" for each in mentions}
        cells = {text: cut(text, self._shorthand) for text in opened.values()}
        for step in (self._attach_details, self._join_combinations):
            cells |= step({text: pieces for text, pieces in cells.items() if len(pieces) > 1})
        return {
            typed: read_parts(text, cells[text], self._linker.rules) if len(cells[text]) > 1 else [Part(typed, typed)]
            for typed, text in opened.items()
        }

    def _attach_details(self, cells: dict[str, list[Piece]]) -> dict[str, list[Piece]]:
        """A piece that names no condition goes with its neighbour."""
        heads = {text: self._heads(text, pieces) for text, pieces in cells.items()}
        links = self._links(piece.of(text) for text, pieces in heads.items() if len(pieces) > 1 for piece in pieces)
        attached = {}
        for text, pieces in cells.items():
            if len(heads[text]) < 2:
                attached[text] = [pieces[0]._replace(end=pieces[-1].end)]
                continue
            confidences = {piece: links[piece.of(text)].confidence for piece in heads[text]}
            groups, best = pieces[:1], confidences.get(pieces[0], _NO_CONDITION)
            for piece in pieces[1:]:
                confidence = confidences.get(piece, _NO_CONDITION)
                if min(best, confidence) >= _NEEDED_TO_PART[piece.separator]:
                    groups.append(piece)
                    best = confidence
                else:
                    groups[-1] = groups[-1]._replace(end=piece.end)
                    best = max(best, confidence)
            attached[text] = groups
        return attached

    def _join_combinations(self, cells: dict[str, list[Piece]]) -> dict[str, list[Piece]]:
        """Two conditions that one code names together are one diagnosis."""
        wordings = {
            (text, second): (first.of(text), second.of(text), text[first.start : second.end])
            for text, pieces in cells.items()
            for first, second in pairwise(pieces)
            if second.separator is not Separator.FIRM
        }
        links = self._links(wording for three in wordings.values() for wording in three)
        joined = {}
        for text, pieces in cells.items():
            groups = pieces[:1]
            for piece in pieces[1:]:
                three = [links[wording] for wording in wordings.get((text, piece), ())]
                if three and self._is_one(three[:2], three[2], piece.separator):
                    groups[-1] = groups[-1]._replace(end=piece.end)
                else:
                    groups.append(piece)
            joined[text] = groups
        return joined

    def _is_one(self, apart: list[Link], together: Link, separator: Separator) -> bool:
        first, second = apart
        if not together.candidates or first.assertion != second.assertion != PRESENT:
            return False
        code, title = together.candidates[0][:2]
        codes = [link.candidates[0].code if link.candidates else None for link in apart]
        if not set(codes).isdisjoint(together.additional):
            return False
        is_known = self._known.has_wording(self._words(together.text))
        is_named = all(own == code or self._is_in(link.text, title) for own, link in zip(codes, apart, strict=True))
        # Wrapped text, and an inversion such as "arthritis, septic".
        if is_known and (separator is Separator.LINE or (code not in codes and _ADJECTIVE.fullmatch(second.text))):
            return True
        if min(first.confidence, second.confidence) < _IS_CONDITION:
            # A doubtful piece that leads to a third, likely code was a detail of the other.
            return is_known or is_named or (code not in codes and together.confidence >= _IS_CONDITION)
        # "Cough and headache" is not a cough headache.
        is_compound = separator is Separator.AND and code not in codes and not _NAMES_TWO.search(title)
        return is_named and together.confidence >= _IS_CONDITION and not is_compound

    def _reviewed(self, link: Link, part: Part) -> Link:
        needs_review = link.needs_review or part.is_doubtful or self._leaves_out_piece(part.typed, link)
        if needs_review == link.needs_review and part.typed == link.text and not part.borrowed:
            return link
        return replace(link, text=part.typed, needs_review=needs_review, assertion=part.borrowed or link.assertion)

    def _leaves_out_piece(self, text: str, link: Link) -> bool:
        """A piece that the code does not speak of may be a diagnosis that the model does not know."""
        pieces = cut(text, self._shorthand)
        if len(pieces) < 2 or self._known.has_wording(self._words(text)):
            return False
        heads, in_title = self._heads(text, pieces), self._terms(link.description or "")
        # "Hepatitis B and C" and "hip and knee pain" are two diagnoses that share a word.
        if any(piece.separator is Separator.AND for piece in pieces):
            return not self._terms(text) <= in_title
        return len(heads) > 1 and any(in_title.isdisjoint(self._terms(piece.of(text))) for piece in heads)

    def _heads(self, text: str, pieces: list[Piece]) -> list[Piece]:
        """The pieces that might name a condition."""
        return [
            piece
            for piece in pieces
            if not is_qualifier(words := self._words(piece.of(text)))
            and (piece.separator is Separator.FIRM or not is_continuation(words))
        ]

    def _is_in(self, text: str, title: str) -> bool:
        terms = self._terms(text)
        return len(terms & self._terms(title)) * 3 >= len(terms) * 2

    def _terms(self, text: str) -> set[int]:
        return set(self._known.terms(self._words(text)))

    def _read_words(self, text: str) -> list[str]:
        return [word for word in self._linker.rewriter.normalise(text) if word != BREAK]

    def _links(self, texts: Iterable[str]) -> dict[str, Link]:
        distinct = list(dict.fromkeys(texts))
        return dict(zip(distinct, self._linker.link(distinct), strict=True))

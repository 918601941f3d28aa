"""Finds the diagnoses and symptoms of a text. Word lists propose spans, and the linker says which are diagnoses."""

from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import NamedTuple

from ..context.assertion import is_name
from ..context.reading import Place, Reading
from ..link import Link
from ..linking.known_terms import KnownTerms
from ..linking.linker import Linker, Settings
from ..model.bundle import Bundle
from ..ontology.codes import Kind, RangeTable, kind_of
from ..text.normalise import BREAK
from .abbreviations import Abbreviations
from .proposals import ALLERGIES, LISTS, PROBLEMS, Proposal, Shape, Wording, propose
from .seeds import Seeds

# The least confidence of a mention in prose, and of a list's item that holds no known term.
_IN_PROSE = 0.45
_AS_ITEM = 0.5
_AS_CONJUNCT = 0.6
# A wider span is taken if it keeps this share of the confidence of the best of its rivals.
_KEPT_SHARE = 0.6
_PROPOSALS_AT_ONCE = 4096
# Events, places and kinds of visit. Prose names them all the time, so they count only in a list of problems.
_CIRCUMSTANCES = {
    system: RangeTable([[codes] for codes in ranges.split()])
    for system, ranges in {
        "icd10cm": "V00-V99 W20-W49 W60-Y99 Z00-Z13 Z17-Z19 Z23-Z32 Z36-Z58 Z60-Z65 Z67 Z69-Z71 Z73-Z78",
        "icd9cm": "E000-E879 E890-E999 V03-V07 V20-V21 V24-V39 V50-V57 V61-V82",
    }.items()
}
_EXTENDED = (Shape.COMPLICATED, Shape.DESCRIBED)
_Rivals = list[tuple[Wording, Link]]


class Text(NamedTuple):
    reading: Reading
    abbreviations: Abbreviations
    # The offsets of entities that are there already.
    taken: Sequence[Place]


class Finder:
    def __init__(self, bundle: Bundle) -> None:
        self._linker = Linker(bundle, Settings())
        self._seeds = Seeds(bundle, self._linker.rewriter)
        self._known, self._normalise = bundle.stage(KnownTerms), bundle.vocabulary.normalise

    def find(self, texts: Sequence[Text]) -> list[list[Wording]]:
        """For each text, its mentions in order and apart."""
        found: list[list[Wording]] = [[] for _ in texts]
        stream = ((kept, each) for kept, text in zip(found, texts, strict=True) for each in self._proposals(text))
        while batch := list(islice(stream, _PROPOSALS_AT_ONCE)):
            proposals = [proposal for _, proposal in batch]
            for (kept, proposal), rivals in zip(batch, self._judge(proposals), strict=True):
                chosen = self._choose(rivals, proposal.section)
                if chosen is not None and (not kept or kept[-1].end <= chosen.start):
                    kept.append(chosen)
        return [_without_names(text.reading, kept) for text, kept in zip(texts, found, strict=True)]

    def _proposals(self, text: Text) -> Iterator[Proposal]:
        taken = bytearray(len(text.reading.text))
        for start, end in text.taken:
            taken[start:end] = b"\1" * (end - start)
        for sentence in text.reading.sentences:
            yield from propose(text.reading.text, sentence, taken, self._seeds, text.abbreviations)

    def _judge(self, proposals: list[Proposal]) -> list[_Rivals]:
        """Links the narrower rivals only where they could still win."""
        widest = self._link([_without_narrower(each.wordings) for each in proposals])
        is_open = [not _is_settled(rivals, each.section) for rivals, each in zip(widest, proposals, strict=True)]
        whole = iter(self._link([each.wordings for each in compress(proposals, is_open)]))
        return [next(whole) if needs_all else rivals for rivals, needs_all in zip(widest, is_open, strict=True)]

    def _link(self, groups: list[list[Wording]]) -> list[_Rivals]:
        distinct = dict.fromkeys(wording.words for group in groups for wording in group)
        links = dict(zip(distinct, self._linker.link(distinct), strict=True))
        return [[(wording, links[wording.words]) for wording in group] for group in groups]

    def _choose(self, rivals: _Rivals, section: str | None) -> Wording | None:
        plain = _plain_diagnoses(rivals, section)
        if not plain:
            # A listed problem that the linker cannot code is still one for a coder to see.
            is_uncoded = section in PROBLEMS and all(not link.code and link.confidence for _, link in rivals)
            return next((each for each, _ in rivals if each.shape is Shape.TERM), None) if is_uncoded else None
        plain_links = [link for _, link in plain]
        chosen, alone = next((wording, link) for wording, link in plain if keeps_confidence(link, plain_links))
        for wording, link in rivals:
            if link.code is None or wording.end <= chosen.end or not keeps_confidence(link, plain_links):
                continue
            if wording.shape is Shape.COMPLICATED and says_both(link, alone):
                return wording
            if wording.shape is Shape.DESCRIBED and self._says_all(link, alone):
                return wording
        return chosen

    def _says_all(self, whole: Link, alone: Link) -> bool:
        """True where the title of the whole wording's code has the words that the wording adds, and keeps its sense."""
        title, own = self._terms(str(whole.description)), self._terms(alone.rewritten)
        added = self._terms(whole.rewritten) - own
        is_akin = str(whole.code)[:3] == str(alone.code)[:3]
        if not added or not is_akin and (not own & title or whole.confidence < _AS_CONJUNCT):
            return False
        return added <= title or is_akin and whole.code != alone.code and len(added & title) * 2 >= len(added)

    def _terms(self, words: str) -> set[int]:
        return set(self._known.terms(word for word in self._normalise(words) if word != BREAK))


def keeps_confidence(link: Link, rivals: Sequence[Link]) -> bool:
    return link.confidence >= _KEPT_SHARE * max(each.confidence for each in rivals)


def _without_narrower(wordings: list[Wording]) -> list[Wording]:
    """The widest plain wording, and those that extend one."""
    widest = next((each for each in wordings if each.shape not in _EXTENDED), None)
    return [each for each in wordings if each is widest or each.shape in _EXTENDED]


def _is_settled(rivals: _Rivals, section: str | None) -> bool:
    """True where these would keep their share even beside a rival that is certain."""
    is_sure = all(link.code is None or link.confidence >= _KEPT_SHARE for _, link in rivals)
    return is_sure and bool(_plain_diagnoses(rivals, section))


def _plain_diagnoses(rivals: _Rivals, section: str | None) -> _Rivals:
    return [(each, link) for each, link in rivals if each.shape not in _EXTENDED and _is_diagnosis(each, link, section)]


def _without_names(reading: Reading, found: list[Wording]) -> list[Wording]:
    """Drops "Dr. Parkinson" and "the cancer center"."""
    return [each for each in found if not is_name(reading, (each.start, each.end))]


def _is_diagnosis(wording: Wording, link: Link, section: str | None) -> bool:
    if link.code is None:
        return False
    if section == ALLERGIES and wording.shape is Shape.ITEM:
        return "allerg" in str(link.description).lower()
    circumstances = _CIRCUMSTANCES.get(link.system)
    if section not in PROBLEMS and circumstances is not None and circumstances.find(link.code) is not None:
        return False
    if wording.shape is Shape.TREATMENT and kind_of(link.code, link.system) is not Kind.STATUS:
        return False
    if wording.shape is Shape.CONJUNCT:
        return link.confidence >= _AS_CONJUNCT
    return link.confidence >= (_AS_ITEM if wording.shape is Shape.ITEM else 0 if section in LISTS else _IN_PROSE)


def says_both(whole: Link, alone: Link) -> bool:
    """True where "X with Y" has a code in X's category that X alone has not, or whose title says "without Y"."""
    if whole.code is None or alone.code is None or whole.code[:3] != alone.code[:3]:
        return False
    if whole.code != alone.code:
        return kind_of(whole.code, whole.system) is not Kind.SYMPTOM
    _, without, rest = whole.rewritten.rpartition(" without ")
    return bool(without) and rest.split()[-1][:6] in str(whole.description).partition("without")[2]

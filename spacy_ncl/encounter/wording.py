"""Links a stated diagnosis whole where its mentions give only parts, and in parts where one code does not say all."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..context.assertion import assess
from ..link import Link
from ..mention import Mention
from .claim import Claim, Linking
from .note import AFFIRMED, CodedSpan
from .phrases import WORD
from .result import Place
from .statements import Statement
from .titles import details_of

_LONGEST, _MOST_MENTIONS = 18, 3
# The least confidence of a whole statement that says more than its mention, and of words that held no mention.
_FULLER, _ALONE = 0.3, 0.45
# From this confidence a link is taken although its title is not in the note's words.
_SURE = 0.7
_COMPLICATION = re.compile(r"\b(?:with|diabetic)\s+(?=\w)", re.I)


def link_statements(claim: Claim, statements: Sequence[Statement]) -> Linking:
    note = claim.note
    terse = [each for each in statements if each.is_terse]
    named = [place for each in terse if (place := _name(claim, each))]
    bare = [place for place in named if not note.spans_in(*place)]
    denied = {
        place for place, each in zip(bare, assess(note.reading, bare), strict=True) if each.assertion not in AFFIRMED
    }
    wholes = [place for place in named if place not in denied]
    parts = [place for each in terse for span in note.spans_in(*each[:2]) if (place := _complication(claim, span))]
    claim.unlinked = [place for place in bare if place not in denied]
    places = wholes + parts
    links = yield [Mention(" ".join(note.text[slice(*place)].split()), note.age, note.sex) for place in places]
    for at, (place, link) in enumerate(zip(places, links, strict=True)):
        if link.code is None or link.assertion not in (*AFFIRMED, None) or claim.is_in("external_cause", link.code):
            continue
        if at < len(wholes):
            _take_if_fuller(claim, place, link)
        elif link.confidence >= _SURE:
            note.put_span(CodedSpan(*place, link.text, link), instead_of=[])


def _name(claim: Claim, statement: Statement) -> Place | None:
    """The statement up to its first comment or doubt, if that holds more than one mention's words."""
    note, (start, end) = claim.note, statement[:2]
    spans = note.spans_in(start, end)
    coded = ("present", "uncertain") if note.codes_uncertain else ("present",)
    if spans and (spans[0].assertion not in coded or spans[0].is_reviewed):
        return None
    cues = ("comment",) if note.codes_uncertain else ("comment", "hedge")
    comments = [hit.start for cue in cues for hit in note.hits(cue, spans[0].end if spans else start + 1, end)]
    end = min([end, *comments, *(span.start for span in spans if span.assertion not in coded)])
    words = list(WORD.finditer(note.text, start, end))
    if not words or len(words) > _LONGEST or len(note.spans_in(start, end)) > _MOST_MENTIONS:
        return None
    end = words[-1].end()
    if spans:
        return (start, end) if claim.stems_in(start, end, without=spans[:1]) else None
    is_no_name = any(note.hits(cue, start, end) for cue in ("normal", "same", "order", "prose", "hedge"))
    return (start, end) if statement.is_item and not is_no_name else None


def _complication(claim: Claim, span: CodedSpan) -> Place | None:
    """The nocturia of "BPH with nocturia", which the title of its code does not name."""
    match = _COMPLICATION.search(claim.note.text, span.start, span.end)
    if match is None or span.link.code is None or span.link.additional or span.assertion != "present":
        return None
    stated = claim.stems_in(match.end(), span.end)
    return (match.end(), span.end) if stated and stated.isdisjoint(details_of(str(span.link.description))) else None


def _take_if_fuller(claim: Claim, place: Place, link: Link) -> None:
    note, title = claim.note, details_of(str(link.description))
    spans, stated = note.spans_in(*place), claim.stems_in(*place)
    if not spans or spans[0].link.code is None:
        if link.confidence >= (_SURE, _ALONE, _FULLER)[min(len(title & stated), 2)]:
            note.put_span(CodedSpan(*place, link.text, link), instead_of=spans[:1])
        return
    first, *others = spans
    if link.code == first.link.code or link.confidence < _FULLER or not _says_more(claim, link, first.link, stated):
        return
    is_other_condition = str(link.code)[:3] != first.code[:3]
    if is_other_condition and not claim.is_in("symptom", first.code):
        is_weaker = link.confidence < min(first.link.confidence, _SURE) or claim.is_in("symptom", str(link.code))
        if is_weaker and not claim.is_in("vague", first.code):
            return
    # In "cough and asthma", the whole is only the second mention again.
    if is_other_condition and any(span.code[:3] == str(link.code)[:3] for span in others):
        return
    # A mention that the new title does not cover is still a problem of its own.
    covered = [span for span in others if _is_covered(claim, span, link)]
    end = place[1] if covered == others else max(span.end for span in (first, *covered))
    whole = CodedSpan(place[0], end, link.text, replace(link, assertion=first.link.assertion))
    note.put_span(whole, instead_of=[first, *covered])


def _says_more(claim: Claim, whole: Link, part: Link, stated: frozenset[str]) -> bool:
    title, before = details_of(str(whole.description)), details_of(str(part.description))
    if not claim.ontology._is_custom and claim.titles.side_of(str(part.code)) not in (
        0,
        claim.titles.side_of(str(whole.code)),
    ):
        return False
    # Two sides in one statement are those of two problems.
    if "bilateral" in str(whole.description).lower() and "bilateral" not in whole.rewritten:
        return False
    assumes_more = len(title - stated) > len(before - stated) + 2 and whole.confidence < _SURE
    return len(title & stated) > len(before & stated) and len(before & stated - title) <= 1 and not assumes_more


def _is_covered(claim: Claim, span: CodedSpan, whole: Link) -> bool:
    code, title = span.code, details_of(str(whole.description))
    own = claim.stems_in(span.start, span.end)
    return (
        code[:3] == str(whole.code)[:3]
        or own <= title
        or claim.is_in("symptom", code)
        and 2 * len(own & title) > len(own)
    )

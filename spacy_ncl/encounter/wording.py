"""Links a stated diagnosis whole, where its mentions give only parts of it or none."""

from collections.abc import Sequence
from dataclasses import replace

from ..link import Link
from ..mention import Mention
from .claim import Claim, Linking
from .note import CodedSpan
from .phrases import WORD
from .result import Place
from .statements import Statement
from .titles import details_of

_LONGEST = 18
# The least confidence of a whole statement that says more than its mention, and of one that held no mention.
_FULLER, _ALONE = 0.3, 0.45
# From this confidence a link is taken although its title is not in the note's words.
_SURE = 0.7


def read_statements_whole(claim: Claim, statements: Sequence[Statement]) -> Linking:
    note = claim.note
    places = [place for each in statements if each.is_terse and (place := _name(claim, each))]
    links = yield [Mention(" ".join(note.text[slice(*place)].split()), note.age, note.sex) for place in places]
    for place, link in zip(places, links, strict=True):
        if (
            link.code
            and link.assertion in ("present", "historical", None)
            and not claim.is_in("external_cause", link.code)
        ):
            _take_if_fuller(claim, place, link)


def _name(claim: Claim, statement: Statement) -> Place | None:
    """The statement up to its first comment or doubt, if that holds more than one mention's words."""
    note, (start, end) = claim.note, statement[:2]
    spans = note.spans_in(start, end)
    if spans and spans[0].assertion != "present" and not (spans[0].assertion == "uncertain" and note.codes_uncertain):
        return None
    doubted = [span for span in spans[1:] if not span.is_affirmed and not note.codes_uncertain]
    lead = spans[0].end if spans else start + 1
    comments = [
        hit.start for cue in ("comment", *["hedge"] * (not note.codes_uncertain)) for hit in note.hits(cue, lead, end)
    ]
    end = min([end, *comments, *(span.start for span in doubted)])
    words = list(WORD.finditer(note.text, start, end))
    if not words or len(words) > _LONGEST:
        return None
    end = words[-1].end()
    if not spans:
        is_said = note.assertion_at(start, end) in ("present", "historical") and statement.is_item
        return (
            (start, end)
            if is_said and not any(note.hits(cue, start, end) for cue in ("normal", "same", "order", "prose", "hedge"))
            else None
        )
    return (start, end) if claim.stems_in(start, end, without=spans[:1]) else None


def _take_if_fuller(claim: Claim, place: Place, link: Link) -> None:
    note, title = claim.note, details_of(str(link.description))
    spans, stated = note.spans_in(*place), claim.stems_in(*place)
    whole = CodedSpan(*place, link.text, link)
    if not spans or spans[0].link.code is None:
        if link.confidence >= _ALONE and (title & stated or link.confidence >= _SURE):
            note.put_span(whole, instead_of=spans[:1])
        return
    first = spans[0]
    before = details_of(str(first.link.description))
    says_more = len(title & stated) > len(before & stated) and len(before & stated - title) <= 1
    assumes_more = len(title - stated) > len(before - stated) + 2 and link.confidence < _SURE
    if link.code != first.link.code and says_more and not assumes_more and link.confidence >= _FULLER:
        # A mention that the new title does not cover is still a problem of its own.
        covered = [span for span in spans[1:] if _is_covered(claim, span, link, title)]
        if (
            any(span.link.code == link.code for span in spans[1:])
            and not claim.stems_in(first.start, first.end) <= title
        ):
            return
        end = max(span.end for span in (first, *covered)) if len(covered) + 1 < len(spans) else place[1]
        whole = replace(whole, end=end, link=replace(link, assertion=first.link.assertion))
        note.put_span(whole, instead_of=[first, *covered])


def _is_covered(claim: Claim, span: CodedSpan, link: Link, title: frozenset[str]) -> bool:
    own = claim.stems_in(span.start, span.end)
    return (
        str(span.link.code)[:3] == str(link.code)[:3]
        or 2 * len(own & title) > len(own)
        and claim.is_in("symptom", str(span.link.code))
        or own <= title
    )

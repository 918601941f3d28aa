"""Which mentions of a note's diagnoses are problems of this encounter: what was assessed, treated or affected care."""

from collections.abc import Sequence

from .claim import ANSWERED, Claim, Standing
from .note import CodedSpan, Note
from .statements import Statement, opens_topic
from .tables import codes, rows_for

# How many characters before a mention a cue may stand.
_NEAR = 30


def select_stated(claim: Claim, statements: Sequence[Statement]) -> None:
    note = claim.note
    claim.ranks = {note.section_at(each.start): each.rank for each in statements}
    listed = (span for each in statements if each.is_terse for span in note.coded_in(each.start, each.end))
    has_list = any(span.assertion != "negated" for span in listed)
    for statement in statements:
        spans = note.coded_in(statement.start, statement.end)
        if note.hits("incidental", statement.start, statement.end):
            claim.reasons |= dict.fromkeys(spans, ("The clinician calls it incidental.", "III.B"))
            continue
        for span in spans:
            if statement.is_terse:
                _select_item(claim, statement, span, is_later=span is not spans[0])
            elif claim.may_code(span) and not _is_care(claim, span):
                _select_from_prose(claim, statement, span, is_beside_list=has_list and not statement.is_item)
        if statement.is_terse and spans and all(claim.is_in("symptom", span.code) for span in spans):
            _select_cause(claim, statement, spans[0])


def is_concluded(claim: Claim, span: CodedSpan) -> bool:
    """As in "He also has thrombocytopenia"."""
    cues = claim.note.hits("concluding", span.start - _NEAR, span.start)
    return bool(cues) and cues[-1].sentence == span.sentence and not claim.is_in("symptom", span.code)


def _select_item(claim: Claim, statement: Statement, span: CodedSpan, *, is_later: bool) -> None:
    if span.assertion == "family" and claim.is_in("supplementary", span.code):
        claim.add_span(span, Standing.LISTED, statement, rule="I.C.21.c.4")
    elif claim.may_code(span) and not (is_later and _is_care(claim, span)):
        marks = {"later": is_later, "hedged": _is_hedged(claim.note, statement, span)}
        claim.add_span(span, Standing.STATED, statement, marks=[mark for mark, holds in marks.items() if holds])


def _select_from_prose(claim: Claim, statement: Statement, span: CodedSpan, *, is_beside_list: bool) -> None:
    note = claim.note
    if claim.is_in("lasting", span.code) and note.hits("presenting", span.end, statement.end):
        claim.add_span(span, Standing.LISTED, rule="IV.I")
    elif opens_topic(note, statement.start, span) and (span.start > statement.start or span.section == "plan"):
        claim.add_span(span, Standing.ASSESSED, statement, marks=["topic"])
    elif span.assertion == "historical" or claim.is_in("vague", span.code):
        return
    elif not is_beside_list or is_concluded(claim, span):
        claim.add_span(span, Standing.ASSESSED, statement, marks=["hedged"] * _is_hedged(note, statement, span))


def _select_cause(claim: Claim, statement: Statement, symptom: CodedSpan) -> None:
    """An item may be headed by its symptom, and give the diagnosis below: "Dysuria. This is acute cystitis"."""
    note = claim.note
    rows = rows_for("symptoms", "symptoms", symptom.code) if claim.is_icd10cm else []
    for span in note.coded_in(statement.end, statement.passage[1]):
        start = note.sentence_place(span.sentence)[0]
        if span.assertion != "present" or claim.is_in("symptom", span.code) or note.hits("hedge", start, span.start):
            continue
        is_said = is_concluded(claim, span) or note.hits("cause", span.start - _NEAR, span.start)
        is_known = any(codes(row["part_of"])[span.code] for row in rows) and not claim.is_in("lasting", span.code)
        is_diagnosis = span.link.confidence >= ANSWERED and not _is_care(claim, span)
        if is_diagnosis and (is_said or is_known or span.sentence == symptom.sentence):
            claim.add_span(span, Standing.ASSESSED, statement, marks=["cause"])
            return


def _is_care(claim: Claim, span: CodedSpan) -> bool:
    """True for a treatment or a test. "Anemia due to chemotherapy" is no encounter for it."""
    return claim.is_in("contact", span.code) and not claim.is_in("supplementary", span.code)


def _is_hedged(note: Note, statement: Statement, span: CodedSpan) -> bool:
    """True where a word of doubt comes before a mention that reads as certain. It may be about something else."""
    return not note.codes_uncertain and bool(
        note.hits("hedge", max(statement.start, span.start - 3 * _NEAR), span.start)
    )

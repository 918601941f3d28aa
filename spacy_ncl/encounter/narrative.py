"""Problems from outside the diagnoses: where a note has none, or only suspects them (I.B.4 and IV.H)."""

from collections import Counter
from collections.abc import Iterable, Sequence

from .claim import AFTER_STATEMENTS, ANSWERED, Claim, Standing
from .note import ASSESSMENTS, REASONS, CodedSpan
from .selection import is_concluded
from .statements import Statement, opens_topic
from .tables import codes, rows_for

_NARRATIVE = (None, "history_of_present_illness", "hospital_course", "medical_decision_making", "plan", "other")
_MOST_COMPLAINTS = 3


def select_from_narrative(claim: Claim, statements: Sequence[Statement]) -> None:
    if all(each.standing is Standing.LISTED or claim.is_in("supplementary", each.code) for each in claim):
        _select_without_assessment(claim)
    elif claim.is_icd10cm:
        _select_complaints_behind_doubts(claim, statements)
        _select_partners_in_indication(claim)


def _current(claim: Claim, spans: Iterable[CodedSpan]) -> list[CodedSpan]:
    present = (span for span in spans if span.code and span.assertion == "present" and span not in claim.reasons)
    return [span for span in present if not any(claim.is_in(name, span.code) for name in ("vague", "supplementary"))]


def _select_without_assessment(claim: Claim) -> None:
    """The conditions that the narrative dwells on, and the reason for the visit or else the first complaints."""
    note = claim.note
    current = _current(claim, note.spans)
    reasons = [span for span in current if span.section in REASONS]
    findings = [span for span in current if span.section == "findings" and note.is_report and not reasons]
    narrated = findings or [span for span in current if span.section in _NARRATIVE]
    counts = Counter(span.code for span in note.spans if span.is_affirmed)
    has_assessment = bool(note.section_kinds & ASSESSMENTS)
    for span in narrated:
        signs = _signs_of_assessment(claim, span, is_repeated=counts[span.code] > 1)
        is_wanted = not reasons and note.is_reason(span.start) if has_assessment else signs or not reasons
        if (
            is_wanted
            and span.link.confidence >= ANSWERED
            and ("topic" in signs or not claim.is_in("symptom", span.code))
        ):
            problem = claim.add_span(span, Standing.NARRATED, marks=signs)
            if signs & {"topic", "concluded", "alone"}:
                problem.position = min(problem.position, (AFTER_STATEMENTS, span.start))
    opening = [span for span in narrated if span.sentence == narrated[0].sentence]
    for span in (reasons or opening)[:_MOST_COMPLAINTS]:
        claim.add_span(span, Standing.REASON, rule="I.B.4" if claim.is_in("symptom", span.code) else None)


def _signs_of_assessment(claim: Claim, span: CodedSpan, *, is_repeated: bool) -> set[str]:
    note = claim.note
    start, end = note.sentence_place(span.sentence)
    signs = {
        "repeated": is_repeated,
        "topic": opens_topic(note, start, span) and span.start > start,
        "concluded": is_concluded(claim, span),
        "alone": span.start == start and not note.hits("prose", start, end),
        "treated": span.section == "plan" or any(note.hits(cue, start, end) for cue in ("order", "drugs")),
    }
    return {sign for sign, holds in signs.items() if holds}


def _select_complaints_behind_doubts(claim: Claim, statements: Sequence[Statement]) -> None:
    """Where a problem is only suspected, the complaint that raised the suspicion is coded."""
    note = claim.note
    complaints = _current(claim, (span for span in note.spans if note.is_reason(span.start)))[:_MOST_COMPLAINTS]
    for statement in statements:
        doubted = note.coded_in(statement.start, statement.end)[:1]
        if not statement.is_terse or not doubted or doubted[0].assertion != "uncertain" or claim.may_code(doubted[0]):
            continue
        stated = [*complaints, *_current(claim, note.spans_in(*statement.passage))]
        rows = [(span, row) for span in stated for row in rows_for("symptoms", "symptoms", span.code)]
        explained = [span for span, row in rows if codes(row["part_of"])[doubted[0].code]]
        for span in explained or complaints[:1] * (statement is statements[0]):
            problem = claim.add_span(span, Standing.REASON, rule="IV.H")
            problem.position = min(problem.position, (statement.rank, statement.start))


def _select_partners_in_indication(claim: Claim) -> None:
    """The angina that led to a catheterisation is a part of the coronary disease that it found."""
    if not claim.note.is_report:
        return
    partners = {row["second"] for problem in claim for row in rows_for("combinations", "first", problem.code)}
    for span in _current(claim, (span for span in claim.note.spans if span.section in REASONS)):
        if not claim.is_in("symptom", span.code) and any(codes(each)[span.code] for each in partners):
            claim.add_span(span, Standing.REASON)

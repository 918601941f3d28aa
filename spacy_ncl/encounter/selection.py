"""Which mentions are problems of this encounter: what was assessed, treated or affected care."""

from collections import Counter
from collections.abc import Iterable, Sequence

from .claim import AFTER_STATEMENTS, Claim, Problem, Standing
from .note import ASSESSMENTS, INPATIENT, REASONS, CodedSpan
from .phrases import WORD
from .statements import Statement
from .tables import codes, rows_for

_BY_ASSERTION = {
    "negated": ("The note denies it.", "IV.J"),
    "hypothetical": ("It is a risk or a precaution, and has not happened.", "IV.J"),
    "family": ("It is a relative's condition.", "I.C.21.c.4"),
    "uncertain": ("It is uncertain, and only an inpatient's diagnosis at discharge is coded so.", "IV.H"),
}
_BY_SECTION = {
    "allergies": ("It is an allergy or a reaction to one, and was not treated.", "IV.J"),
    "medications": ("It is only the reason for a drug.", "IV.J"),
    "review_of_systems": ("It is only in the review of systems.", "IV.J"),
    "preoperative_diagnosis": ("The postoperative diagnosis replaces it.", "IV.N"),
    "admission_diagnosis": ("The diagnoses at discharge replace it.", "II"),
    **dict.fromkeys(
        ["physical_exam", "vitals", "results", "findings", "procedure_description", "microscopic_description"],
        ("It is a finding that the clinician did not assess.", "III.B"),
    ),
}
_NARRATIVE = (None, "history_of_present_illness", "hospital_course", "medical_decision_making", "plan", "other")
_MOST_COMPLAINTS = 3
_NEAR = 30
_ANSWERED = 0.5


def select_problems(claim: Claim, statements: Sequence[Statement]) -> None:
    note = claim.note
    claim.ranks = {note.section_at(each.start): each.rank for each in statements}
    has_list = any(
        each.is_terse and any(span.link.code for span in note.spans_in(each.start, each.end)) for each in statements
    )
    for statement in statements:
        _select_stated(claim, statement, has_list)
    if not _has_problem(claim):
        _select_without_assessment(claim)
    else:
        _select_complaints_behind_doubts(claim, statements)
        _select_partners_in_indication(claim)


def reason_left_out(claim: Claim, span: CodedSpan) -> tuple[str, str]:
    """Why a mention is not reported, and the rule."""
    assert span.link.code is not None
    is_inpatient = claim.note.setting == INPATIENT
    if span in claim.reasons:
        return claim.reasons[span]
    if span.assertion in _BY_ASSERTION and not (span.assertion == "uncertain" and claim.note.codes_uncertain):
        reason, rule = _BY_ASSERTION[span.assertion]
    elif span.section in _BY_SECTION:
        reason, rule = _BY_SECTION[span.section]
    elif span.assertion == "historical":
        reason, rule = "It is in the past, and does not bear on this encounter.", "III.A" if is_inpatient else "IV.J"
    elif claim.is_in("symptom", span.link.code):
        reason, rule = "It is a symptom that the clinician did not give as a problem of its own.", "I.B.4"
    else:
        reason, rule = "It is mentioned, but not among the diagnoses that were assessed.", "IV.J"
    return reason, "III" if is_inpatient and rule == "IV.J" else rule


def problem_of(
    claim: Claim, span: CodedSpan, standing: Standing, statement: Statement | None = None, *, rule: str | None = None
) -> Problem:
    assert span.link.code is not None
    place = claim.note.sentence_place(span.sentence)
    is_complaint = standing is Standing.REASON and claim.is_in("symptom", span.link.code)
    rule = rule or ("I.B.4" if is_complaint else "III" if claim.note.setting == INPATIENT else "IV.J")
    return Problem(
        code=span.link.code,
        standing=standing,
        position=claim.position_of(span.start, standing),
        confidence=span.link.confidence,
        spans=[span],
        evidence=[(span.start, span.end)],
        rules=[rule, "II.H", "III.C"] if span.assertion == "uncertain" else [rule],
        words=span.words,
        link=span.link,
        statement=(statement.start, statement.end) if statement else place,
        passage=statement.passage if statement else place,
    )


def _select_stated(claim: Claim, statement: Statement, has_list: bool) -> None:
    note = claim.note
    spans = [span for span in note.spans_in(statement.start, statement.end) if span.link.code]
    if note.hits("incidental", statement.start, statement.end):
        claim.reasons |= dict.fromkeys(spans, ("The clinician calls it incidental.", "III.B"))
        return
    for at, span in enumerate(spans):
        code = span.link.code
        assert code is not None
        if not (span.is_affirmed or span.assertion == "uncertain" and note.codes_uncertain):
            if span.assertion == "family" and statement.is_terse and claim.is_in("supplementary", code):
                claim.add(problem_of(claim, span, Standing.LISTED, statement))
            continue
        # "Anemia due to chemotherapy" is no encounter for it.
        if (
            code[0] == "Z"
            and claim.is_icd10cm
            and not claim.is_in("supplementary", code)
            and (at or not statement.is_terse)
        ):
            continue
        if statement.is_terse:
            problem = problem_of(claim, span, Standing.STATED, statement)
            problem.marks |= {"later"} if at else set()
            claim.add(problem)
        elif claim.is_in("lasting", code) and note.hits("presenting", span.end, statement.end):
            claim.add(problem_of(claim, span, Standing.LISTED, rule="IV.I"))
        elif _opens_topic(claim, statement.start, span):
            claim.add(problem_of(claim, span, Standing.ASSESSED, statement)).marks.add("topic")
        elif (
            span.assertion != "historical"
            and not claim.is_in("vague", code)
            and (statement.is_item or not has_list or _is_concluded(claim, span))
        ):
            claim.add(problem_of(claim, span, Standing.ASSESSED, statement))


def _is_concluded(claim: Claim, span: CodedSpan) -> bool:
    """As in "He also has thrombocytopenia"."""
    cues = claim.note.hits("concluding", span.start - _NEAR, span.start)
    return bool(cues) and cues[-1].sentence == span.sentence and not claim.is_in("symptom", str(span.link.code))


def _opens_topic(claim: Claim, start: int, span: CodedSpan) -> bool:
    """As in "For her asthma, ..." and "His asthma is stable"."""
    lead = WORD.findall(claim.note.text[start : min(span.start, start + 100)].lower())
    return lead in (["his"], ["her"]) or len(lead) <= 5 and bool(claim.note.hits("addressed", start, span.start))


def _has_problem(claim: Claim) -> bool:
    return any(each.standing < Standing.LISTED and not claim.is_in("supplementary", each.code) for each in claim)


def _current(claim: Claim, spans: Iterable[CodedSpan]) -> list[CodedSpan]:
    return [
        span
        for span in spans
        if span.link.code
        and span.assertion == "present"
        and not claim.is_in("vague", span.link.code)
        and not claim.is_in("supplementary", span.link.code)
    ]


def _select_without_assessment(claim: Claim) -> None:
    """The conditions that the narrative dwells on, and the reason for the visit or else the first complaints."""
    note = claim.note
    current = _current(claim, note.spans)
    reasons = [span for span in current if span.section in REASONS]
    narrated = [span for span in current if span.section in _NARRATIVE]
    if not reasons and note.kind in ("operative", "imaging", "pathology"):
        narrated = [span for span in current if span.section == "findings"] or narrated
    counts = Counter(span.link.code for span in note.spans if span.is_affirmed)
    has_assessment = bool(note.section_kinds & ASSESSMENTS)
    for span in narrated:
        signs = _signs_of_assessment(claim, span) | ({"repeated"} if counts[span.link.code] > 1 else set())
        is_wanted = not reasons and note.is_reason(span.start) if has_assessment else signs or not reasons
        if (
            is_wanted
            and span.link.confidence >= _ANSWERED
            and (not claim.is_in("symptom", str(span.link.code)) or "topic" in signs)
        ):
            problem = claim.add(problem_of(claim, span, Standing.NARRATED))
            problem.marks |= signs
            if signs & {"topic", "concluded", "alone"}:
                problem.position = min(problem.position, (AFTER_STATEMENTS, span.start))
    opening = [span for span in narrated if span.sentence == narrated[0].sentence]
    for span in (reasons or opening)[:_MOST_COMPLAINTS]:
        claim.add(problem_of(claim, span, Standing.REASON))


def _signs_of_assessment(claim: Claim, span: CodedSpan) -> set[str]:
    note = claim.note
    start, end = note.sentence_place(span.sentence)
    signs = {
        "topic": _opens_topic(claim, start, span),
        "concluded": _is_concluded(claim, span),
        "alone": span.start == start and not note.hits("prose", start, end),
        "treated": span.section == "plan" or any(note.hits(cue, start, end) for cue in ("order", "drugs")),
    }
    return {sign for sign, holds in signs.items() if holds}


def _select_partners_in_indication(claim: Claim) -> None:
    """The angina that led to a catheterisation is a part of the coronary disease that it found."""
    if claim.note.kind != "operative" or not claim.is_icd10cm:
        return
    partners = {row["second"] for problem in claim for row in rows_for("combinations", "first", problem.code)}
    for span in _current(claim, (span for span in claim.note.spans if span.section in REASONS)):
        code = str(span.link.code)
        if not claim.is_in("symptom", code) and any(codes(each)[code] for each in partners):
            claim.add(problem_of(claim, span, Standing.REASON))


def _select_complaints_behind_doubts(claim: Claim, statements: Sequence[Statement]) -> None:
    """Where a problem is only suspected, the complaint that raised the suspicion is coded (IV.H)."""
    note = claim.note
    if note.codes_uncertain or not claim.is_icd10cm:
        return
    complaints = _current(claim, (span for span in note.spans if note.is_reason(span.start)))
    for statement in statements:
        spans = note.spans_in(statement.start, statement.end)
        if not spans or not statement.is_terse or spans[0].assertion != "uncertain" or not spans[0].link.code:
            continue
        doubted = spans[0].link.code
        stated = [*complaints[:_MOST_COMPLAINTS], *_current(claim, note.spans_in(*statement.passage))]
        rows = [(span, row) for span in stated for row in rows_for("symptoms", "symptoms", str(span.link.code))]
        explained = [span for span, row in rows if codes(row["part_of"])[doubted]]
        for span in explained or complaints[:1] * (statement is statements[0]):
            problem = problem_of(claim, span, Standing.REASON, rule="IV.H")
            problem.position = statement.rank, statement.start
            claim.add(problem)

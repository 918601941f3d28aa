"""History, status, social circumstances and BMI (I.C.21.c), and lasting conditions that are only listed (IV.I)."""

import re
from bisect import bisect_right
from dataclasses import replace

from ...text.cues import History
from ..claim import ANSWERED, Claim, Standing
from ..note import INPATIENT, CodedSpan
from ..tables import codes, group, rows_for

_BMI = re.compile(
    r"\b(?:bmi|body\s+mass\s+index)\b[\s:=a-z()]{0,14}?(\d\d(?:\.\d+)?)(?![\d%]|\s?(?:th|st|nd|rd)\b)", re.I
)
# From these values, the last digit of Z68.4- goes up by one.
_HIGH_BMI = (40, 45, 50, 60, 70)
_LOW_BMI, _ADULT = 20, 20
_LISTS = ("past_medical_history", "problem_list")
_NARRATIVE = (None, "history_of_present_illness", "chief_complaint")
_NOT_THE_HISTORY = ("review_of_systems", "results", "findings", "procedure", "procedure_description", "medications")


def add_listed(claim: Claim) -> None:
    """What bears on care although nobody assessed it. A test's report has no such codes."""
    note = claim.note
    categories = {code[:3] for code in claim.problems}
    used = {span for problem in claim for span in problem.spans}
    for span in () if note.kind in ("imaging", "pathology") else note.spans:
        code = span.link.code
        if code is None or span in used or span.link.confidence < ANSWERED:
            continue
        if span.assertion == "family":
            _add_family_history(claim, span, code)
        elif not span.is_affirmed or span.section in _NOT_THE_HISTORY:
            continue
        elif group("always_reported")[code] and span.assertion == "present" and span.section in _NARRATIVE:
            claim.add_span(span, Standing.ASSESSED).marks.add("topic")
        elif group("standing_status")[code]:
            claim.add_span(span, Standing.LISTED, rule="I.C.21.c.3")
        elif group("lasting")[code] and code[:3] not in categories and _is_listed(claim, span):
            claim.add_span(span, Standing.LISTED, rule="IV.I")


def apply(claim: Claim) -> None:
    _drop_new_statuses(claim)
    _code_bmi(claim)


def _is_listed(claim: Claim, span: CodedSpan) -> bool:
    # "Smoking" alone does not say who smokes or when. The table of circumstances has the phrases that do.
    is_listed = span.section in _LISTS or span.assertion == "historical" or claim.note.is_reason(span.start)
    is_listed = is_listed or span.section == "history_of_present_illness" and claim.note.setting == INPATIENT
    return is_listed and not codes("F17")[span.code]


def _add_family_history(claim: Claim, span: CodedSpan, code: str) -> None:
    """Where the encounter is about the same kind of disease."""
    history = claim.bundle.rules.after_history(code, History.FAMILY)
    for row in rows_for("family_history", "history", history):
        bears_on_it = claim.find(codes(row["bears_on"])) or row["screened"] and claim.note.hits("screening")
        if bears_on_it and claim.billable(history):
            relative = replace(span, link=replace(span.link, code=history))
            claim.add_span(relative, Standing.LISTED, rule="I.C.21.c.4").spans.append(span)


def _drop_new_statuses(claim: Claim) -> None:
    """An operation of this very encounter is no status yet."""
    note = claim.note
    if note.kind not in ("operative", "discharge"):
        return
    done = {span.link.code for span in note.spans if span.section == "procedure"}
    for problem in claim.find(group("operation_status"), listed=True):
        is_old = any(span.section in (*_LISTS, "past_surgical_history") for span in problem.spans)
        if not is_old and ("later" in problem.marks or problem.code in done):
            claim.drop(problem, "The operation was a part of this encounter.", "I.C.21.c.3")


def _code_bmi(claim: Claim) -> None:
    """It may come from a measurement, but only beside a diagnosis of weight (I.B.14)."""
    note, weight = claim.note, claim.find(group("weight"))
    applies = weight and (note.age is None or note.age >= _ADULT) and not claim.find(group("obstetric"))
    match = _BMI.search(note.text) if applies else None
    bmi = float(match[1]) if match else 0
    band = bisect_right(_HIGH_BMI, bmi)
    code = "Z68.1" if bmi < _LOW_BMI else f"Z68.4{band}" if band else f"Z68.{int(bmi)}"
    for problem in claim.find(codes("Z68"), listed=True):
        if not applies or match and problem.code != code:
            claim.drop(problem, "A BMI is coded once, and only beside a diagnosis that bears on it.", "I.C.21.c.3")
    if match:
        claim.derive(code, "I.B.14", weight[0], [match.span()])

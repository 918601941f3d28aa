"""Examinations, screening, aftercare, history, status and BMI (I.C.21), and lasting conditions that are only listed."""

import re

from ...text.cues import History
from ..claim import Claim, Standing
from ..note import ASSESSMENTS, CodedSpan
from ..phrases import Hit
from ..selection import problem_of
from ..tables import codes, group, rows_for

_BMI = re.compile(
    r"\b(?:bmi|body\s+mass\s+index)\b[\s:=a-z()]{0,14}?(\d\d(?:\.\d+)?)(?![\d%]|\s?(?:th|st|nd|rd)\b)", re.I
)
_BMI_BANDS = [
    (20, "Z68.1"),
    (40, None),
    (45, "Z68.41"),
    (50, "Z68.42"),
    (60, "Z68.43"),
    (70, "Z68.44"),
    (100, "Z68.45"),
]
_ADULT = 20
_LISTS = ("past_medical_history", "problem_list")
_NARRATIVE = (None, "history_of_present_illness", "chief_complaint")
_NOT_LISTS = ("review_of_systems", "family_history", "results", "findings", "procedure_description", "medications")


def add_listed(claim: Claim) -> None:
    """What bears on care although nobody assessed it. A test's report has no such codes."""
    note = claim.note
    if note.kind in ("imaging", "pathology"):
        return
    categories = {code[:3] for code in claim.problems}
    used = {span for problem in claim for span in problem.spans}
    for span in note.spans:
        code = span.link.code
        if (
            code is None
            or span in used
            or span.section in _NOT_LISTS
            and span.assertion != "family"
            or span.link.confidence < 0.5
        ):
            continue
        is_listed = span.section in _LISTS or span.assertion == "historical" or note.is_reason(span.start)
        is_lasting = is_listed and group("lasting")[code] and code[:3] not in categories and code[:3] != "F17"
        if span.assertion == "present" and span.section in _NARRATIVE and group("always_reported")[code]:
            claim.add(problem_of(claim, span, Standing.ASSESSED)).marks.add("topic")
        elif span.assertion == "family":
            _add_family_history(claim, span, code)
        if span.is_affirmed and (is_lasting or group("standing_status")[code]):
            claim.add(problem_of(claim, span, Standing.LISTED)).rules[:] = ["IV.I" if is_lasting else "I.C.21.c.3"]


def _add_family_history(claim: Claim, span: CodedSpan, code: str) -> None:
    """Where the encounter is about the same kind of disease."""
    history = claim.bundle.rules.after_history(code, History.FAMILY)
    for row in rows_for("family_history", "history", history):
        if claim.find(codes(row["bears_on"])) or history[:3] == "Z80" and claim.note.hits("screening"):
            problem = problem_of(claim, span, Standing.LISTED)
            problem.code, problem.link, problem.rules = history, None, ["I.C.21.c.4"]
            claim.add(problem)


def add_circumstances(claim: Claim) -> None:
    note, done = claim.note, set()
    for hit in sorted(note.hits("circumstances"), key=lambda hit: hit.number):
        code = hit.row["code"]
        key = code[:3] if group("purpose")[code] or code[:3] in ("Z59", "F17") else code
        if key in done or not _is_in_place(claim, hit) or not note.is_affirmed(hit):
            continue
        done.add(key)
        is_purpose = group("purpose")[code]
        if code[:3] == "F17" and claim.find(codes("F17"), listed=True):
            continue
        is_assessed = is_purpose or not group("supplementary")[code] and hit.row["place"] != "status"
        added = claim.add_phrase(code, hit.row["rule"], hit, Standing.STATED if is_assessed else Standing.LISTED)
        if added is not None and is_purpose:
            added.leads = True
            for other in claim.find(codes(code[:3])):
                claim.merge(other, added, hit.row["rule"])


def apply(claim: Claim) -> None:
    _code_routine_exam(claim)
    _code_aftercare(claim)
    _code_bmi(claim)
    for problem in claim.find(codes("Z38.2")):
        claim.recode(problem, "Z38.01" if claim.note.says("cesarean") else "Z38.00", "I.C.16.a.2")
    for problem in claim.find(group("purpose")):
        problem.leads = True


def _is_in_place(claim: Claim, hit: Hit) -> bool:
    note, place = claim.note, hit.row["place"]
    section = note.sentences[hit.sentence].section
    if hit.row["beside"] and not any(note.is_reason(each.start) for each in note.hits(hit.row["beside"])):
        return False
    if place == "procedure":
        return section == "procedure" and note.kind == "operative"
    if place in ("note", "status"):
        return place == "note" or note.kind not in ("operative", "imaging", "pathology")
    is_stated = section in ASSESSMENTS and hit.start - note.sentences[hit.sentence].start < 25
    return note.is_reason(hit.start) or place == "diagnoses" and is_stated


def _code_routine_exam(claim: Claim) -> None:
    """An abnormal finding is a new problem, or a lasting one that has changed (IV.P)."""
    note = claim.note
    for exam in claim.find(group("routine_exam")):
        code = exam.code
        if code.startswith("Z00") and note.age is not None:
            code = (
                "Z00.00"
                if note.age >= 18
                else "Z00.129"
                if note.age > 0.08
                else "Z00.111"
                if note.age > 0.02
                else "Z00.110"
            )
        new = [
            each
            for each in claim
            if each.standing < Standing.LISTED
            and each.code[0] != "Z"
            and not group("lasting")[each.code]
            and all(span.assertion == "present" for span in each.spans)
        ]
        is_abnormal = bool(new or note.says("abnormal_findings"))
        claim.recode(exam, code[:-1] + "1" if is_abnormal and not code.startswith("Z00.11") else code, "IV.P")


def _code_aftercare(claim: Claim) -> None:
    note = claim.note
    cues = [
        hit
        for hit in note.affirmed("after_surgery")
        if note.is_reason(hit.start) or note.sentences[hit.sentence].section in ASSESSMENTS
    ]
    if note.kind != "visit" or not cues or claim.find(codes("S T8 Z47 Z48 Z39")) or note.setting == "inpatient":
        return
    stated = [each for each in claim if each.standing is Standing.STATED and not group("supplementary")[each.code]]
    if not stated or min(each.position for each in stated)[1] > cues[-1].start > 200:
        joints = claim.find(codes("Z96.6"), listed=True)
        aftercare = claim.add_phrase("Z47.1" if joints else "Z48.89", "I.C.21.c.7", cues[0], Standing.ASSESSED)
        for joint in joints:
            joint.standing = Standing.ASSESSED
            claim.put_after(joint, aftercare, "I.C.21.c.7")


def _code_bmi(claim: Claim) -> None:
    """It may come from a measurement, but only beside a diagnosis of weight (I.B.14)."""
    note, weight = claim.note, claim.find(group("weight"))
    for problem in claim.find(codes("Z68"), listed=True):
        claim.drop(problem, "A BMI is coded once, and only beside a diagnosis that bears on it.", "I.C.21.c.3")
    match = (
        _BMI.search(note.text)
        if weight and (note.age or _ADULT) >= _ADULT and not claim.find(group("obstetric"))
        else None
    )
    if match:
        bmi = float(match[1])
        code = next(code for limit, code in _BMI_BANDS if bmi < limit) or f"Z68.{int(bmi)}"
        claim.derive(code, "I.B.14", weight[0], [match.span()])

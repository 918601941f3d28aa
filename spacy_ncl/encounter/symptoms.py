"""Symptoms that a diagnosis accounts for are not reported (I.B.4 to I.B.6)."""

from .claim import Claim, Problem, Standing
from .instructions import is_called_for
from .tables import codes, rows_for


def drop_integral_symptoms(claim: Claim) -> None:
    causes: dict[str, list[Problem]] = {}
    diagnoses = [each for each in claim if _is_diagnosis(claim, each)]
    by_statement = {each.statement: each for each in reversed(diagnoses)}
    for problem in claim:
        cause = None
        for row in rows_for("symptoms", "symptoms", problem.code) if claim.is_icd10cm else ():
            if row["part_of"] not in causes:
                causes[row["part_of"]] = claim.find(codes(row["part_of"]))
            fitting = (each for each in causes[row["part_of"]] if each is not problem and claim.holds(each))
            cause = cause or next((each for each in fitting if not _is_other_side(claim, problem, each)), None)
        if (
            cause is None
            and diagnoses
            and claim.is_in("symptom", problem.code)
            and not claim.is_in("telling_symptom", problem.code)
        ):
            cause = _stated_cause(claim, problem, by_statement.get(problem.statement))
            if (
                cause is None
                and problem.standing in (Standing.ASSESSED, Standing.NARRATED)
                and "topic" not in problem.marks
                or not claim.is_icd10cm
                and problem.standing > Standing.STATED
            ):
                cause = cause or diagnoses[0]
        if cause is None and claim.is_in("vague", problem.code) and diagnoses and diagnoses != [problem]:
            claim.drop(problem, "It is too vague to add anything to the other codes.", "I.B.2")
        elif cause is not None and "kept" not in problem.marks and not is_called_for(claim, problem.code, cause.code):
            if problem.position < cause.position and problem.standing is Standing.STATED:
                cause.position = problem.position
            rule = "I.B.5" if claim.is_in("symptom", problem.code) else "I.B.2"
            claim.drop(problem, f"It is part of {claim.title(cause.code).lower()} ({cause.code}).", rule)


def _is_diagnosis(claim: Claim, problem: Problem) -> bool:
    kinds = ("symptom", "supplementary", "vague")
    return problem.standing < Standing.LISTED and not any(claim.is_in(kind, problem.code) for kind in kinds)


def _stated_cause(claim: Claim, symptom: Problem, beside: Problem | None) -> Problem | None:
    """The diagnosis of "cough due to bronchitis", or of "bronchitis with cough"."""
    if beside is None or claim.is_in("poisoning", beside.code):
        return None
    return beside if "later" in symptom.marks or claim.note.hits("cause", *symptom.statement) else None


def _is_other_side(claim: Claim, symptom: Problem, diagnosis: Problem) -> bool:
    if symptom.code[0] not in "MH":
        return False
    first, second = claim.title(symptom.code), claim.title(diagnosis.code)
    return "left" in first and "right" in second or "right" in first and "left" in second

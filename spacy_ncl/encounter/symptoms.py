"""Symptoms that a diagnosis accounts for are not reported (I.B.4 to I.B.6)."""

from .claim import Claim, Problem, Standing
from .instructions import is_called_for
from .tables import codes, rows_for


def drop_integral_symptoms(claim: Claim) -> None:
    diagnoses = [each for each in claim if _is_diagnosis(claim, each)]
    by_statement = {each.statement: each for each in reversed(diagnoses)}
    has_new = any(not claim.is_in("lasting", each.code) for each in diagnoses)
    found: dict[str, list[Problem]] = {}
    for problem in claim:
        is_symptom = claim.is_in("symptom", problem.code)
        is_minor = is_symptom and not claim.is_in("telling_symptom", problem.code)
        rows = rows_for("symptoms", "symptoms", problem.code) if claim.is_icd10cm else []
        found |= {row["part_of"]: claim.find(codes(row["part_of"])) for row in rows if row["part_of"] not in found}
        causes = (each for row in rows for each in found[row["part_of"]] if each is not problem and claim.holds(each))
        cause = next((each for each in causes if not _is_other_side(claim, problem, each)), None)
        cause = cause or (_stated_cause(claim, problem, by_statement.get(problem.statement)) if is_minor else None)
        if "kept" in problem.marks or cause and is_called_for(claim, problem.code, cause.code):
            continue
        if cause is not None:
            if problem.standing is Standing.STATED:
                cause.position = min(cause.position, problem.position)
            reason = f'It is part of "{claim.title(cause.code)}" ({cause.code}).'
            claim.drop(problem, reason, "I.B.5" if is_symptom else "I.B.2")
        elif claim.is_in("vague", problem.code) and diagnoses:
            claim.drop(problem, "It is too vague to add anything to the other codes.", "I.B.2")
        elif is_minor and diagnoses and _is_in_passing(claim, problem, has_new):
            claim.drop(problem, "It is a symptom that the clinician did not give as a problem of its own.", "I.B.4")


def _is_in_passing(claim: Claim, symptom: Problem, has_new_diagnosis: bool) -> bool:
    """True for a symptom in prose, unless it brought the patient in and only lasting conditions stand beside it."""
    if symptom.standing is Standing.STATED or "topic" in symptom.marks:
        return False
    if symptom.standing is Standing.REASON:
        return not claim.is_icd10cm
    is_first = all(
        each.position >= symptom.position for each in claim.problems.values() if not claim.is_in("lasting", each.code)
    )
    return has_new_diagnosis or not (is_first or any(claim.note.is_reason(span.start) for span in symptom.spans))


def _is_diagnosis(claim: Claim, problem: Problem) -> bool:
    kinds = ("symptom", "supplementary", "vague")
    return problem.standing < Standing.LISTED and not any(claim.is_in(kind, problem.code) for kind in kinds)


def _stated_cause(claim: Claim, symptom: Problem, beside: Problem | None) -> Problem | None:
    """The diagnosis of "cough due to bronchitis", or of "bronchitis with cough"."""
    if beside is None or claim.is_in("poisoning", beside.code):
        return None
    start, end = symptom.statement
    own, other = (
        min((span.start for span in each.spans if span.start >= start), default=start) for each in (symptom, beside)
    )
    is_linked = claim.note.hits("cause", own, other) if own < other else claim.note.hits("with", other, own + 1)
    return beside if is_linked else None


def _is_other_side(claim: Claim, symptom: Problem, diagnosis: Problem) -> bool:
    if symptom.code[0] not in "MH":
        return False
    first, second = claim.title(symptom.code), claim.title(diagnosis.code)
    return "left" in first and "right" in second or "right" in first and "left" in second

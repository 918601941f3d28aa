"""Adverse effects, poisoning and underdosing (I.C.19.e), and long-term drugs (I.C.4.a.3 and I.C.21.c.3)."""

import re

from ..claim import Claim, Problem, Standing
from ..note import ASSESSMENTS, Note
from ..phrases import Hit
from ..tables import codes, group, rows_for

_ACCIDENT, _SELF_HARM, _ADVERSE, _UNDERDOSE = "1256"
# How many characters may lie between a cue and its drug: anywhere in a clause, and straight beside it.
_NEAR, _BESIDE = 28, 12
_DUE_TO_DRUG = re.compile(r"drug[- ]induced|due to (?:\w+ )?(?:drugs|chemotherapy)|drug or chemical", re.I)
_NOT_TAKEN = ("allergies", "procedure_description", "instructions", "disposition")


def apply(claim: Claim) -> None:
    if not claim.note.hits("drugs"):
        return
    for problem in claim:
        if problem.standing < Standing.LISTED and claim.note.hits("overdose", *problem.statement):
            _code_poisoning(claim, problem)
        elif problem.standing < Standing.LISTED and not group("drug_effect")[problem.code]:
            _code_adverse_effect(claim, problem)
    for problem in claim.find(group("unnamed_drug")) if claim.find(codes("T36-T50 !T50.9")) else ():
        claim.drop(problem, "Another code names the drug.", "I.C.19.e.5")
    _code_underdosing(claim)
    _code_long_term_use(claim)


def _effect(drug: Hit, intent: str) -> str:
    return (drug.row["effect"] + intent).ljust(7, "X") + "A"


def _code_poisoning(claim: Claim, problem: Problem) -> None:
    note, rule = claim.note, "I.C.19.e.5.b"
    if not group("poisoning")[problem.code]:
        return
    intent = _SELF_HARM if note.says("self_harm") else _ACCIDENT
    elsewhere = (hit for cue in note.affirmed("overdose") for hit in note.hits_beside("drugs", cue.sentence))
    drugs = note.hits("drugs", *problem.statement) or elsewhere
    added = [each for drug in drugs if (each := claim.derive(_effect(drug, intent), rule, problem, [drug[:2]]))]
    if added:
        added[0].leads = True
        claim.merge(problem, problem if problem in added else added[0], rule)


def _code_adverse_effect(claim: Claim, problem: Problem) -> None:
    note, rule = claim.note, "I.C.19.e.5.a"
    if note.hits("underdosing", *problem.statement):
        return
    for drug in note.hits("drugs", *problem.statement):
        if _is_cause(note, drug, problem) or _DUE_TO_DRUG.search(claim.title(problem.code)):
            rows = rows_for("drug_induced", "codes", problem.code)
            induced = next((row["induced"] for row in rows if drug.row["effect"].startswith(row["effect"])), None)
            problem = claim.recode(problem, induced or problem.code, rule)
            claim.put_after(claim.derive(_effect(drug, _ADVERSE), rule, problem, [drug[:2]]), problem, rule)


def _is_cause(note: Note, drug: Hit, problem: Problem) -> bool:
    """Unless the link is only suspected, as in "cough, possibly from lisinopril"."""
    start = max(problem.statement[0], drug.start - _NEAR)
    is_linked = note.hits("cause", start, drug.start) or note.hits("induced", drug.end, drug.end + 3)
    is_doubted = not note.codes_uncertain and note.hits("hedge", problem.statement[0], drug.start)
    return (
        bool(is_linked)
        and not is_doubted
        and not any(note.hits(cue, start, drug.start) for cue in ("stopped", "denial"))
    )


def _code_underdosing(claim: Claim) -> None:
    note, rule = claim.note, "I.C.19.e.5.c"
    for cue in note.affirmed("underdosing"):
        sentence, costs = note.sentences[cue.sentence], note.hits_beside("cost", cue.sentence)
        for drug in note.hits("drugs", cue.end, min(sentence.end, cue.end + _NEAR)):
            if costs or sentence.section in ASSESSMENTS:
                claim.add_phrase(_effect(drug, _UNDERDOSE), rule, drug._replace(start=cue.start))
            if costs:
                claim.add_phrase("Z91.120", rule, costs[0])


def _code_long_term_use(claim: Claim) -> None:
    note = claim.note
    has_diabetes = bool(claim.find(codes("E08-E13 O24"), listed=True))
    for hit in note.hits("drugs"):
        code, condition = hit.row["long_term"], hit.row["only"]
        holds = {"": True, "diabetes": has_diabetes, "if said": note.hits("long_term", hit.start - _NEAR, hit.start)}
        if code and holds[condition] and _is_taken(note, hit):
            claim.add_phrase(code, "I.C.4.a.3" if condition == "diabetes" else "I.C.21.c.3", hit)


def _is_taken(note: Note, drug: Hit) -> bool:
    """True for one that is listed or continued, and false for one that is started, stopped or given once."""
    sentence = note.sentences[drug.sentence]
    stops, goes_on = (note.hits(cue, sentence.start, drug.start)[-1:] for cue in ("stopped", "taking"))
    if stops and (stops > goes_on or drug.start - stops[0].end < _BESIDE):
        return False
    if sentence.section in _NOT_TAKEN or note.hits("stopped", drug.end, min(sentence.end, drug.end + _BESIDE)):
        return False
    return bool(sentence.section == "medications" or goes_on) and note.is_affirmed(drug)

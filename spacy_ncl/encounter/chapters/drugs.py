"""Adverse effects, poisoning and underdosing (I.C.19.e), and long-term drugs (I.C.4.a.3 and I.C.21.c.3)."""

from collections.abc import Iterator

from ..claim import Claim, Problem, Standing
from ..note import ASSESSMENTS, Note
from ..phrases import Hit
from ..tables import codes, group, rows_for

_ACCIDENT, _SELF_HARM, _ADVERSE, _UNDERDOSE = "1256"
# How many characters may lie between a cue and its drug.
_NEAR = 28


def apply(claim: Claim) -> None:
    if claim.note.hits("drugs"):
        _code_poisoning(claim)
        _code_adverse_effects(claim)
        _code_underdosing(claim)
        _code_long_term_use(claim)


def drugs_taken(note: Note) -> Iterator[Hit]:
    """Those that are listed or continued, and not those that are started, stopped or given once."""
    for hit in note.hits("drugs"):
        sentence = note.sentences[hit.sentence]
        if sentence.section in ("allergies", "procedure_description", "instructions", "disposition"):
            continue
        stops, goes_on = (note.hits(cue, sentence.start, hit.start) for cue in ("stopped", "taking"))
        is_stopped = bool(stops) and (
            not goes_on or stops[-1].start > goes_on[-1].start or hit.start - stops[-1].end < 12
        )
        is_stopped = is_stopped or bool(note.hits("stopped", hit.end, min(sentence.end, hit.end + 12)))
        if (sentence.section == "medications" or goes_on) and not is_stopped and note.is_affirmed(hit):
            yield hit


def _effect(drug: Hit, intent: str) -> str:
    return (drug.row["effect"] + intent).ljust(7, "X") + "A"


def _code_poisoning(claim: Claim) -> None:
    note = claim.note
    for problem in claim:
        cues = note.hits("overdose", *problem.statement) if problem.standing < Standing.LISTED else []
        if not cues or not (group("poisoning")[problem.code] or problem.code.startswith("T14.91")):
            continue
        intent = _SELF_HARM if note.says("self_harm") else _ACCIDENT
        drugs = note.hits("drugs", *problem.statement) or [
            hit for cue in note.affirmed("overdose") for hit in note.hits_beside("drugs", cue.sentence)
        ]
        added = [
            claim.derive(_effect(drug, intent), "I.C.19.e.5.b", problem, [drug[:2], cues[0][:2]]) for drug in drugs
        ]
        for each in filter(None, added[:1]):
            each.leads = True
            if problem not in added:
                claim.merge(problem, each, "I.C.19.e.5.b")


def _code_adverse_effects(claim: Claim) -> None:
    note = claim.note
    for problem in claim:
        if (
            problem.standing is Standing.LISTED
            or note.hits("overdose", *problem.statement)
            or note.hits("underdosing", *problem.statement)
        ):
            continue
        for drug in note.hits("drugs", *problem.statement):
            if (_is_cause(note, drug, problem) or "rug" in claim.title(problem.code)) and not codes("T36-T50 F11-F19")[
                problem.code
            ]:
                for row in rows_for("drug_induced", "codes", problem.code):
                    if drug.row["effect"].startswith(row["effect"]):
                        problem = claim.recode(problem, row["induced"], "I.C.19.e.5.a")
                        break
                effect = claim.derive(_effect(drug, _ADVERSE), "I.C.19.e.5.a", problem, [drug[:2]])
                claim.put_after(effect, problem, "I.C.19.e.5.a")
    for problem in claim.find(codes("T50.905 T88.7")):
        if len(claim.find(codes("T36-T50"))) > (problem.code[:3] == "T50"):
            claim.drop(problem, "Another code names the drug.", "I.C.19.e.5.a")


def _is_cause(note: Note, drug: Hit, problem: Problem) -> bool:
    before = note.hits("cause", max(problem.statement[0], drug.start - _NEAR), drug.start)
    return bool(before or note.hits("induced", drug.end, drug.end + 3)) and not note.hits(
        "stopped", drug.start - _NEAR, drug.start
    )


def _code_underdosing(claim: Claim) -> None:
    note = claim.note
    for cue in note.hits("underdosing"):
        start, end = note.sentence_place(cue.sentence)
        if not note.is_affirmed(cue):
            continue
        for drug in note.hits("drugs", cue.end, min(end, cue.end + _NEAR)):
            costs = note.hits("cost", start, end)
            if costs or note.sentences[cue.sentence].section in ASSESSMENTS:
                claim.add_phrase(_effect(drug, _UNDERDOSE), "I.C.19.e.5.c", drug._replace(start=cue.start))
            for cost in costs[:1]:
                claim.add_phrase("Z91.120", "I.C.19.e.5.c", cost)


def _code_long_term_use(claim: Claim) -> None:
    note = claim.note
    has_diabetes = bool(claim.find(codes("E08-E13 O24"), listed=True))
    for hit in drugs_taken(note):
        code, is_for_diabetes = hit.row["long_term"], hit.row["treats"] == "E08-E13"
        if not code or is_for_diabetes and not has_diabetes:
            continue
        if not hit.row["if_said"] or note.hits("long_term", hit.start - _NEAR, hit.start):
            claim.add_phrase(code, "I.C.4.a.3" if is_for_diabetes else "I.C.21.c.3", hit)

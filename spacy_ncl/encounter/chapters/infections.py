"""Organisms and sepsis (I.C.1.b and I.C.1.d)."""

from ..claim import Claim, Problem
from ..phrases import Hit
from ..tables import codes, group


def apply(claim: Claim) -> None:
    _code_sepsis(claim)
    for problem in claim.find(codes("J18.9 J15.9")):
        if organism := _organism(claim, problem):
            claim.recode(problem, organism.row["pneumonia"], "I.B.9").evidence.append(organism[:2])
    sepsis = {each.code for each in claim.find(group("sepsis"))}
    for problem in claim.find(group("takes_organism")):
        organism = _organism(claim, problem)
        if organism and organism.row["sepsis"] not in sepsis:
            cause = claim.derive(organism.row["cause"], "I.C.1.b", problem, [organism[:2]])
            claim.put_after(cause, problem, "I.C.1.b")
    for problem in claim.find(codes("A49 B95 B96")):
        if sepsis or problem.code[0] == "A" and claim.find(group("takes_organism")):
            claim.drop(problem, "Another code names the organism.", "I.C.1.b")


def _organism(claim: Claim, problem: Problem) -> Hit | None:
    """One that the clinician names with the infection. A culture alone does not count (III.B)."""
    places = [problem.passage, *(claim.note.sentence_place(span.sentence) for span in problem.spans[:10])]
    return next((hit for place in places for hit in claim.note.affirmed("organisms", *place)), None)


def _code_sepsis(claim: Claim) -> None:
    note, severe = claim.note, claim.find(group("severe_sepsis"))
    found = claim.find(group("sepsis"))
    sepsis = found[0] if found else claim.derive("A41.9", "I.C.1.d.1", severe[0]) if severe else None
    if sepsis is None:
        return
    for problem in (sepsis, *severe):
        if sepsis.code == "A41.9" and (organism := _organism(claim, problem)):
            sepsis = claim.recode(sepsis, organism.row["sepsis"], "I.C.1.d.1")
            sepsis.evidence.append(organism[:2])
    for other in found:
        if other.code == "A41.9":
            claim.merge(other, sepsis, "I.C.1.d.1")
        elif sepsis.code == "A41.9":
            claim.merge(sepsis, other, "I.C.1.d.1")
            sepsis = other
    # Unlike most pairs, sepsis and a failing organ must be linked by the clinician.
    failing = [each for each in claim.find(group("organ_dysfunction")) if note.hits("septic", *each.statement)]
    stated = [hit[:2] for hit in note.affirmed("severe_sepsis", *sepsis.statement)]
    if not severe and (failing or stated):
        severe = [each for each in [claim.derive("R65.20", "I.C.1.d.1", sepsis, stated or failing[0].evidence)] if each]
    for problem in severe:
        if problem.code == "R65.20" and "R65.21" in claim.problems:
            claim.merge(problem, claim.problems["R65.21"], "I.C.1.d.2")
        else:
            claim.put_after(problem, sepsis, "I.C.1.d.3")
    if (unclear := note.hits("urosepsis", *sepsis.statement)) and not note.says("septic"):
        question = 'Does "urosepsis" mean sepsis, or a urinary tract infection alone?'
        claim.ask_which(question, [sepsis], "I.C.1.d.1.a", [unclear[0][:2]])
    if not severe and claim.find(group("organ_dysfunction")):
        claim.ask("Is the organ dysfunction due to the sepsis?", [sepsis], "I.C.1.d.1")
    first = min(claim, key=lambda each: each.position)
    if first.statement == sepsis.statement or group("takes_organism")[first.code] or first.code[:2] == "J1":
        sepsis.leads = True
        sepsis.rules.append("I.C.1.d.4")

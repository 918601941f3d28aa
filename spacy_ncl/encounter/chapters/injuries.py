"""Injuries, their seventh characters (I.C.19.a to c), abuse (f) and their external causes (I.C.20)."""

from ..claim import Claim, Problem, Standing
from ..sides import sites_of
from ..tables import codes, group


def apply(claim: Claim) -> None:
    note = claim.note
    if note.kind != "operative" and not note.is_emergency:
        _mark_healing(claim)
    for problem in claim.find(group("injury")):
        if problem.code.endswith("A") and "later" in problem.marks and note.hits("late_effect", *problem.statement):
            claim.recode(problem, problem.code[:-1] + "S", "I.C.19.a")
    _drop_superficial(claim)
    for problem in claim.find(codes("T74 T76")):
        problem.leads = True
        problem.rules.append("I.C.19.f")
    injuries = claim.find(group("injury"))
    for problem in claim.find(group("external_cause"), listed=True):
        if injuries and any(hit.row["kind"] == "mechanism" for hit in note.affirmed("external_causes")):
            claim.drop(problem, "A fuller code gives the cause of the injury.", "I.C.20.a.5")
    if injuries:
        _add_external_causes(claim, injuries[0])


def _mark_healing(claim: Claim) -> None:
    note = claim.note
    cues = [hit for hit in note.affirmed("healing") if note.is_telling(hit.start)]
    for problem in claim.find(group("injury")) if cues else ():
        if problem.code.endswith("A") and (problem.link is None or "encounter" in problem.link.defaulted):
            claim.recode(problem, problem.code[:-1] + "D", "I.C.19.a").evidence.append(cues[0][:2])


def _drop_superficial(claim: Claim) -> None:
    serious = {
        (each.code[:2], sites_of(claim.title(each.code)), "left" in claim.title(each.code)): each
        for each in claim.find(group("serious_injury"))
    }
    for problem in claim.find(group("superficial_injury")):
        title = claim.title(problem.code)
        worse = serious.get((problem.code[:2], sites_of(title), "left" in title))
        if worse is not None and sites_of(title):
            claim.drop(problem, f"A more severe injury of the same site is coded ({worse.code}).", "I.C.19.b.1")


def _add_external_causes(claim: Claim, injury: Problem) -> None:
    note = claim.note
    done: set[str] = set()
    hits = (hit for hit in note.affirmed("external_causes") if note.section_of(hit) != "past_medical_history")
    for hit in sorted(hits, key=lambda hit: hit.number):
        kind, episode = hit.row["kind"], injury.code[-1] if injury.code[-1] in "DS" else "A"
        # The place and the activity are coded at the first encounter alone.
        if kind not in done and (kind == "mechanism" or episode == "A" and done):
            done.add(kind)
            rule = {"mechanism": "I.C.20.a", "place": "I.C.20.b", "activity": "I.C.20.c"}[kind]
            claim.add_phrase(hit.row["code"] + episode * (kind == "mechanism"), rule, hit, Standing.LISTED)

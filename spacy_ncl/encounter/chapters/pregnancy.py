"""Pregnancy and childbirth (I.C.15), and the newborn's record (I.C.16.a)."""

import re

from ..claim import Claim, Problem, Standing
from ..note import ASSESSMENTS
from ..result import Place
from ..tables import codes, group, rows_for

_WEEKS = re.compile(
    r"(?<![\d/.])(\d\d?)(?:[\s-]*(?:and\s+)?\d/7(?:ths)?[\s-]*(?:weeks?|wks?)?|\+\d|w\s?\dd|[\s-]*(?:weeks?|wks?))(?!\w)"
    r"(?![\s-]+(?:ago|old|post|pp|s/p|status|out|after|of\s+(?!gest|preg)))",
    re.I,
)
_NOT_GESTATION = re.compile(r"\b(?:in|for|rtc|return|every|x|past|last|within|q|next|until|to|repeat)\s*$", re.I)
_PHASE = re.compile(r"trimester|childbirth|puerperium|(?:in|complicating) pregnancy")
_PAST = ("past_medical_history", "past_surgical_history", "family_history", "social_history", "review_of_systems")


def apply(claim: Claim) -> None:
    note = claim.note
    if note.hits("newborn") and note.age in (None, 0) or note.hits("newborn") and (note.age or 0) < 0.03:
        birth = claim.add_phrase(
            "Z38.01" if note.says("cesarean") else "Z38.00",
            "I.C.16.a.2",
            note.hits("newborn")[0],
            Standing.STATED,
        )
        if birth:
            birth.leads = True
        return
    cues = [hit for hit in note.affirmed("pregnant") if note.sentences[hit.sentence].section not in _PAST]
    is_stated = claim.find(group("obstetric")) or claim.find(group("pregnancy_state"))
    is_child = note.age is not None and note.age < 10
    weeks = _weeks(claim) if cues or is_stated or note.hits("gravida") else None
    if is_child or note.sex == "male" and not is_stated or not (is_stated or cues and weeks):
        return
    if claim.find(group("early_loss")):
        for problem in claim.find(group("pregnancy_state"), listed=True):
            claim.drop(problem, "The pregnancy has ended, or is not viable.", "I.C.21.c.11")
        return
    births = [hit for hit in note.affirmed("delivery") if note.sentences[hit.sentence].section not in _PAST]
    births = (
        births
        if note.kind != "visit"
        or note.hits("delivery_note")
        or "history_of_present_illness" not in note.section_kinds
        and note.says("delivered")
        else []
    )
    trimester = "" if weeks is None else "first" if weeks[0] < 14 else "second" if weeks[0] < 28 else "third"
    _add_previous_cesarean(claim)
    for problem in claim:
        if problem.standing < Standing.LISTED:
            _move_to_chapter_15(claim, problem, trimester, bool(births))
    states = claim.find(group("pregnancy_state"), listed=True)
    complications = [each for each in claim.find(group("obstetric")) if each not in states]
    if complications:
        for problem in states:
            if problem.code != "O09.9" and not problem.code.startswith("Z3A"):
                claim.drop(problem, "A code of chapter 15 says that the patient is pregnant.", "I.C.15.b.1")
        complications[0].leads = True
        complications[0].rules.append("I.C.15.a.1")
        lead: Problem | None = complications[0]
    else:
        lead = _code_normal_pregnancy(claim, states, trimester, bool(births))
    if lead is None:
        return
    for problem in claim.find(codes("Z3A"), listed=True):
        if weeks and problem.code != _weeks_code(weeks[0]):
            claim.drop(problem, "Another statement gives the weeks of gestation.", "I.C.15.a.7")
    if weeks is None:
        claim.ask("How many weeks of gestation are complete?", [lead], "I.C.15.a.7")
    else:
        claim.derive(_weeks_code(weeks[0]), "I.C.21.c.11", lead, [weeks[1]])
    if births:
        claim.derive("Z37.2" if note.says("twins") else "Z37.0", "I.C.15.b.5", lead, [births[0][:2]])


def _add_previous_cesarean(claim: Claim) -> None:
    note = claim.note
    for hit in note.affirmed("previous_cesarean"):
        if note.sentences[hit.sentence].section in ASSESSMENTS or note.is_reason(hit.start):
            scar = claim.add_phrase(
                "O34.211" if note.hits("low_transverse") else "O34.219", "I.C.15.b.4", hit, Standing.STATED
            )
            for problem in claim.find(codes("Z87.59 Z98.891 O34.21"), listed=True):
                if scar is not None:
                    claim.merge(problem, scar, "I.C.15.b.4")
            return


def _weeks_code(weeks: int) -> str:
    return "Z3A.01" if weeks < 8 else "Z3A.49" if weeks > 42 else f"Z3A.{weeks:02}"


def _weeks(claim: Claim) -> tuple[int, Place] | None:
    """The weeks of gestation, from the diagnoses if they give them."""
    note, found = claim.note, []
    for match in _WEEKS.finditer(note.text):
        sentence = note.sentence_at(match.start())
        section = note.section_at(match.start())
        has_cue = (
            note.hits_beside("pregnant", sentence)
            or note.hits_beside("gravida", sentence)
            or note.hits_beside("first_pregnancy", sentence)
        )
        is_exact = not match[0][-1].isalpha() or match[0][-1] in "dD" or "/" in match[0]
        if (
            4 <= int(match[1]) <= 44
            and section not in _PAST
            and (has_cue or is_exact)
            and not _NOT_GESTATION.search(note.text, max(0, match.start() - 10), match.start())
        ):
            found.append((section not in ASSESSMENTS, match.start(), int(match[1]), match.span()))
    return min(found)[2:] if found else None


def _move_to_chapter_15(claim: Claim, problem: Problem, trimester: str, is_birth: bool) -> None:
    if group("obstetric")[problem.code]:
        if _PHASE.search(claim.title(problem.code)):
            claim.recode(problem, _in_phase(claim, problem.code, trimester, is_birth), "I.C.15.a.3")
        return
    for row in rows_for("pregnancy", "codes", problem.code)[:1]:
        code = claim.billable(row["obstetric"], f"{trimester} trimester pregnancy")
        if code is None:
            return
        code = _in_phase(claim, code, trimester, is_birth)
        if row["keeps"]:
            claim.put_after(problem, claim.derive(code, "I.C.15.a.1", problem), "I.C.15.a.1")
        else:
            claim.recode(problem, code, "I.C.15.a.1")


def _in_phase(claim: Claim, code: str, trimester: str, is_birth: bool) -> str:
    """The form of a code for the trimester, or for childbirth where it has one."""
    ontology = claim.ontology
    ancestors = [each for each in ontology[code].ancestors if "-" not in each and each[0] == code[0]]

    def subject(each: str) -> set[str]:
        title = re.sub(
            r"\b(?:in|complicating|during|the)\b|(?:\w+ )?trimester|childbirth|pregnancy|puerperium",
            "",
            claim.title(each).lower(),
        )
        return set(re.findall(r"\w+", title))

    for phase in ["childbirth"] * is_birth + [f"{trimester} trimester"] * bool(trimester):
        for ancestor in ancestors[:3]:
            for other in ontology._billable_codes(ontology._require(ancestor)[0]):
                if phase in claim.title(other) and subject(other) == subject(code):
                    return other
    return code


def _code_normal_pregnancy(claim: Claim, states: list[Problem], trimester: str, is_birth: bool) -> Problem | None:
    note = claim.note
    if is_birth:
        code, rule = "O82" if note.says("cesarean") else "O80", "I.C.15.n"
    else:
        code, rule = (
            "Z34.0" if note.hits("first_pregnancy") else "Z34.8" if note.hits("gravida") else "Z34.9",
            "I.C.15.b.1",
        )
    code = code if is_birth else _in_phase(claim, code + "0", trimester, False)
    others = [each for each in states if not each.code.startswith("Z3A")]
    if states:
        lead = claim.derive(code, rule, states[0])
    else:
        lead = claim.add_phrase(code, rule, note.hits("pregnant")[0], Standing.ASSESSED)
    if lead is not None:
        lead.leads = True
        for problem in others:
            claim.merge(problem, lead, rule)
    return lead

"""Pregnancy and childbirth (I.C.15), and the newborn's record (I.C.16.a)."""

import re
from typing import NamedTuple

from ..claim import Claim, Problem, Standing
from ..note import ASSESSMENTS, Note
from ..phrases import Hit
from ..result import Place
from ..tables import codes, group, rows_for

_WEEKS = re.compile(
    r"(?<![\d/.])(\d\d?)(?:(?P<days>[\s-]*(?:and\s+)?\d/7(?:ths?)?|\+\d|w\s?\dd)|[\s-]*(?:weeks?|wks?))(?!\w)"
    r"(?![\s-]+(?:ago|old|post|pp|s/p|status|out|after|of\s+(?!gest|preg)))",
    re.I,
)
_NOT_GESTATION = re.compile(r"\b(?:in|for|rtc|return|every|x|past|last|within|q|next|until|to|repeat)\s*$", re.I)
_PHASE = re.compile(r"\b(?:in|complicating|during|the)\b|(?:\w+ )?trimester|childbirth|pregnancy|puerperium")
_PAST = ("past_medical_history", "past_surgical_history", "family_history", "social_history", "review_of_systems")
_NEWBORN_DAYS, _YOUNGEST_MOTHER = 10, 10


class _Gestation(NamedTuple):
    weeks: int
    place: Place

    @property
    def trimester(self) -> str:
        return "first" if self.weeks < 14 else "second" if self.weeks < 28 else "third"

    @property
    def code(self) -> str:
        return "Z3A.01" if self.weeks < 8 else "Z3A.49" if self.weeks > 42 else f"Z3A.{self.weeks:02}"


def apply(claim: Claim) -> None:
    note = claim.note
    if (note.age or 0) * 365 < _NEWBORN_DAYS and (note.hits("newborn") or claim.find(codes("Z38.2"))):
        _code_birth_record(claim)
        return
    is_stated = bool(claim.find(group("obstetric")) or claim.find(group("pregnancy_state")))
    gestation = _gestation(note) if is_stated or _current(note, "pregnant") else None
    if note.age is not None and note.age < _YOUNGEST_MOTHER or not (is_stated or gestation and note.sex != "male"):
        return
    if claim.find(group("early_loss")):
        for problem in claim.find(group("pregnancy_state"), listed=True):
            claim.drop(problem, "The pregnancy has ended, or is not viable.", "I.C.21.c.11")
    else:
        _code_pregnancy(claim, gestation, _birth(note))


def _code_birth_record(claim: Claim) -> None:
    note, rule = claim.note, "I.C.16.a.2"
    code = "Z38.01" if note.says("cesarean") else "Z38.00"
    births: list[Problem | None] = [claim.recode(each, code, rule) for each in claim.find(codes("Z38.2"))]
    for birth in births or [claim.add_phrase(code, rule, note.hits("newborn")[0], Standing.STATED)]:
        if birth is not None:
            birth.leads = True


def _code_pregnancy(claim: Claim, gestation: _Gestation | None, birth: Hit | None) -> None:
    phases = ["childbirth"] * bool(birth) + ([f"{gestation.trimester} trimester"] if gestation else [])
    _add_previous_cesarean(claim)
    for problem in claim:
        if problem.standing < Standing.LISTED:
            _move_to_chapter_15(claim, problem, phases)
    states = claim.find(group("pregnancy_state"), listed=True)
    complications = [each for each in claim.find(group("obstetric")) if each not in states]
    lead = complications[0] if complications else _code_normal_pregnancy(claim, states, phases)
    if lead is None:
        return
    lead.leads = True
    lead.rules.append("I.C.15.a.1")
    for problem in states:
        if not problem.code.startswith("Z3A") or gestation and problem.code != gestation.code:
            claim.merge(problem, lead, "I.C.15.b.1")
    if gestation is not None:
        claim.derive(gestation.code, "I.C.21.c.11", lead, [gestation.place])
    elif not claim.find(codes("Z3A"), listed=True):
        claim.ask("How many weeks of gestation are complete?", [lead], "I.C.15.a.7")
    if birth is not None:
        claim.derive("Z37.2" if claim.note.says("twins") else "Z37.0", "I.C.15.b.5", lead, [birth[:2]])


def _current(note: Note, cue: str) -> list[Hit]:
    return [hit for hit in note.affirmed(cue) if note.section_of(hit) not in _PAST]


def _birth(note: Note) -> Hit | None:
    """A visit may speak of an earlier birth, so it counts there only in a note of the delivery itself."""
    is_of_delivery = note.kind != "visit" or bool(note.hits("delivery_note"))
    is_of_delivery = is_of_delivery or "history_of_present_illness" not in note.section_kinds and note.says("delivered")
    return next(iter(_current(note, "delivery")), None) if is_of_delivery else None


def _gestation(note: Note) -> _Gestation | None:
    """From the diagnoses, if they give it."""
    found = []
    for match in _WEEKS.finditer(note.text):
        start, weeks = match.start(), int(match[1])
        sentence, section = note.sentence_at(start), note.section_at(start)
        has_cue = any(note.hits_beside(cue, sentence) for cue in ("pregnant", "gravida", "first_pregnancy"))
        is_interval = _NOT_GESTATION.search(note.text, max(0, start - 10), start)
        if 4 <= weeks <= 44 and section not in _PAST and (has_cue or match["days"]) and not is_interval:
            found.append((section not in ASSESSMENTS, start, _Gestation(weeks, match.span())))
    return min(found)[2] if found else None


def _add_previous_cesarean(claim: Claim) -> None:
    note, rule = claim.note, "I.C.15.b.4"
    for hit in [hit for hit in note.affirmed("previous_cesarean") if note.is_telling(hit.start)][:1]:
        scar = claim.add_phrase("O34.211" if note.hits("low_transverse") else "O34.219", rule, hit, Standing.STATED)
        for problem in claim.find(codes("Z87.59 Z98.891 O34.21"), listed=True):
            claim.merge(problem, scar or problem, rule)


def _move_to_chapter_15(claim: Claim, problem: Problem, phases: list[str]) -> None:
    rule = "I.C.15.a.1"
    if group("obstetric")[problem.code]:
        claim.recode(problem, _in_phase(claim, problem.code, phases), "I.C.15.a.3")
    for row in rows_for("pregnancy", "codes", problem.code)[:1]:
        code = claim.billable(row["obstetric"], "pregnancy")
        if code and row["keeps"]:
            claim.put_after(problem, claim.derive(_in_phase(claim, code, phases), rule, problem), rule)
        elif code:
            claim.recode(problem, _in_phase(claim, code, phases), rule)


def _in_phase(claim: Claim, code: str, phases: list[str]) -> str:
    """The form of a code for childbirth or a trimester, where it has one."""

    def subject(each: str) -> set[str]:
        return set(re.findall(r"\w+", _PHASE.sub("", claim.title(each).lower())))

    ancestors = [each for each in claim.ontology[code].ancestors if "-" not in each and each[0] == code[0]]
    for phase in phases:
        for ancestor in ancestors[:3]:
            for other in claim.codes_below(ancestor):
                if phase in claim.title(other) and subject(other) == subject(code):
                    return other
    return code


def _code_normal_pregnancy(claim: Claim, states: list[Problem], phases: list[str]) -> Problem | None:
    note = claim.note
    if "childbirth" in phases:
        code, rule = "O82" if note.says("cesarean") else "O80", "I.C.15.n"
    else:
        code = "Z34.00" if note.hits("first_pregnancy") else "Z34.80" if note.hits("gravida") else "Z34.90"
        code, rule = _in_phase(claim, code, phases), "I.C.15.b.1"
    if states:
        return claim.derive(code, rule, states[0])
    return claim.add_phrase(code, rule, note.hits("pregnant")[0], Standing.ASSESSED)

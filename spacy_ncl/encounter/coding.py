"""Runs the rules over notes, in order, and writes out each one's codes."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from ..linking.linker import Linker
from . import instructions
from .chapters import drugs, infections, injuries, neoplasms, pain, pregnancy, status, strokes, substances, visits
from .claim import Claim, Linking, Problem, Standing
from .combinations import combine
from .confidence import REPORT_FROM, REVIEW_BELOW, confidence_of
from .details import gather_details
from .note import INPATIENT, Note
from .queries import ask_clinician
from .result import Encounter, LeftOut, Place, ReportedCode
from .selection import reason_left_out, select_problems
from .statements import find_statements
from .symptoms import drop_integral_symptoms
from .wording import link_statements

_RULES = [
    infections.apply,
    neoplasms.apply,
    substances.apply,
    strokes.apply,
    combine,
    injuries.apply,
    drugs.apply,
    drop_integral_symptoms,
    instructions.add_called_for,
    pain.apply,
    pregnancy.apply,
    visits.apply,
    status.apply,
    instructions.resolve_excludes1,
    instructions.sequence_by_notes,
]
_NOTICE = (
    "The diagnoses were found, gathered and selected. Combination codes, the chapter rules and the order of a claim "
    "were not applied, as they are written for ICD-10-CM."
)


def code_encounters(notes: Sequence[Note], linker: Linker) -> list[Claim]:
    claims = [Claim(note, linker.bundle, linker.allows) for note in notes]
    steps = [_steps(claim) for claim in claims]
    waiting = [(each, next(each)) for each in steps]
    while waiting:
        links = linker.link([mention for _, mentions in waiting for mention in mentions])
        asked, waiting = waiting, []
        for each, mentions in asked:
            with suppress(StopIteration):
                waiting.append((each, each.send(list(islice(links, len(mentions))))))
    return claims


def _steps(claim: Claim) -> Linking:
    statements = find_statements(claim.note)
    yield from link_statements(claim, statements)
    select_problems(claim, statements)
    if claim.is_icd10cm:
        status.add_listed(claim)
        visits.add_circumstances(claim)
    yield from gather_details(claim)
    for rule in _RULES if claim.is_icd10cm else [drop_integral_symptoms]:
        rule(claim)
    ask_clinician(claim)


def in_claim_order(claim: Claim) -> list[tuple[Problem, str]]:
    """The problems, each with its role."""
    followers: dict[Problem | None, list[Problem]] = {}
    for problem in sorted(claim, key=lambda each: _sort_key(claim, each)):
        before = problem.follows if problem.follows and claim.holds(problem.follows) else None
        followers.setdefault(before, []).append(problem)
    ordered: list[Problem] = []
    waiting = followers.get(None, [])[::-1]
    while waiting:
        ordered.append(waiting.pop())
        waiting += followers.get(ordered[-1], [])[::-1]
    return [
        (each, "primary" if at == 0 else "supplementary" if _is_supplementary(claim, each) else "secondary")
        for at, each in enumerate(ordered)
    ]


def _is_supplementary(claim: Claim, problem: Problem) -> bool:
    return problem.standing is Standing.LISTED or claim.is_in("supplementary", problem.code)


def _sort_key(claim: Claim, problem: Problem) -> tuple[object, ...]:
    code = problem.code
    never_first = claim.is_in("never_first", code)
    return not problem.leads or never_first, _is_supplementary(claim, problem), never_first, problem.position


def _outermost(places: list[Place]) -> tuple[Place, ...]:
    kept: list[Place] = []
    for start, end in sorted(places, key=lambda place: (place[0], -place[1])):
        if not kept or end > kept[-1][1]:
            kept.append((start, end))
    return tuple(kept)


def encounter_of(claim: Claim) -> Encounter:
    note, ontology = claim.note, claim.ontology
    confidences = {problem: confidence_of(claim, problem) for problem in claim}
    best = max(
        (each for each in claim if not _is_supplementary(claim, each)), key=confidences.__getitem__, default=None
    )
    for problem in claim:
        is_inferred = problem.standing > Standing.STATED or "later" in problem.marks
        if is_inferred and confidences[problem] < REPORT_FROM and problem is not best:
            claim.drop(problem, "The note gives too little support for reporting it.", "IV.J")
    if all(claim.is_in("never_first", each.code) for each in claim):
        for problem in claim:
            claim.drop(problem, "It cannot be reported without a condition to go with it.", "I.C.20.a.6")
    ordered = in_claim_order(claim)
    first_listed = ["II" if note.setting == INPATIENT else "IV.G"]
    codes = []
    for problem, role in ordered:
        confidence = confidences[problem]
        codes.append(
            ReportedCode(
                code=problem.code,
                description=claim.title(problem.code),
                role=role,
                confidence=confidence,
                needs_review=confidence < REVIEW_BELOW or "contradicted" in problem.marks,
                evidence=_outermost(problem.evidence),
                rules=tuple(dict.fromkeys(first_listed * (role == "primary") + problem.rules)),
            )
        )
    used = {span for problem, _ in ordered for span in problem.spans}
    left_out = [
        LeftOut(
            text=note.text[span.start : span.end],
            start=span.start,
            end=span.end,
            code=span.link.code,
            description=str(span.link.description),
            **dict(zip(("reason", "rule"), reason_left_out(claim, span), strict=True)),
        )
        for span in note.spans
        if span.link.code and span not in used
    ]
    return Encounter(
        system=ontology.system,
        release=ontology.release,
        setting=note.setting,
        kind=note.kind,
        notice=None if claim.is_icd10cm else _NOTICE,
        codes=tuple(codes),
        left_out=tuple(left_out),
        queries=tuple(claim.open_queries()),
    )

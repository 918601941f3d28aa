"""Makes the Encounter: the problems in the order of a claim, with reasons for all that is left out."""

from .claim import ONLY_CONFIRMED, Claim, Problem, Standing
from .confidence import REPORT_FROM, REVIEW_BELOW, confidence_of
from .note import INPATIENT, CodedSpan
from .result import ClinicianQuery, Encounter, LeftOut, Place, ReportedCode

_NOTICE = (
    "The diagnoses were found, gathered and selected. Combination codes, the chapter rules and the order of a claim "
    "were not applied, as they are written for ICD-10-CM."
)
# The most characters of a mention, such as its "on", that may come before a phrase.
_LEAD_IN = 20
_BY_ASSERTION = {
    "negated": ("The note denies it.", "IV.J"),
    "hypothetical": ("It is a risk or a precaution, and has not happened.", "IV.J"),
    "family": ("It is a relative's condition.", "I.C.21.c.4"),
    "uncertain": ("It is uncertain, and only an inpatient's diagnosis at discharge is coded so.", "IV.H"),
}
_BY_SECTION = {
    "allergies": ("It is an allergy or a reaction to one, and was not treated.", "IV.J"),
    "medications": ("It is only the reason for a drug.", "IV.J"),
    "review_of_systems": ("It is only in the review of systems.", "IV.J"),
    "preoperative_diagnosis": ("The postoperative diagnosis replaces it.", "IV.N"),
    "admission_diagnosis": ("The diagnoses at discharge replace it.", "II"),
    **dict.fromkeys(
        ["physical_exam", "vitals", "results", "findings", "procedure_description", "microscopic_description"],
        ("It is a finding that the clinician did not assess.", "III.B"),
    ),
}


def encounter_of(claim: Claim) -> Encounter:
    note = claim.note
    confidences = {problem: confidence_of(claim, problem) for problem in claim}
    _drop_unreportable(claim, confidences)
    ordered = _in_claim_order(claim)
    used = {span for problem in ordered for span in problem.spans}
    # A phrase such as "on insulin" gives its code without a mention, though one may lie there too.
    for start, end in (place for each in ordered if not each.spans for place in each.evidence):
        used.update(span for span in note.spans_in(start - _LEAD_IN, end) if span.end > start and span.is_affirmed)
    return Encounter(
        system=claim.ontology.system,
        release=claim.ontology.release,
        setting=note.setting,
        kind=note.kind,
        notice=None if claim.is_icd10cm else _NOTICE,
        codes=tuple(_reported(claim, each, confidences[each], is_first=each is ordered[0]) for each in ordered),
        left_out=tuple(_left_out(claim, span) for span in note.spans if span.link.code and span not in used),
        queries=_open_queries(claim),
    )


def _drop_unreportable(claim: Claim, confidences: dict[Problem, float]) -> None:
    """What the clinician stated stays, however doubtful its code. What was inferred must earn its place."""
    assessed = [each for each in claim if not _is_supplementary(claim, each)]
    best = max(assessed, key=confidences.__getitem__, default=None)
    for problem in claim:
        is_inferred = problem.standing > Standing.STATED or "later" in problem.marks
        # A complaint that stands for an uncertain diagnosis is all that is left of that problem.
        is_needed = problem is best or "IV.H" in problem.rules
        if is_inferred and confidences[problem] < REPORT_FROM and not is_needed:
            claim.drop(problem, "The note gives too little support for reporting it.", "IV.J")
    if all(claim.is_in("never_first", each.code) for each in claim):
        for problem in claim:
            claim.drop(problem, "It cannot be reported without a condition to go with it.", "I.C.20.a.6")


def _is_supplementary(claim: Claim, problem: Problem) -> bool:
    return problem.standing is Standing.LISTED or claim.is_in("supplementary", problem.code)


def _in_claim_order(claim: Claim) -> list[Problem]:
    def place(problem: Problem) -> tuple[object, ...]:
        never_first = claim.is_in("never_first", problem.code)
        return not problem.leads or never_first, _is_supplementary(claim, problem), never_first, problem.position

    # Backwards, as they come off a stack.
    followers: dict[Problem | None, list[Problem]] = {None: []}
    for problem in sorted(claim, key=place)[::-1]:
        before = problem.follows if problem.follows and claim.holds(problem.follows) else None
        followers.setdefault(before, []).append(problem)
    ordered, waiting = [], followers[None]
    while waiting:
        ordered.append(waiting.pop())
        waiting += followers.get(ordered[-1], [])
    first = next((each for each in ordered if not claim.is_in("never_first", each.code)), None)
    return sorted(ordered, key=lambda each: each is not first)


def _reported(claim: Claim, problem: Problem, confidence: float, *, is_first: bool) -> ReportedCode:
    first_listed = "II" if claim.note.setting == INPATIENT else "IV.G"
    return ReportedCode(
        code=problem.code,
        description=claim.title(problem.code),
        role="primary" if is_first else "supplementary" if _is_supplementary(claim, problem) else "secondary",
        confidence=confidence,
        needs_review=confidence < REVIEW_BELOW or not problem.marks.isdisjoint(["contradicted", "hedged"]),
        evidence=_outermost(problem.evidence),
        rules=tuple(dict.fromkeys([first_listed] * is_first + problem.rules)),
    )


def _outermost(places: list[Place]) -> tuple[Place, ...]:
    kept: list[Place] = []
    for start, end in sorted(places, key=lambda place: (place[0], -place[1])):
        if not kept or end > kept[-1][1]:
            kept.append((start, end))
    return tuple(kept)


def _left_out(claim: Claim, span: CodedSpan) -> LeftOut:
    reason, rule = claim.reasons.get(span) or _why_not_selected(claim, span)
    return LeftOut(
        text=claim.note.text[span.start : span.end],
        start=span.start,
        end=span.end,
        code=span.code,
        description=str(span.link.description),
        reason=reason,
        rule="III" if rule == "IV.J" and claim.note.setting == INPATIENT else rule,
    )


def _why_not_selected(claim: Claim, span: CodedSpan) -> tuple[str, str]:
    if not claim.may_code(span):
        if span.assertion == "uncertain" and claim.note.codes_uncertain and (row := claim.if_uncertain(span.code)):
            return ONLY_CONFIRMED, row["rule"]
        return _BY_ASSERTION[span.assertion]
    if span.section in _BY_SECTION:
        return _BY_SECTION[span.section]
    if span.assertion == "historical":
        return "It is in the past, and does not bear on this encounter.", "IV.J"
    if claim.is_in("symptom", span.code):
        return "It is a symptom that the clinician did not give as a problem of its own.", "I.B.4"
    return "It is mentioned, but not among the diagnoses that were assessed.", "IV.J"


def _open_queries(claim: Claim) -> tuple[ClinicianQuery, ...]:
    """Those about codes that are still reported."""
    queries = (
        ClinicianQuery(
            question=question,
            codes=tuple(each.code for each in problems),
            evidence=_outermost([*evidence, *(place for each in problems for place in each.evidence)]),
            rule=rule,
        )
        for question, problems, evidence, rule in claim.queries
        if all(map(claim.holds, problems))
    )
    return tuple(dict.fromkeys(queries))

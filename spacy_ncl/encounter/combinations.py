"""Conditions that take one code together (I.A.15 and I.B.9), and hypertension with its organs (I.C.9.a)."""

from .claim import Claim, Problem
from .tables import Row, codes, fill, group, rows_for, table


def combine(claim: Claim) -> None:
    _combine_hypertension(claim)
    starts = {id(row) for problem in claim for row in _rows_starting(problem.code)}
    for row in table("combinations"):
        if id(row) in starts:
            listed = row["presumed"] == "listed"
            for second in claim.find(codes(row["second"]), listed=listed):
                firsts = [each for each in claim.find(codes(row["first"]), listed=listed) if each is not second]
                if (
                    firsts
                    and claim.holds(second)
                    and not (row["presumed"] != "no" and has_other_cause(claim, second, firsts[0]))
                ):
                    starts |= {id(each) for each in _rows_starting(_combine_pair(claim, row, firsts[0], second))}
    _drop_uncomplicated_diabetes(claim)


def has_other_cause(claim: Claim, problem: Problem, presumed: Problem) -> bool:
    """True where the clinician says that the two are unrelated, or puts the problem down to something else."""
    note, (start, end) = claim.note, problem.statement
    if note.hits("unrelated", *problem.passage):
        return True
    causes = [
        hit
        for hit in note.hits("cause", start, end)
        if any(span.end <= hit.start for span in problem.spans if span.start >= start)
    ]
    if not causes:
        return False
    named = [span for span in note.spans_in(causes[0].start, end) if span.link.code and span.is_affirmed]
    # Kidney disease that is put down to diabetes is still presumed hypertensive too, and the reverse.
    kin = (group("diabetes"), group("hypertension"), codes(presumed.code[:3]))
    if any(each[str(span.link.code)] for span in named for each in kin):
        return False
    return bool(named or note.hits("drugs", causes[0].start, end))


def _rows_starting(code: str) -> list[Row]:
    return rows_for("combinations", "first", code)


def _combine_pair(claim: Claim, row: Row, first: Problem, second: Problem) -> str:
    code, rule, keeps = fill(row["code"], first.code, second.code), row["rule"], row["keeps"]
    if claim.billable(code) is None:
        return first.code
    second.marks |= {"kept"} if keeps == "second" else set()
    if keeps == "first":
        combined = claim.recode(second, code, rule)
        claim.put_after(combined, first, rule)
        return combined.code
    # A first condition that has a complication already keeps that code, and gains another.
    is_complicated = code[:3] == first.code[:3] and (
        group("diabetes")[code] and not first.code.endswith(".9") or first.code == "J44.1"
    )
    combined = (claim.derive(code, rule, first) if is_complicated else claim.recode(first, code, rule)) or first
    combined.standing = min(combined.standing, second.standing)
    combined.confidence = min(first.confidence, second.confidence)
    combined.marks = (combined.marks | {"combined"}) - {"derived"}
    if keeps == "both":
        combined.evidence += second.evidence
    elif keeps == "second":
        combined.evidence += second.evidence
        if is_complicated:
            combined.position = second.position
        claim.put_after(second, combined, rule)
    else:
        if is_complicated:
            combined.position = second.position
        claim.merge(second, combined, rule)
    return combined.code


def _drop_uncomplicated_diabetes(claim: Claim) -> None:
    diabetes = claim.find(group("diabetes"), listed=True)
    # Type 2 is the default where no type is given (I.C.4.a.2), so a type that is stated holds for every mention.
    typed = next((each for each in diabetes if each.code[:3] != "E11"), None)
    for problem in diabetes:
        if typed is not None and problem.code[:3] == "E11":
            if problem.link and "2" in problem.link.rewritten.split():
                claim.ask("The note gives two types of diabetes. Which is right?", [typed, problem], "I.A.19")
                typed.marks.add("contradicted")
                problem.marks.add("contradicted")
            else:
                claim.recode(problem, typed.code[:3] + problem.code[3:], "I.C.4.a.1")
    diabetes = claim.find(group("diabetes"), listed=True)
    for problem in diabetes:
        fuller = next((each for each in diabetes if each.code[:3] == problem.code[:3] and each is not problem), None)
        if problem.code.endswith(".9") and fuller is not None:
            claim.merge(problem, fuller, "I.C.4.a")


def _combine_hypertension(claim: Claim) -> None:
    hypertension = claim.find(group("hypertension"), listed=True)
    if not hypertension:
        return
    first = hypertension[0]
    heart, kidney = (
        [each for each in claim.find(group(name), listed=True) if not has_other_cause(claim, each, first)]
        for name in ("hypertensive_heart", "kidney_disease")
    )
    has_heart = bool(heart) or any(each.code[:3] in ("I11", "I13") for each in hypertension)
    has_kidney = bool(kidney) or any(each.code[:3] in ("I12", "I13") for each in hypertension)
    has_failure = any(group("heart_failure")[each.code] for each in heart)
    is_end_stage = any(group("end_stage_kidney")[each.code] for each in kidney)
    if has_heart and has_kidney:
        code, rule = (
            ("I13.2" if is_end_stage else "I13.0") if has_failure else ("I13.11" if is_end_stage else "I13.10"),
            "I.C.9.a.3",
        )
    elif has_kidney:
        code, rule = "I12.0" if is_end_stage else "I12.9", "I.C.9.a.2"
    elif has_heart:
        code, rule = "I11.0" if has_failure else "I11.9", "I.C.9.a.1"
    else:
        return
    if claim.billable(code) is None:
        return
    combined = claim.recode(first, code, rule)
    combined.rules.append(rule)
    combined.marks.add("combined")
    for other in hypertension:
        claim.merge(other, combined, rule)
    combined.standing = min(each.standing for each in (combined, *heart, *kidney))
    for organ in (*heart, *kidney):
        organ.standing = combined.standing
        combined.evidence += organ.evidence
        if group("within_hypertensive_heart")[organ.code]:
            claim.merge(organ, combined, rule)
        else:
            claim.put_after(organ, combined, rule)

"""Conditions that take one code together (I.A.15 and I.B.9), and hypertension with its organs (I.C.9.a)."""

from ..ontology.checks import hypertensive_code
from .claim import Claim, Problem
from .tables import Row, codes, fill, group, rows_for, table

_HYPERTENSIVE_RULES = {"I11": "I.C.9.a.1", "I12": "I.C.9.a.2", "I13": "I.C.9.a.3"}


def combine(claim: Claim) -> None:
    _combine_hypertension(claim)
    wanted = {row["first"] for problem in claim for row in rows_for("combinations", "first", problem.code)}
    for row in table("combinations") if wanted else ():
        listed = row["presumed"] == "listed"
        for second in claim.find(codes(row["second"]), listed=listed) if row["first"] in wanted else ():
            first = next((each for each in claim.find(codes(row["first"]), listed=listed) if each is not second), None)
            if (
                first
                and claim.holds(second)
                and (row["presumed"] == "no" or not _has_other_cause(claim, second, first))
            ):
                code = _combine_pair(claim, row, first, second)
                wanted |= {each["first"] for each in rows_for("combinations", "first", code)}
    _settle_diabetes(claim)


def _has_other_cause(claim: Claim, problem: Problem, presumed: Problem) -> bool:
    """True where the clinician says that the two are unrelated, or puts the problem down to something else."""
    note, (start, end) = claim.note, problem.statement
    if note.hits("unrelated", *problem.passage):
        return True
    causes = note.hits("cause", min((span.end for span in problem.spans if span.start >= start), default=end), end)
    if not causes:
        return False
    named = [span.code for span in note.coded_in(causes[0].start, end) if span.is_affirmed]
    # Kidney disease that is put down to diabetes is still presumed hypertensive too, and the reverse.
    kin = (group("diabetes"), group("hypertension"), codes(presumed.code[:3]))
    return not any(each[code] for code in named for each in kin) and bool(
        named or note.hits("drugs", causes[0].start, end)
    )


def _combine_pair(claim: Claim, row: Row, first: Problem, second: Problem) -> str:
    code, rule, keeps = fill(row["code"], first.code, second.code), row["rule"], row["keeps"]
    if claim.billable(code) is None:
        return first.code
    if keeps == "first":
        combined = claim.recode(second, code, rule)
        claim.put_after(combined, first, rule)
        return combined.code
    if group("complicated")[first.code]:
        combined = claim.derive(code, rule, first) or first
        combined.position = min(combined.position, second.position) if combined is first else second.position
    else:
        combined = claim.recode(first, code, rule)
    combined.standing = min(combined.standing, second.standing)
    combined.confidence = min(first.confidence, second.confidence)
    combined.marks = (combined.marks | {"combined"}) - {"derived"}
    if keeps == "neither":
        claim.merge(second, combined, rule)
        return combined.code
    combined.evidence += second.evidence
    if keeps == "second":
        second.marks.add("kept")
        second.standing = min(combined.standing, second.standing)
        claim.put_after(second, combined, rule)
    return combined.code


def _settle_diabetes(claim: Claim) -> None:
    """Type 2 is only the default (I.C.4.a.2), and "without complications" cannot stand beside one."""
    if not claim.find(codes("E08-E13"), listed=True):
        return
    typed = next((each for each in claim.find(group("diabetes"), listed=True) if each.code[:3] != "E11"), None)
    for problem in claim.find(codes("E11"), listed=True):
        if typed and problem.link and "2" in problem.link.rewritten.split():
            claim.ask_which("The note gives two types of diabetes. Which is right?", [typed, problem], "I.A.19")
        elif typed:
            claim.recode(problem, typed.code[:3] + problem.code[3:], "I.C.4.a.1")
    for problem in claim.find(codes("E08-E13 !E08-E13/9 !E08-E13/0 !E08-E13/1 !E08-E13/64"))[:1]:
        for hit in claim.note.hits("poor_control", *claim.near(problem))[:1]:
            claim.derive(problem.code[:3] + ".65", "I.C.4.a", problem, [hit[:2]])
    complicated = {each.code[:3]: each for each in claim.find(group("complicated"), listed=True)[::-1]}
    for problem in claim.find(codes("E08-E13/9"), listed=True):
        claim.merge(problem, complicated.get(problem.code[:3], problem), "I.C.4.a")


def _combine_hypertension(claim: Claim) -> None:
    hypertension = claim.find(group("hypertension"), listed=True)
    found = claim.find(group("hypertensive_organ"), listed=True) if hypertension else []
    organs = [each for each in found if not _has_other_cause(claim, each, hypertension[0])]
    code = hypertensive_code([each.code for each in (*hypertension, *organs)]) if organs else None
    if code is None or claim.billable(code) is None:
        return
    rule = _HYPERTENSIVE_RULES[code[:3]]
    combined = claim.recode(hypertension[0], code, rule)
    combined.rules.append(rule)
    combined.marks.add("combined")
    combined.standing = min(each.standing for each in (*hypertension, *organs))
    for other in hypertension:
        claim.merge(other, combined, rule)
    for organ in organs:
        organ.standing = combined.standing
        combined.evidence += organ.evidence
        if group("within_hypertensive_heart")[organ.code]:
            claim.merge(organ, combined, rule)
        else:
            claim.put_after(organ, combined, rule)

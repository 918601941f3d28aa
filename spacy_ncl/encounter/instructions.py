"""The code set's own notes: Excludes1, "code first" and "use additional code" (I.A.12, I.A.13 and I.B.7)."""

from functools import lru_cache

from ..ontology.references import CodeSet, Reference, references
from ..ontology.tree import Ontology
from .claim import Claim, Problem, Standing


@lru_cache(maxsize=16384)
def named_by(ontology: Ontology, code: str, kind: str) -> tuple[Reference, ...]:
    """The codes that a code's notes of one kind name. A range that holds the code itself is only a pointer."""
    found = (each for note in ontology.notes(code) if note.kind == kind for each in references(note.text))
    return tuple(each for each in found if not each.holds(code))


def is_called_for(claim: Claim, code: str, by: str) -> bool:
    return claim.is_icd10cm and any(each.holds(code) for each in named_by(claim.ontology, by, "use_additional_code"))


def add_companions(claim: Claim) -> None:
    """Adds the codes that cannot be left out, such as the stage of a hypertensive kidney disease."""
    for problem in claim:
        if problem.link is None or problem.link.code != problem.code:
            continue
        for code in problem.link.additional:
            is_other_side = code[:3] == problem.code[:3]
            if is_other_side or not any(each[:3] == code[:3] for each in claim.problems):
                claim.derive(code, "I.B.13" if is_other_side else "I.A.13", problem)


def resolve_excludes1(claim: Claim) -> None:
    """Of two codes that exclude each other the vaguer goes. Where neither is, the clinician is asked."""
    present, seen = CodeSet(claim.problems), set()
    for problem in claim:
        named = (
            code for each in named_by(claim.ontology, problem.code, "excludes1") for code in present.named_by(each)
        )
        for other in [claim.problems[code] for code in named if code in claim.problems]:
            if not claim.holds(problem) or not claim.holds(other) or frozenset((problem, other)) in seen:
                continue
            seen.add(frozenset((problem, other)))
            weaker, stronger = sorted((problem, other), key=lambda each: _weakness(claim, each), reverse=True)
            if _weakness(claim, weaker) > _weakness(claim, stronger):
                claim.drop(weaker, f"An Excludes1 note bars it beside {stronger.code}.", "I.A.12.a")
            else:
                both = " and ".join(claim.title(each.code).lower() for each in (problem, other))
                question = f"Are {both} unrelated? If they are not, only one is coded."
                claim.ask(question, [problem, other], "I.A.12.a")
                problem.marks.add("contradicted")


def _weakness(claim: Claim, problem: Problem) -> tuple[bool, ...]:
    code = problem.code
    return (
        problem.standing is Standing.LISTED,
        claim.is_in("symptom", code),
        claim.title(code).endswith(("unspecified", "classified")),
    )


def sequence_by_notes(claim: Claim) -> None:
    """An underlying condition goes before the code that says to code it first."""
    present = CodeSet(code for code, each in claim.problems.items() if each.standing < Standing.LISTED)
    for problem in claim:
        for reference in named_by(claim.ontology, problem.code, "code_first"):
            for first in (claim.problems[code] for code in present.named_by(reference)):
                is_linked = first.statement == problem.statement or is_called_for(claim, problem.code, first.code)
                if (
                    problem.follows is None
                    and first.follows is not problem
                    and (is_linked or "classified elsewhere" in claim.title(problem.code))
                ):
                    claim.put_after(problem, first, "I.A.13")

"""The code set's own notes: Excludes1, "code first" and "use additional code" (I.A.12, I.A.13 and I.B.7)."""

from collections.abc import Iterator
from functools import cache

from ..model.bundle import Bundle
from ..ontology.references import CodeSet, Reference, references
from .claim import Claim, Problem, Standing
from .tables import group
from .titles import details_of


class _Instructions:
    def __init__(self, bundle: Bundle) -> None:
        self._ontology = bundle.ontology
        self.named_by, self._named_at = cache(self._named_by), cache(self._read_notes)

    def _named_by(self, code: str, kind: str) -> tuple[Reference, ...]:
        """The codes that a code's notes of one kind name. A range that holds the code itself is only a pointer."""
        return tuple(each for each in self._named_at(self._ontology._require(code)[0], kind) if not each.holds(code))

    def _read_notes(self, row: int, kind: str) -> list[Reference]:
        """Those of a row and of the rows above it, which many codes share."""
        if row < 0:
            return []
        notes = self._ontology._notes.get(self._ontology._codes[row], ())
        own = [each for note_kind, text in notes if note_kind == kind for each in references(text)]
        return own + self._named_at(self._ontology._parents[row], kind)


def _named(claim: Claim, code: str, kind: str, among: CodeSet) -> Iterator[str]:
    named = claim.bundle.stage(_Instructions).named_by(code, kind)
    return (other for reference in named for other in among.named_by(reference))


def is_called_for(claim: Claim, code: str, by: str) -> bool:
    return claim.is_icd10cm and any(_named(claim, by, "use_additional_code", CodeSet([code])))


def add_companions(claim: Claim) -> None:
    """Adds the codes that cannot be left out, such as the stage of a hypertensive kidney disease."""
    categories = {code[:3] for code in claim.problems}
    for problem in claim:
        for code in problem.link.additional if problem.link and problem.link.code == problem.code else ():
            is_other_side = code[:3] == problem.code[:3]
            if is_other_side or code[:3] not in categories or problem.is_reviewed:
                claim.derive(code, "I.B.13" if is_other_side else "I.B.7" if problem.is_reviewed else "I.A.13", problem)


def add_called_for(claim: Claim) -> None:
    """Adds the symptoms and exposures that a reported code asks to have coded too, where the note states them."""
    spans = {
        span.link.code: span
        for span in reversed(claim.note.spans)
        if span.link.code and span.assertion == "present" and group("additional")[span.link.code]
    }
    if not spans:
        return
    stated = CodeSet(code for code in spans if code not in claim.problems)
    for problem in claim:
        for code in _named(claim, problem.code, "use_additional_code", stated):
            if problem.standing < Standing.LISTED and code not in claim.problems:
                added = claim.add_span(spans[code], Standing.ASSESSED, rule="I.B.7", marks=["kept"])
                claim.put_after(added, problem, "I.B.7")


def resolve_excludes1(claim: Claim) -> None:
    """Of two codes that exclude each other the vaguer goes. Where neither is, the clinician is asked."""
    if len(claim.problems) < 2:
        return
    present, problems, seen = CodeSet(claim.problems), dict(claim.problems), set()
    for problem in claim:
        for other in map(problems.__getitem__, _named(claim, problem.code, "excludes1", present)):
            if claim.holds(problem) and claim.holds(other) and frozenset((problem, other)) not in seen:
                seen.add(frozenset((problem, other)))
                _resolve_pair(claim, problem, other)


def _resolve_pair(claim: Claim, *pair: Problem) -> None:
    def weakness(problem: Problem, other: Problem) -> tuple[bool, ...]:
        title, other_title = claim.title(problem.code), claim.title(other.code)
        return (
            problem.standing is Standing.LISTED,
            _is_sent_on(claim, problem.code, other.code),
            claim.is_in("symptom", problem.code),
            details_of(title) < details_of(other_title),
            title.endswith(("unspecified", "classified")),
        )

    weaker, stronger = pair if weakness(*pair) > weakness(*pair[::-1]) else pair[::-1]
    if weakness(weaker, stronger) > weakness(stronger, weaker):
        stronger.position = min(stronger.position, weaker.position)
        claim.drop(weaker, f"An Excludes1 note bars it beside {stronger.code}.", "I.A.12.a")
    else:
        both = " and ".join(f'"{claim.title(each.code)}"' for each in pair)
        claim.ask_which(f"Are {both} unrelated? If they are not, only one is coded.", list(pair), "I.A.12.a")


def _is_sent_on(claim: Claim, code: str, other: str) -> bool:
    """True where a note says that this condition "with" another takes the other code."""
    notes = (note.text for note in claim.ontology.notes(code) if note.kind == "excludes1" and " with " in note.text)
    return any(each.holds(other) for text in notes for each in references(text))


def sequence_by_notes(claim: Claim) -> None:
    """An underlying condition goes before the code that says to code it first, where the two are linked."""
    if len(claim.problems) < 2:
        return
    present = CodeSet(each.code for each in claim if each.standing < Standing.LISTED)
    for problem in claim:
        is_manifestation = "classified elsewhere" in claim.title(problem.code)
        for first in map(claim.problems.__getitem__, _named(claim, problem.code, "code_first", present)):
            if (
                is_manifestation
                or first.statement == problem.statement
                or is_called_for(claim, problem.code, first.code)
            ):
                claim.put_after(problem, first, "I.A.13")

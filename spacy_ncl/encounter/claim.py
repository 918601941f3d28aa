"""The list of problems that the rules work on, with the reasons for all that they leave out."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from ..link import Link
from ..mention import Mention
from ..model.bundle import Bundle
from ..ontology.codes import Kind, kind_of
from ..ontology.families import best_title
from .note import CodedSpan, Note
from .phrases import WORD, Hit
from .result import ClinicianQuery, Place
from .tables import Codes, group
from .titles import Titles

# A step that has wordings linked: it yields them, and is sent their links. So many notes share one batch.
Linking = Generator[list[Mention], list[Link], None]


# Beyond the rank of any statement.
AFTER_STATEMENTS = 20
_NEAR = 120


class Standing(IntEnum):
    """How plainly the clinician gives a problem as one of this encounter, from the plainest."""

    STATED = 0  # An item of the diagnoses.
    ASSESSED = 1  # In the prose of the assessment.
    REASON = 2  # The reason for the visit, where no diagnosis accounts for it.
    NARRATED = 3  # In a note that has no assessment.
    LISTED = 4  # History, status and lasting conditions.


@dataclass(eq=False)
class Problem:
    code: str
    standing: Standing
    # Sorts problems into the order in which the clinician gave them.
    position: tuple[int, int]
    # The confidence that its words mean its code.
    confidence: float
    spans: list[CodedSpan] = field(default_factory=list)
    evidence: list[Place] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    words: str = ""
    link: Link | None = None
    # Its statement, and all that is said under it.
    statement: Place = (0, 0)
    passage: Place = (0, 0)
    # Signs for the confidence, such as "gathered" for a detail that came from another sentence.
    marks: set[str] = field(default_factory=set)
    # The problem that it must come straight after.
    follows: "Problem | None" = None
    leads: bool = False

    @property
    def is_reviewed(self) -> bool:
        return any(span.is_reviewed for span in self.spans[:1])


class Claim:
    def __init__(self, note: Note, bundle: Bundle, allows: Callable[[str], bool]) -> None:
        self.note, self.bundle, self._allows = note, bundle, allows
        self.ontology = ontology = bundle.ontology
        self.titles = bundle.stage(Titles)
        self.is_icd10cm = ontology.system == "icd10cm" and not ontology._is_custom
        self.problems: dict[str, Problem] = {}
        self.reasons: dict[CodedSpan, tuple[str, str]] = {}
        # The rank of each kind of section that gives diagnoses, from the one that is read first.
        self.ranks: dict[str | None, int] = {}
        # Stated diagnoses in which no mention was found.
        self.unlinked: list[Place] = []
        self.queries: list[tuple[str, list[Problem], list[Place], str]] = []

    def __iter__(self) -> Iterator[Problem]:
        return iter(list(self.problems.values()))

    def is_in(self, name: str, code: str) -> bool:
        """Whether a group holds a code. The groups are of ICD-10-CM, and other code sets know only their kinds."""
        if self.is_icd10cm:
            return group(name)[code]
        kind = kind_of(code, self.ontology.system)
        return (
            kind is Kind.SYMPTOM
            if name == "symptom"
            else name == "supplementary" and kind.name.endswith(("HISTORY", "STATUS"))
        )

    def find(self, wanted: Codes, *, listed: bool = False) -> list[Problem]:
        """Those that were assessed, and with `listed` the others too, in the clinician's order."""
        found = [each for code, each in self.problems.items() if wanted[code]]
        return sorted(
            (each for each in found if listed or each.standing < Standing.LISTED), key=lambda each: each.position
        )

    def position_of(self, offset: int, standing: Standing) -> tuple[int, int]:
        rank = self.ranks.get(self.note.section_at(offset)) if standing <= Standing.ASSESSED else None
        return AFTER_STATEMENTS + standing if rank is None else rank, offset

    def holds(self, problem: Problem) -> bool:
        return self.problems.get(problem.code) is problem

    def title(self, code: str) -> str:
        return self.ontology[code].description

    def near(self, problem: Problem) -> Place:
        """The part of its statement that is about a problem, in a list that may name many."""
        start, end = problem.statement
        own = next((span for span in problem.spans if start <= span.start < end), None)
        if own is None:
            return start, min(end, start + _NEAR)
        before, after = (
            self.note.spans_in(max(start, own.start - _NEAR), own.start),
            self.note.spans_in(own.end, min(end, own.end + _NEAR)),
        )
        return own.start if before else max(start, own.start - _NEAR), after[0].start if after else min(
            end, own.end + _NEAR
        )

    def stems_in(self, start: int, end: int, without: Sequence[CodedSpan] = ()) -> frozenset[str]:
        """What the words of a stretch support, apart from those of some mentions and those after "no" or "likely"."""
        note = self.note
        cues = ("denial",) if note.codes_uncertain else ("denial", "hedge")
        end = min([end, *(hit.start for cue in cues for hit in note.hits(cue, start, end)[:1])])
        words = WORD.finditer(note.text, start, end)
        kept = (word for word in words if not any(span.start <= word.start() < span.end for span in without))
        return frozenset().union(*(self.titles.meanings(word[0].lower()) for word in kept))

    def billable(self, code: str, stated: str = "") -> str | None:
        """The code itself, or the one below it whose title best fits `stated`.

        None if the release has neither, or the linker's code filter rules it out.
        """
        if code not in self.ontology:
            return None
        if not self.ontology[code].billable:
            # The residual "unspecified" code comes last, so it should win ties.
            below = self.ontology._billable_codes(self.ontology._require(code)[0])[::-1]
            code = below[best_title(list(map(self.title, below)), frozenset(WORD.findall(stated.lower())))]
        return code if self._allows(code) else None

    def add(self, problem: Problem) -> Problem:
        """A code is reported once (I.B.12), so a second problem with it joins the first."""
        known = self.problems.setdefault(problem.code, problem)
        if known is not problem:
            self._absorb(known, problem)
        return known

    def derive(
        self, code: str, rule: str, source: Problem, evidence: Iterable[Place] = (), stated: str = ""
    ) -> Problem | None:
        """Adds a code that a rule calls for because of another."""
        billable = self.billable(code, stated)
        if billable is None:
            return None
        places = list(evidence) or list(source.evidence)
        problem = Problem(billable, source.standing, source.position, source.confidence, [], places, [rule])
        problem.statement, problem.passage, problem.marks = source.statement, source.passage, {"derived"}
        return self.add(problem)

    def add_phrase(self, code: str, rule: str, hit: Hit, standing: Standing = Standing.LISTED) -> Problem | None:
        """Adds a code that a phrase of a table stands for."""
        billable = self.billable(code)
        if billable is None:
            return None
        problem = Problem(
            billable, standing, self.position_of(hit.start, standing), 1.0, [], [hit[:2]], [rule], marks={"phrase"}
        )
        problem.statement = problem.passage = self.note.sentence_place(hit.sentence)
        return self.add(problem)

    def recode(self, problem: Problem, code: str, rule: str, stated: str = "") -> Problem:
        billable = self.billable(code, stated)
        if billable is None or billable == problem.code or not self.holds(problem):
            return problem
        del self.problems[problem.code]
        problem.code = billable
        problem.rules.append(rule)
        return self.add(problem)

    def merge(self, problem: Problem, into: Problem, rule: str) -> None:
        """The mentions of `problem` become evidence for a code that says it too."""
        if problem is not into and self.holds(problem):
            del self.problems[problem.code]
            self._absorb(into, problem)
            into.rules.append(rule)

    def drop(self, problem: Problem, reason: str, rule: str) -> None:
        if self.holds(problem):
            del self.problems[problem.code]
            self.reasons |= dict.fromkeys(problem.spans, (reason, rule))

    def put_after(self, problem: Problem | None, first: Problem | None, rule: str) -> None:
        """`first` takes the earlier place of the two, and `problem` follows it."""
        if problem is None or first is None or problem.follows is not None:
            return
        before: Problem | None = first
        while before is not None:
            if before is problem:
                return
            before.position = min(before.position, problem.position)
            before = before.follows
        problem.follows = first
        problem.rules.append(rule)

    def fits_patient(self, code: str) -> bool:
        return self.bundle.coder.patients.fits(
            self.ontology._require(code)[0], Mention("", self.note.age, self.note.sex)
        )

    def ask(self, question: str, problems: list[Problem], rule: str, evidence: Iterable[Place] = ()) -> None:
        self.queries.append((question, problems, list(evidence), rule))

    def open_queries(self) -> list[ClinicianQuery]:
        """Those about codes that are still reported."""
        queries = (
            ClinicianQuery(
                question=question,
                codes=tuple(each.code for each in problems),
                evidence=tuple(sorted({*evidence, *(place for each in problems for place in each.evidence)})),
                rule=rule,
            )
            for question, problems, evidence, rule in self.queries
            if all(map(self.holds, problems))
        )
        return list(dict.fromkeys(queries))

    def _absorb(self, kept: Problem, other: Problem) -> None:
        kept.spans += other.spans
        kept.evidence += other.evidence
        kept.rules += other.rules
        if other.standing < kept.standing:
            kept.statement, kept.passage, kept.marks = other.statement, other.passage, kept.marks | other.marks
        if other.code == kept.code:
            kept.confidence = max(kept.confidence, other.confidence)
        kept.standing, kept.position = min(kept.standing, other.standing), min(kept.position, other.position)
        kept.leads |= other.leads

"""The list of problems that the rules work on, with the reasons for all that they leave out."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from operator import attrgetter

from ..link import Link
from ..mention import Mention
from ..model.bundle import Bundle
from ..ontology.codes import Kind, kind_of
from ..ontology.families import best_title
from .note import INPATIENT, CodedSpan, Note
from .phrases import WORD, Hit
from .result import Place
from .statements import Statement
from .tables import Codes, Row, group, rows_for
from .titles import Titles

# A step that has wordings linked: it yields them, and is sent their links. So many notes share one batch.
Linking = Generator[list[Mention], list[Link], None]


# Beyond the rank of any statement.
AFTER_STATEMENTS = 20
# From this confidence a link counts as evidence.
ANSWERED = 0.5
# How many characters from a mention the words about it may lie.
_NEAR = 120
ONLY_CONFIRMED = "It is uncertain, and this condition is coded only once it is confirmed."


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
    # Its statement, and all that is said under that.
    statement: Place
    passage: Place = (0, 0)
    evidence: list[Place] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    # Signs for the confidence, such as "gathered" for a detail that came from another sentence.
    marks: set[str] = field(default_factory=set)
    spans: list[CodedSpan] = field(default_factory=list)
    # The wording that its code came from, if it came from one.
    words: str = ""
    link: Link | None = None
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

    def may_code(self, span: CodedSpan) -> bool:
        if span.assertion != "uncertain":
            return span.is_affirmed
        row = self.if_uncertain(span.code)
        if row is None:
            return self.note.codes_uncertain
        return bool(row["instead"]) and (self.note.codes_uncertain or row["setting"] == "any")

    def if_uncertain(self, code: str) -> Row | None:
        """The exception to the rules for uncertain diagnoses that a code falls under, if any."""
        return next(iter(rows_for("uncertain", "codes", code)), None) if self.is_icd10cm else None

    def find(self, wanted: Codes, *, listed: bool = False) -> list[Problem]:
        """Those that were assessed, and with `listed` the others too, in the clinician's order."""
        if not any(map(wanted.__getitem__, self.problems)):
            return []
        found = [
            each for code, each in self.problems.items() if wanted[code] and (listed or each.standing < Standing.LISTED)
        ]
        return sorted(found, key=attrgetter("position"))

    def position_of(self, offset: int, standing: Standing) -> tuple[int, int]:
        rank = self.ranks.get(self.note.section_at(offset)) if standing <= Standing.ASSESSED else None
        return AFTER_STATEMENTS + standing if rank is None else rank, offset

    def holds(self, problem: Problem) -> bool:
        return self.problems.get(problem.code) is problem

    def title(self, code: str) -> str:
        return self.titles.title(code)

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
        for cue in ("denial",) if note.codes_uncertain else ("denial", "hedge"):
            if hits := note.hits(cue, start, end):
                end = hits[0].start
        return frozenset().union(*map(self.titles.meanings, note.words_in(start, end, without)))

    def codes_below(self, code: str) -> list[str]:
        return self.ontology._billable_codes(self.ontology._require(code)[0])

    def billable(self, code: str, stated: str = "") -> str | None:
        """The code itself, or the one below it whose title best fits `stated`.

        None if the release has neither, or the linker's code filter rules it out.
        """
        if code not in self.ontology:
            return None
        if not self.ontology[code].billable:
            # The residual "unspecified" code comes last, so it should win ties.
            below = self.codes_below(code)[::-1]
            code = below[best_title(list(map(self.title, below)), frozenset(WORD.findall(stated.lower())))]
        return code if self._allows(code) else None

    def add(self, problem: Problem) -> Problem:
        """A code is reported once (I.B.12), so a second problem with it joins the first."""
        known = self.problems.setdefault(problem.code, problem)
        if known is not problem:
            self._absorb(known, problem)
        return known

    def add_span(
        self,
        span: CodedSpan,
        standing: Standing,
        statement: Statement | None = None,
        *,
        rule: str | None = None,
        marks: Iterable[str] = (),
    ) -> Problem:
        """Adds the problem of a mention."""
        start, end = statement[:2] if statement else self.note.sentence_place(span.sentence)
        # In an endless sentence a problem's statement is what lies near it, or time would be quadratic.
        place = (
            (start, end) if end - start <= 4 * _NEAR else (max(start, span.start - _NEAR), min(end, span.end + _NEAR))
        )
        rule = rule or ("III" if self.note.setting == INPATIENT else "IV.J")
        problem = Problem(span.code, standing, self.position_of(span.start, standing), span.link.confidence, place)
        problem.spans, problem.evidence = [span], [(span.start, span.end)]
        problem.rules = (
            [rule, "II.H", "III.C"] if span.assertion == "uncertain" and self.note.codes_uncertain else [rule]
        )
        problem.words, problem.link, problem.marks = span.words, span.link, set(marks)
        problem.passage = statement.passage if statement and place == (start, end) else place
        return self.add(problem)

    def add_phrase(self, code: str, rule: str, hit: Hit, standing: Standing = Standing.LISTED) -> Problem | None:
        """Adds a code that a phrase of a table stands for."""
        billable, place = self.billable(code), self.note.sentence_place(hit.sentence)
        if billable is None:
            return None
        position = self.position_of(hit.start, standing)
        return self.add(Problem(billable, standing, position, 1.0, place, place, [hit[:2]], [rule], {"phrase"}))

    def derive(self, code: str, rule: str, source: Problem, evidence: Iterable[Place] = ()) -> Problem | None:
        """Adds a code that a rule calls for because of another."""
        billable = self.billable(code)
        if billable is None:
            return None
        own = Problem(billable, source.standing, source.position, source.confidence, source.statement, source.passage)
        own.evidence, own.rules, own.marks = list(evidence) or list(source.evidence), [rule], {"derived"}
        return self.add(own)

    def recode(self, problem: Problem, code: str, rule: str) -> Problem:
        billable = self.billable(code)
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
        if self.note.age is None and self.note.sex is None:
            return True
        patient = Mention("", self.note.age, self.note.sex)
        return self.bundle.coder.patients.fits(self.ontology._require(code)[0], patient)

    def ask(self, question: str, problems: list[Problem], rule: str, evidence: Iterable[Place] = ()) -> None:
        self.queries.append((question, problems, list(evidence), rule))

    def ask_which(self, question: str, problems: list[Problem], rule: str, evidence: Iterable[Place] = ()) -> None:
        """Asks about a contradiction, which its codes then need review for."""
        self.ask(question, problems, rule, evidence)
        for problem in problems:
            problem.marks.add("contradicted")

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

"""A note as the coding rules see it: its kind and setting, its patient, its mentions and its telling phrases."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter

from ..context.assertion import assess
from ..context.reading import Reading, Section
from ..context.sections import DIAGNOSES
from ..link import Link
from ..mention import OLDEST
from .phrases import Hit, Words, find_phrases
from .result import Place
from .titles import stem_of

SETTINGS = OUTPATIENT, INPATIENT = "outpatient", "inpatient"
AFFIRMED = ("present", "historical")
ASSESSMENTS = DIAGNOSES | {"assessment", "impression"}
REASONS = frozenset(["chief_complaint", "indication", "procedure", "preoperative_diagnosis", "admission_diagnosis"])
_NO_DETAILS = frozenset(
    ["family_history", "differential_diagnosis", "instructions", "past_surgical_history"]
    + ["allergies", "medications", "review_of_systems", "plan"]
)
# These bound the search around a word, so that time stays linear in a long note.
_MOST_USES, _WINDOW = 16, 7
_OF_A_VISIT = frozenset(["chief_complaint", "review_of_systems", "past_medical_history", "assessment"])
_AGE = re.compile(
    r"(\d(?<![\d.]\d)\d{0,2})[\s-]*(?:(month|mo|week|wk|day)s?[\s-]+old|(?:years?|yrs?)[\s-]+old|y[/.]?o\b)", re.I
)
_IN_YEARS = {"": 1, "m": 12, "w": 52, "d": 365}
# The title and the first sentence or two.
_TITLE, _OPENING = 90, 200
_IN_TITLES = frozenset(["discharge_summary", "emergency", "imaging", "inpatient", "pathology"])


@dataclass(eq=False, slots=True)
class CodedSpan:
    """A mention in its place. `words` are those that were linked, without any "history of"."""

    start: int
    end: int
    words: str
    link: Link
    section: str | None = None
    sentence: int = 0
    # From the link. The code is empty where the linker abstained.
    code: str = field(init=False)
    assertion: str = field(init=False)
    is_affirmed: bool = field(init=False)

    def __post_init__(self) -> None:
        self.code, self.assertion = self.link.code or "", self.link.assertion or "present"
        self.is_affirmed = self.assertion in AFFIRMED

    @property
    def is_reviewed(self) -> bool:
        """A reviewer's answer and a typed code are certain, and no detail from elsewhere overrules them."""
        return self.link.confidence == 1


class Note:
    def __init__(
        self,
        reading: Reading,
        spans: Sequence[CodedSpan],
        setting: str | None,
        age: float | None = None,
        sex: str | None = None,
    ) -> None:
        """What is None is guessed from the text."""
        self.reading, self.text, self.sentences = reading, reading.text, reading.sentences
        self.spans = sorted(spans, key=attrgetter("start"))
        self._span_starts = [span.start for span in self.spans]
        self._sentence_starts = [sentence.start for sentence in self.sentences]
        for span in self.spans:
            span.section, span.sentence = self.section_at(span.start), self.sentence_at(span.start)
        self._words = Words.of(self.text)
        self._ranges = [self._range(each.start, each.end) for each in self.sentences]
        self._hits = find_phrases(self._words, self._ranges)
        # A title may be a heading, and so no sentence.
        self._title = find_phrases(self._words, [self._range(0, _TITLE)], _IN_TITLES)
        self.age, self.sex = self._stated_age() if age is None else age, sex or self._stated_sex()
        self._affirmed: dict[tuple[str, int], set[Place]] = {}
        self._uses_of: dict[str, list[int]] = {}
        self.section_kinds = {section.kind for section in reading.sections}
        self.kind = self._guess_kind()
        self.is_report = self.kind in ("operative", "imaging", "pathology")
        self.setting = setting or self._guess_setting()
        # II.H and III.C speak of the diagnoses at discharge. A user who names the setting is taken to mean those.
        self.codes_uncertain = self.setting == INPATIENT and (self.kind == "discharge" or setting is not None)

    def section_at(self, offset: int) -> str | None:
        section = self.reading.section_at(offset)
        return section.kind if section else None

    def sentence_at(self, offset: int) -> int:
        return max(bisect_right(self._sentence_starts, offset) - 1, 0)

    def sentence_place(self, number: int) -> Place:
        return self.sentences[number][:2] if self.sentences else (0, 0)

    def spans_in(self, start: int, end: int) -> list[CodedSpan]:
        return self.spans[bisect_left(self._span_starts, start) : bisect_left(self._span_starts, end)]

    def coded_in(self, start: int, end: int) -> list[CodedSpan]:
        return [span for span in self.spans_in(start, end) if span.link.code]

    def section_of(self, hit: Hit) -> str | None:
        return self.sentences[hit.sentence].section

    def hits(self, topic: str, start: int = 0, end: int | None = None) -> list[Hit]:
        """Those of a table or a cue that start between two offsets."""
        hits = self._hits.get(topic)
        if end is None or not hits:
            return hits or []
        return hits[bisect_left(hits, (start,)) : bisect_left(hits, (end,))]

    def hits_beside(self, topic: str, sentence: int) -> list[Hit]:
        return self.hits(topic, *self.sentence_place(sentence))

    def affirmed(self, topic: str, start: int = 0, end: int | None = None) -> Iterator[Hit]:
        return filter(self.is_affirmed, self.hits(topic, start, end))

    def says(self, topic: str, start: int = 0, end: int | None = None) -> bool:
        return any(self.affirmed(topic, start, end))

    def is_affirmed(self, hit: Hit) -> bool:
        """True for what is said of the patient, and neither denied nor doubted."""
        key = hit.topic, hit.sentence
        if key not in self._affirmed:
            places = [each[:2] for each in self.hits_beside(*key)]
            assessed = zip(places, assess(self.reading, places), strict=True)
            self._affirmed[key] = {place for place, each in assessed if each.assertion in AFFIRMED}
        return hit[:2] in self._affirmed[key] and self.section_of(hit) != "instructions"

    def put_span(self, span: CodedSpan, instead_of: Sequence[CodedSpan]) -> None:
        for each in instead_of:
            at = self.spans.index(each, bisect_left(self._span_starts, each.start))
            del self.spans[at], self._span_starts[at]
        span.section, span.sentence = self.section_at(span.start), self.sentence_at(span.start)
        at = bisect_left(self._span_starts, span.start)
        self.spans.insert(at, span)
        self._span_starts.insert(at, span.start)

    def words_in(self, start: int, end: int, without: Sequence[CodedSpan] = ()) -> list[str]:
        """The words that start between two offsets and in none of some mentions, in lower case."""
        first, last = self._range(start, end)
        if not without:
            return self._words.lower[first:last]
        taken = {at for span in without for at in range(*self._range(span.start, span.end))}
        return [self._words.lower[at] for at in range(first, last) if at not in taken]

    def around(self, heads: Set[str]) -> list[Place]:
        """The few words around each word that has one of some stems, unless a denial or a doubt leads up to it."""
        words, places = self._words, []
        for at in sorted({each for stem in heads for each in self._uses(stem)}):
            number = self.sentence_at(words.starts[at])
            first, last = self._ranges[number]
            if not first <= at < last or self.sentences[number].section in _NO_DETAILS:
                continue
            start, end = words.starts[max(at - _WINDOW, first)], words.ends[min(at + _WINDOW, last - 1)]
            span = self.spans_in(start, words.ends[at])[-1:]
            is_denied = span and span[0].end > words.starts[at] and not span[0].is_affirmed
            if not is_denied and not any(self.hits(cue, start, words.starts[at]) for cue in ("denial", "hedge")):
                places.append((start, end))
        return places

    def _uses(self, stem: str) -> list[int]:
        if stem not in self._uses_of:
            lower, order = self._words.lower, self._by_spelling
            first, last = (bisect_left(order, each, key=lower.__getitem__) for each in (stem, stem + "\U0010ffff"))
            self._uses_of[stem] = sorted([at for at in order[first:last] if stem_of(lower[at]) == stem])[:_MOST_USES]
        return self._uses_of[stem]

    @cached_property
    def _by_spelling(self) -> list[int]:
        return sorted(range(len(self._words.lower)), key=self._words.lower.__getitem__)

    def _range(self, start: int, end: int) -> tuple[int, int]:
        return bisect_left(self._words.starts, start), bisect_left(self._words.starts, end)

    @cached_property
    def titles(self) -> list[Section]:
        """The sections that name an operation or a test."""
        sections = self.reading.sections
        named = [each for each in sections[1:] if each.kind in ("procedure", "preoperative_diagnosis")]
        return sections[:1] + named[:_MOST_USES]

    def is_reason(self, offset: int) -> bool:
        """True where a note says why the patient came."""
        section = self.section_at(offset)
        return (
            section in REASONS
            or offset < (_OPENING if section is None else _TITLE // 2)
            or self.sentence_at(offset) == self._lead
        )

    def is_telling(self, offset: int) -> bool:
        """True in the reason for the visit, and in the diagnoses."""
        return self.section_at(offset) in ASSESSMENTS or self.is_reason(offset)

    @cached_property
    def _lead(self) -> int:
        """The first sentence of the history."""
        return next((at for at, each in enumerate(self.sentences) if each.section == "history_of_present_illness"), -1)

    def _stated_age(self) -> float | None:
        for match in _AGE.finditer(self.text):
            if self.section_at(match.start()) not in ("family_history", "social_history", "family_and_social_history"):
                age = int(match[1]) / _IN_YEARS[(match[2] or "").lower()[:1]]
                return age if age <= OLDEST else None
        return None

    def _stated_sex(self) -> str | None:
        male, female = len(self.hits("male")), len(self.hits("female"))
        return "male" if male > 2 * female else "female" if female > 2 * male else None

    @cached_property
    def is_emergency(self) -> bool:
        headings = Words.of(" ".join(each.heading for each in self.reading.sections if each.kind == "hospital_course"))
        of_course = find_phrases(headings, [(0, len(headings.lower))])
        return any(hits.get("emergency") for hits in (self._hits, self._title, of_course))

    def _guess_kind(self) -> str:
        kinds, title = self.section_kinds, self._title
        has_stay = "hospital_course" in kinds and kinds & {"admission_diagnosis", "final_diagnosis"}
        if title["discharge_summary"] and not title["emergency"] or has_stay and not self.is_emergency:
            return "discharge"
        if kinds & {"discharge_diagnosis", "principal_diagnosis"} or self.hits("discharge_summary"):
            is_sent_home = self.is_emergency and "admission_diagnosis" not in kinds and not self.hits("stay")
            return "visit" if is_sent_home else "discharge"
        if kinds & {"preoperative_diagnosis", "postoperative_diagnosis"}:
            return "operative"
        if kinds & {"gross_description", "microscopic_description"} or title["pathology"]:
            return "pathology"
        if kinds & _OF_A_VISIT:
            return "visit"
        if "impression" in kinds and (title["imaging"] or kinds & {"technique", "comparison"}):
            return "imaging"
        is_procedure = "procedure" in kinds and "history_of_present_illness" not in kinds
        return "operative" if is_procedure or "procedure_description" in kinds else "visit"

    def _guess_setting(self) -> str:
        is_admitted = not self.is_emergency and (self.hits("inpatient") or self._title["inpatient"])
        return INPATIENT if self.kind == "discharge" or self.kind == "visit" and is_admitted else OUTPATIENT

"""Where a note states its diagnoses, which depends on its kind."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..context.reading import Item, Section
from ..context.sections import DIAGNOSES
from .note import CodedSpan, Note
from .phrases import WORD
from .result import Place

# For each kind of note, the first group of sections that it has is read, in the order given.
_SECTIONS: dict[str, list[tuple[str, ...]]] = {
    "operative": [
        ("postoperative_diagnosis", "final_diagnosis", "diagnosis", "impression", "assessment"),
        ("preoperative_diagnosis",),
    ],
    "discharge": [
        ("principal_diagnosis", "discharge_diagnosis", "final_diagnosis", "diagnosis", "secondary_diagnosis"),
        ("assessment", "impression"),
        ("admission_diagnosis", "hospital_course"),
    ],
    "pathology": [("final_diagnosis", "diagnosis", "impression")],
    "imaging": [("impression", "diagnosis", "final_diagnosis")],
    "visit": [
        (
            *("principal_diagnosis", "final_diagnosis", "discharge_diagnosis", "assessment", "impression"),
            *("diagnosis", "secondary_diagnosis", "admission_diagnosis"),
        ),
        ("medical_decision_making", "hospital_course"),
        ("problem_list",),
    ],
}
# The section that "Same" or "As above" points back to.
_EARLIER: dict[str | None, str] = {
    "postoperative_diagnosis": "preoperative_diagnosis",
    "discharge_diagnosis": "admission_diagnosis",
    "final_diagnosis": "admission_diagnosis",
}
_LONGEST_NAME, _PER_MENTION, _SHORT_LIST = 22, 5, 8
_OPENERS = ("addressed", "speaker")
_PART = re.compile(r";\s+([^;]+)")
_INTRODUCTION = re.compile(r"(?:an? +)?\d{1,3}[ -]*(?:years?|months?|y[/.]?o|[MF])\b", re.I)
# What follows these is said about a problem, and is no part of its name.
_COMMENT = re.compile(r"\s[-–—]+\s|--|:|;\s")


class Statement(NamedTuple):
    """A sentence that gives diagnoses. A terse one is a list's item, such as "Hypertension, controlled"."""

    start: int
    end: int
    # All that is said under it.
    passage: Place
    is_terse: bool
    # Whether it has a number or a bullet, or stands where only diagnoses do.
    is_item: bool
    rank: int


def find_statements(note: Note) -> list[Statement]:
    sections = _diagnosis_sections(note)
    if not sections:
        return _without_headings(note)
    statements = [each for rank, section in sections for each in _statements(note, section, rank)]
    if note.kind == "visit":
        last = max((rank for rank, _ in sections), default=0)
        plans = (each for each in note.reading.sections if each.kind == "plan")
        statements += [each for plan in plans for each in _statements(note, plan, last + 1) if _names_topic(note, each)]
    return statements


def _without_headings(note: Note) -> list[Statement]:
    """The items of a list, or the whole note if it is nothing but names."""
    loose = [each for each in note.reading.sections if each.kind in (None, "plan", "other")]
    statements = [each for section in loose for each in _statements(note, section, 0)]
    is_list = note.section_kinds == {None} and len(statements) <= _SHORT_LIST and not note.hits("prose")
    return [each for each in statements if each.is_terse and (is_list or each.is_item and _names_topic(note, each))]


def _diagnosis_sections(note: Note) -> list[tuple[int, Section]]:
    sections = [each for each in note.reading.sections if not _is_quoted_report(note, each)]
    for kinds in _SECTIONS[note.kind]:
        found = [(rank, each) for rank, kind in enumerate(kinds) for each in sections if each.kind == kind]
        same = {_EARLIER.get(each.kind) for _, each in found if note.hits("same", each.start, each.end)} - {None}
        found = [(-1, each) for each in sections if each.kind in same and each.kind not in kinds] + found
        if found:
            return found
    return []


def _is_quoted_report(note: Note, section: Section) -> bool:
    """True for the impression of a test, within a note that has an assessment of its own."""
    if section.kind != "impression" or "assessment" not in note.section_kinds:
        return False
    return note.section_at(section.start - 1) in ("results", "findings")


def _statements(note: Note, section: Section, rank: int) -> Iterator[Statement]:
    items = list(_items(note, section))
    heads = {each.head[0]: each for each in items if each.marker}
    unmarked = {each.head[0] for each in items if not each.marker}
    first, last = note.sentence_at(section.start), note.sentence_at(section.end)
    sentences = [each for each in note.sentences[first : last + 1] if section.start <= each.start < section.end]
    found: list[Statement] = []
    item_end = 0
    for sentence in sentences:
        start, end = sentence[:2]
        name_end = _name_end(note, start, end)
        item = heads.get(start)
        if item is None and start < item_end:
            continue
        is_terse = _is_terse(note, start, name_end, is_marked=item is not None)
        is_item = item is not None or section.kind in DIAGNOSES or start in unmarked and is_terse
        found.append(
            Statement(start, name_end if is_terse else end, (start, item.end if item else end), is_terse, is_item, rank)
        )
        found += _after_semicolons(note, found[-1], end) if is_terse and is_item else []
        if item is not None and (note.spans_in(start, name_end) or is_terse and not _is_label(note, item)):
            item_end = max(item_end, item.end)
    # A name without a marker governs the prose that follows it.
    passage_end = section.end
    for at in reversed(range(len(found))):
        statement = found[at]
        if statement.is_terse and note.spans_in(statement.start, statement.end):
            found[at] = statement._replace(passage=(statement.start, passage_end))
            passage_end = statement.start
    yield from found


def _after_semicolons(note: Note, first: Statement, end: int) -> Iterator[Statement]:
    """The further diagnoses of "Asthma; also eczema"."""
    for part in _PART.finditer(note.text, first.end, end):
        start, stop = part.start(1), _name_end(note, *part.span(1))
        spans = note.spans_in(start, stop)
        is_named = spans and (spans[0].start - start < _PER_MENTION * 3 or spans[0].section in DIAGNOSES)
        if is_named and _is_terse(note, start, stop, is_marked=False):
            yield first._replace(start=start, end=stop)


def _items(note: Note, section: Section) -> Iterator[Item]:
    """The items that may name a problem. What stands under one that does is its plan, and no problem."""
    items = note.reading.items
    first, last = (bisect_left(items, each, key=lambda item: item.start) for each in (section.start, section.end))
    for item in items[first:last]:
        end = _name_end(note, *item.head)
        is_name = _is_terse(note, item.head[0], end, is_marked=bool(item.marker)) and not _is_label(note, item)
        is_summary = not item.marker and any(each.marker not in "-*•" for each in item.children)
        is_problem = item.marker or note.spans_in(item.head[0], end) or note.hits("subheading", item.start, item.end)
        if is_name and is_problem and not is_summary:
            yield replace(item, marker="-") if item.children else item
        else:
            yield item
            yield from item.children


def _is_label(note: Note, item: Item) -> bool:
    """True for "Cardiac:" or "Colon, biopsy:" over its diagnoses."""
    return note.text[item.head[1] - 1] == ":" and not note.spans_in(*item.head) or note.kind == "pathology"


def _name_end(note: Note, start: int, end: int) -> int:
    """A label, as in "Cardiac: atrial fibrillation", does not end the name."""
    for comment in _COMMENT.finditer(note.text, start, end):
        if any(span.end <= comment.start() for span in note.spans_in(start, comment.start())):
            return comment.start()
    return end


def _is_terse(note: Note, start: int, end: int, *, is_marked: bool) -> bool:
    spans = note.spans_in(start, end)
    lead = spans[0].start if spans else end
    # In a list without markers, a verb soon after the names shows a sentence: "Rash and nausea were discussed".
    clause = lead
    for span in () if is_marked else spans:
        clause = note.text.find(",", span.end, end)
        if clause < 0 or not note.spans_in(clause, clause + 3):
            break
    is_order = start < lead and note.hits("order", start, start + 1)
    is_sentence = _INTRODUCTION.match(note.text, start) or any(note.hits(cue, start, start + 1) for cue in _OPENERS)
    if is_order or is_sentence or note.hits("prose", start, end if clause < 0 else clause):
        return False
    return (
        len(WORD.findall(note.text, start, end)) <= _LONGEST_NAME + _PER_MENTION * len(spans)
        and len(WORD.findall(note.text, start, lead)) <= 12
    )


def opens_topic(note: Note, start: int, span: CodedSpan) -> bool:
    """True where a sentence opens with its problem: "Asthma is stable", "Her asthma ...", "For her asthma, ..."."""
    lead = WORD.findall(note.text[start : min(span.start, start + 100)].lower())
    return lead in ([], ["his"], ["her"]) or len(lead) <= 5 and bool(note.hits("addressed", start, span.start))


def _names_topic(note: Note, statement: Statement) -> bool:
    return any(opens_topic(note, statement.start, span) for span in note.spans_in(statement.start, statement.end)[:1])

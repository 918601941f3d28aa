"""The reading of a text: its sections, sentences and list items, as offsets into the text as the user gave it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .headings import Block, find_blocks
from .lines import Lines
from .rules import SUBSECTION, Rules, built_in
from .sections import BY_PROBLEM, DIAGNOSES, Part, group_blocks
from .tokens import Tokens

Place = tuple[int, int]

# Sections where a line of its own is an item, with or without a marker.
_LISTING = BY_PROBLEM | DIAGNOSES | {"problem_list", "past_medical_history", "past_surgical_history", "medications"}
_DIAGNOSING = DIAGNOSES | {"assessment", "impression", "problem_list", "past_medical_history"}
_STOP = re.compile(
    r"[.!?](?:(?:(?<!\?)[.!]*|(?<=[\w)]\?)\?*)[\"')\]]?(?= |$)"
    r"|(?<=[\w)%]{2}[.!])(?=[^\W\d_]{2}|[AI] )|(?<=\d\.)(?=[^\W\d_]{2}))"
)
_WORD = re.compile(r"[^\W_]+")
_NOT_IN_WORD = re.compile(r"[^\w.]")
_PADDING = " \n,*"
_LONGEST_NAME = 14
_LONGEST_LEAD_IN = 200


class Section(NamedTuple):
    """From its heading to its last word. `kind` is None where no heading governs the text.

    A section that resumes after another, or that its first label implies, has a kind and no heading.
    A subsection is a label and what follows it; its kind is that of its section, unless the rules know the label.
    """

    kind: str | None
    start: int
    end: int
    heading: str
    heading_place: Place | None
    subsections: tuple["Section", ...] = ()


class Sentence(NamedTuple):
    """Without headings and markers. `lead_in` is a line such as "Denies:" that introduces the list it stands in."""

    start: int
    end: int
    section: str | None
    lead_in: Place | None = None


@dataclass
class Item:
    """An item of a list, or a problem, with all that is said under it. `head` is its first sentence."""

    start: int
    end: int
    marker: str
    head: Place
    section: str | None
    children: list["Item"] = field(default_factory=list)


class Reading:
    """`sections`, `sentences` and `items` are each sorted and non-overlapping."""

    def __init__(self, text: str, rules: Rules | None = None) -> None:
        self.text, self.rules = text, rules or built_in()
        self._lines = Lines(text, self.rules)
        self.sections: list[Section] = []
        self.sentences: list[Sentence] = []
        self.items: list[Item] = []
        flat = self._lines.flat
        for part in group_blocks(flat, find_blocks(flat, self.rules), self.rules):
            self._add_section(part)
            self._add_items(part, list(self._add_sentences(part)))
        self._section_starts = [each.start for each in self.sections]
        self.sentence_ends = [each.end for each in self.sentences]
        # By the number of their sentence, for those that have been assessed.
        self.tokens: dict[int, Tokens] = {}

    def section_at(self, offset: int) -> Section | None:
        at = bisect_right(self._section_starts, offset) - 1
        return self.sections[at] if at >= 0 else None

    def sentence_at(self, offset: int) -> Sentence | None:
        at = bisect_right(self.sentence_ends, offset)
        return self.sentences[at] if at < len(self.sentences) and self.sentences[at].start <= offset else None

    def _place(self, start: int, end: int) -> Place:
        words = self._lines.flat[start:end]
        start += len(words) - len(words.lstrip(_PADDING))
        return self._lines.place(start, start + len(words.strip(_PADDING)))

    def _section(self, kind: str | None, heading: Block | None, blocks: Sequence[Block]) -> Section:
        name = heading.name if heading else None
        words = self._lines.flat[slice(*name)] if name else ""
        return Section(kind, *self._place(blocks[0].start, blocks[-1].end), words, name and self._place(*name))

    def _add_section(self, part: Part) -> None:
        groups: list[list[Block]] = []
        is_open = False
        for block in part.blocks:
            if block.name and block is not part.heading:
                groups.append([block])
                is_open = True
            elif is_open := is_open and block.breaks < 2 and self._is_lead_in(groups[-1][0]):
                groups[-1].append(block)
        subsections = tuple(
            self._section(part.kind if each[0].kind in (None, SUBSECTION) else each[0].kind, each[0], each)
            for each in groups
        )
        section = self._section(part.kind, part.heading, part.blocks)
        self.sections.append(section._replace(subsections=subsections) if subsections else section)

    def _is_lead_in(self, block: Block) -> bool:
        return self._lines.flat[block.start : block.end].rstrip(_PADDING + "_").endswith(":")

    def _add_sentences(self, part: Part) -> Iterator[tuple[Block, list[Place]]]:
        lead_in: Place | None = None
        style: str | None = None
        for block in part.blocks:
            places = [self._place(*each) for each in _split(self._lines.flat, block.body, block.end, self.rules)]
            if not places:
                continue
            if lead_in and style is None:
                style = _style(block)
            elif style != _style(block) or not style and block.breaks == 2:
                lead_in = None
            if not block.marker and block.name:
                lead_in = None
            # Only an item's first sentence completes the lead-in.
            self.sentences.append(Sentence(*places[0], part.kind, lead_in))
            for each in places[1:]:
                self.sentences.append(Sentence(*each, part.kind))
            last_word = self._lines.flat[block.body : block.end].rstrip().rpartition(" ")[2].lower()
            if self._is_lead_in(block) or last_word in self.rules.words["leading"] and not block.name:
                # Every item is read after its lead-in, so a long one would take quadratic time.
                earliest = self._lines.flat.rfind(" ", block.body, max(block.end - _LONGEST_LEAD_IN, 0))
                start = max(places[-1][0], self._place(earliest, block.end)[0]) if earliest > 0 else places[-1][0]
                lead_in, style = (start, places[-1][1]), None
            yield block, places

    def _add_items(self, part: Part, blocks: list[tuple[Block, list[Place]]]) -> None:
        open_items: list[tuple[str, Item]] = []
        for at, (block, places) in enumerate(blocks):
            style = _style(block)
            styles = [each for each, _ in open_items]
            is_item = bool(style)
            if not style and part.kind in _LISTING:
                is_over_list = at + 1 < len(blocks) and _style(blocks[at + 1][0]) not in ("", *styles[:1])
                is_in_marked = bool(styles and styles[0]) and block.breaks < 2
                is_item = not styles or not is_in_marked and (is_over_list or self._names_problem(block, places[0]))
            if is_item:
                depth = styles.index(style) if style in styles else len(styles) if style else 0
                # Numbers and "#" start a problem of their own after a summary in prose.
                if style in ("1", "#") and styles[:1] == [""] and not self._heads_list(open_items[0][1]):
                    depth = 0
                del open_items[depth:]
                start = self._place(block.start, block.end)[0] if style else places[0][0]
                item = Item(start, places[-1][1], block.marker, places[0], part.kind)
                (open_items[-1][1].children if open_items else self.items).append(item)
                open_items.append((style, item))
            elif part.kind not in _LISTING and block.breaks:
                open_items.clear()
            for place in places:
                # "DIAGNOSES: Concussion. Scalp laceration." is a list that lost its line breaks.
                is_next = is_item and not style and place != places[0] and part.kind in _DIAGNOSING
                if is_next and not block.name and self._is_name(place):
                    open_items[:] = [("", Item(*place, "", place, part.kind))]
                    self.items.append(open_items[0][1])
                for _, item in open_items:
                    item.end = place[1]

    def _heads_list(self, item: Item) -> bool:
        return item.section not in DIAGNOSES and self._is_name(item.head) and self.text[item.head[1] - 1] != "."

    def _names_problem(self, block: Block, head: Place) -> bool:
        if block.name:
            return block.kind is None and bool(block.breaks)
        return self._is_name(head)

    def _is_name(self, place: Place) -> bool:
        words = _WORD.findall(self.text[slice(*place)].lower())
        return len(words) <= _LONGEST_NAME and self.rules.words["prose"].isdisjoint(words)


def _style(block: Block) -> str:
    """What the markers of one list have in common."""
    if not block.marker:
        return ""
    return "1" if block.number is not None else "a" if block.marker.strip("().").isalpha() else block.marker


def _split(flat: str, start: int, end: int, rules: Rules) -> Iterator[Place]:
    for stop in _STOP.finditer(flat, start, end):
        if stop.end() < end and _ends_sentence(flat, stop, rules):
            if _WORD.search(flat, start, stop.end()):
                yield start, stop.end()
            start = stop.end()
    if _WORD.search(flat, start, end):
        yield start, end


def _ends_sentence(flat: str, stop: re.Match[str], rules: Rules) -> bool:
    words = rules.words
    before = _NOT_IN_WORD.split(flat[max(0, stop.start() - 12) : stop.start()])[-1].lower()
    following = _WORD.search(flat, stop.end(), stop.end() + 24)
    after = following[0].lower() if following else ""
    if stop[0][0] == "?":
        return after not in words["answers"] and after not in words["continuing"]
    if stop[0] != ".":
        # A row of dots leads to an answer.
        return not (stop[0].startswith("..") and after in words["answers"])
    if flat[max(stop.start() - 2, 0) : stop.start()] == "Ms":
        return False
    if before in ("neg", "pos"):
        return after != "for"
    if before in words["shortened"] or before in words["dosing"]:
        return after in words["starting"] and before not in ("pt", "vs", "e.g", "i.e") and after not in ("in", "on")
    return not (len(before) == 1 and after in words["species"])

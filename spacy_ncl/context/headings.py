"""Cuts lines into blocks, each of which starts with a heading, a list's marker, a label or plain words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .lines import MARKER, NUMBER
from .rules import OFF, QUALIFIER, SUBSECTION, Rules, heading_key

_LINE = re.compile(r"[^\n ](?:[^\n]*[^\n ])?")
_UNDERLINE = re.compile(r"[-=_*~ ]{3,}")
_INLINE_MARK = re.compile(
    rf"(?P<colon>:(?!(?<=\d:)\d))|(?<![^ ,.:;])(?:(?P<number>{NUMBER})(?= ?[^\W\d])|[•#]|(?P<letter>[a-h][.)] ))", re.I
)
# The sign that any such mark holds. Most lines have none, and this is far the quicker to search for.
_SIGN_OF_MARK = re.compile(r"[:•#.)](?:(?<![.)])|(?<=\d.)|(?<=\b[a-hA-H].))")
_MOST_BEFORE_SIGN = len("problem ")
_LABEL_BACKWARDS = re.compile(r"^(?:[\w '’/&*-]|\)se?\()*", re.I)
_LABEL_WORD = re.compile(r"[^\W_]+(?:'s|\(e?s\))?", re.I)
_OPENING = re.compile(r"[*_=\[ ]*((?:[^\W_]+[ /&]{1,3}){0,5}?[^\W_]+)(?:[*_=\] ]*$| ?[-–—;](?!\w\w?\b) ?)")
_CAPITALS = re.compile(r"([A-Z]{2,}(?:[ /&]{1,3}[A-Z]{2,}){0,5}|\w{1,3}[Hh]x)[ ,]+(?=[A-Z][a-z ])")
_ASIDE = re.compile(r" ?\([^()]{4,40}\) ?$")
_PLAN_LETTER = re.compile(r"[\n.] ?P ?:(?! ?\d\d)", re.I)
_LONGEST_ASSESSMENT = 1000
_DIGITS = re.compile(r"\d+")
_LONGEST_LABEL, _MOST_WORDS = 70, 7


class Block(NamedTuple):
    """Offsets are those of `Lines.flat`. The marker and any heading lie between `start` and `body`."""

    start: int
    body: int
    end: int
    # 0 within a line, 1 at the start of one, and 2 after a blank line.
    breaks: int
    marker: str = ""
    # The words of a heading or label, and the kind that the rules give them.
    name: tuple[int, int] | None = None
    kind: str | None = None

    @property
    def number(self) -> int | None:
        digits = self.marker and _DIGITS.search(self.marker)
        return int(digits[0]) if digits else None


def find_blocks(flat: str, rules: Rules) -> Iterator[Block]:
    cutter, position = _Cutter(flat, rules), 0
    for line in _LINE.finditer(flat):
        if not _UNDERLINE.fullmatch(line[0]):
            yield from cutter.cut(line.start(), line.end(), min(flat.count("\n", position, line.start()), 2) or 1)
        position = line.end()


class _Cutter:
    def __init__(self, flat: str, rules: Rules) -> None:
        self._flat, self._headings, self._words = flat, rules.headings, rules.words
        self._last_number, self._last_letter = 0, "a"
        self._is_soap = False

    def cut(self, start: int, end: int, breaks: int) -> Iterator[Block]:
        block = self._open(start, end, breaks)
        sign = _SIGN_OF_MARK.search(self._flat, block.body, end)
        earliest = max(block.body, sign.start() - _MOST_BEFORE_SIGN) if sign else end
        for mark in _INLINE_MARK.finditer(self._flat, earliest, end):
            if mark.start() < block.body:
                continue
            found = self._labelled(block, mark.start()) if mark["colon"] else self._item(block, mark)
            if found is None:
                continue
            if found.start > block.start:
                yield block._replace(end=found.start)
            block = found
        yield block

    def _open(self, start: int, end: int, breaks: int) -> Block:
        """A block, with the heading that opens it if that has no colon."""
        flat, marker = self._flat, MARKER.match(self._flat, start, end)
        if marker and marker["letter"] and flat[marker.end() : end].partition(" ")[0].lower() in self._words["species"]:
            marker = None
        block = Block(start, marker.end() if marker else start, end, breaks, marker[0].strip() if marker else "")
        self._last_number = block.number or self._last_number
        if marker and marker["letter"]:
            self._last_letter = block.marker.strip("().").lower()[0]
        # A numbered "Physical exam" is an item of a problem list, unless it is set out as a heading.
        is_set_out = (
            flat[block.body : end].isupper() and not block.number or "history" in flat[block.body : end][-9:].lower()
        )
        if block.marker.strip("#") and not is_set_out:
            return block
        for pattern in (_OPENING, _CAPITALS):
            match = pattern.match(flat, block.body, min(end, block.body + _LONGEST_LABEL))
            kind = self._kind(heading_key(match[1])) if match and len(match[1]) > 1 else None
            if match and kind not in (None, SUBSECTION):
                return block._replace(body=match.end(), name=match.span(1), kind=kind)
        return block

    def _item(self, block: Block, mark: re.Match[str]) -> Block | None:
        """An item that starts within a line."""
        before = self._flat[max(block.body, mark.start() - 20) : mark.start()].rstrip()
        is_after_stop = not before or before[-1] in ".:;,"
        if mark["number"]:
            number = int(_DIGITS.findall(mark[0])[0])
            is_value = (
                before.rpartition(" ")[2].lower() in self._words["counted"]
                or before[-2:-1].isdigit()
                and (self._flat[mark.start() - 1] != " ")
            )
            is_next = number == self._last_number + 1 and (is_after_stop or number > 1)
            is_first = number == 1 and is_after_stop
            if is_value or not (is_next or is_first) or before.endswith(":") and number > 1:
                return None
        elif mark["letter"]:
            is_next = mark[0][0].lower() in ("a", chr(ord(self._last_letter) + 1))
            if not is_next or not is_after_stop or self._flat[mark.start() - 1] == ".":
                return None
        elif mark[0] == "#" and not is_after_stop:
            return None
        return self._open(mark.start(), block.end, 0) if MARKER.match(self._flat, mark.start()) else None

    def _labelled(self, block: Block, colon: int) -> Block | None:
        flat, earliest = self._flat, max(block.body, colon - _LONGEST_LABEL)
        aside = _ASIDE.search(flat, earliest, colon) if flat[colon - 1] == ")" else None
        name_end = aside.start() if aside else colon
        run = name_end - len(_LABEL_BACKWARDS.findall(flat[earliest:name_end][::-1])[0])
        words = list(_LABEL_WORD.finditer(flat, run, name_end))
        if not words:
            return None
        is_whole = len(words) <= _MOST_WORDS and (run == block.body or run > earliest)
        first, kind = self._known(words, is_whole, colon)
        opens_block = first == 0 and run == block.body and block.name is None
        if kind is None:
            follows_stop = is_whole and flat[run - 1] in ".!?" and run > block.body
            follows_stop &= flat[block.body : run - 1][-8:].rpartition(" ")[2].lower() not in self._words["shortened"]
            if not is_whole or len(words) > 5 or not (opens_block or follows_stop):
                return None
        name = words[first].start(), words[-1].end()
        is_heading = kind not in (None, SUBSECTION)
        if opens_block:
            return block._replace(body=colon + 1 if is_heading else block.body, name=name, kind=kind)
        return Block(name[0], colon + 1 if is_heading else name[0], block.end, 0, "", name, kind)

    def _known(self, words: list[re.Match[str]], is_whole: bool, colon: int) -> tuple[int, str | None]:
        """Where the longest known heading starts among the words before a colon, and its kind."""
        for first in range(max(0, len(words) - _MOST_WORDS), len(words)):
            name = self._flat[words[first].start() : words[-1].end()]
            key = heading_key(name)
            kind = self._kind(key)
            if kind is None:
                continue
            if first == 0 and is_whole:
                return (0, kind) if len(name) > 1 or self._is_soap_letter(key[0], colon) else (0, None)
            before = words[first - 1][0] if first else ""
            stands_out = name[0].isupper() and not before[:1].isupper() or name.isupper() and not before.isupper()
            is_unmistakable = len(key) > 1 and kind != SUBSECTION or key[0] in self._words["sure_headings"]
            if len(name) > 1 and before.lower() not in self._words["determiners"] and (stands_out or is_unmistakable):
                return first, kind
        return 0, None

    def _is_soap_letter(self, letter: str, colon: int) -> bool:
        """The "P:" of a SOAP note is its plan. Elsewhere it is a pulse, and "A:" a specimen."""
        self._is_soap |= letter in "so"
        # Without "S:" or "O:", an "A:" counts where a "P:" follows.
        self._is_soap |= letter == "a" and bool(_PLAN_LETTER.search(self._flat, colon, colon + _LONGEST_ASSESSMENT))
        return self._is_soap and not re.match(r" ?\d\d", self._flat[colon + 1 : colon + 4]) or letter == "s"

    def _kind(self, key: tuple[str, ...]) -> str | None:
        while key:
            kind = self._headings.get(key)
            if kind is not None and kind != QUALIFIER:
                return None if kind == OFF else kind
            if self._headings.get(key[:1]) != QUALIFIER or len(key[-1]) == 1:
                break
            key = key[1:]
        return None

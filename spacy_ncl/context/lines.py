"""A text as the lines that its writer meant: one space between words, hard wraps undone, lost breaks restored."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

from .rules import Rules, heading_key

BULLET = r"[-–—*>o+](?= )|[-*](?=[^\W\d_]{3})(?!ve\b)|[•·▪◦■‣]|#+(?!\d)"
NUMBER = r"(?:problem )?#\d{1,2}[.:)]?|\(\d{1,2}\)|\d{1,4}(?:\.\)|\)|\.(?!\d))"
MARKER = re.compile(
    rf"(?:(?P<number>{NUMBER})|(?P<bullet>{BULLET})|(?P<letter>\(?[a-h]\)|(?:[a-h]|(?-i:[IVX]{{1,4}}))\.(?= ))) ?", re.I
)
# Any space but a single plain one. A pattern that opens with a set of characters is searched for far more quickly.
_SPACE = re.compile(r"[\s\u200b\ufeff](?:[\s\u200b\ufeff]+|(?<! ))")
_LINE_END = re.compile(r"\r\n?|[\n\v\f\x85\u2028\u2029]")
# Transcription systems export a line break as a comma: "DIAGNOSIS: , Hernia.,PLAN:,1. Repair".
_LOST_BREAK = re.compile(r"(?<=[.:?]) ?,(?: ?,)*|,(?= ?\d{1,2}\. ?[^\W\d])(?<!\d,)")
# Most texts have no such comma, and this shows it far more quickly.
_MAY_BE_LOST = re.compile(r",(?:(?<=[.:?],)|(?<=[.:?] ,)|(?= ?\d{1,2}\.))")
_LABEL = re.compile(r"[^\W\d_][\w'/&()-]*(?: [\w'/&()-]+){0,4} ?:(?!\d)")
_BOX = re.compile(r"[\[(] ?[xX✓✔+-]? ?[\])]|[☐☑☒□✓✔○●|]|[-=_*]{3}")
_ANSWERED = re.compile(r"(?:[:?=-] ?(?:no|not|denies|denied)|\b(?:hepatitis|vitamin|group|type) a|\[x?\] no)$", re.I)
_ADJECTIVE = re.compile(
    r"(?!(?:ab)?normal|hospital|regular|irregular|referral|withdrawal|removal|meal)[a-z]{3,}(?:[^e]al|ular|nary)"
)
_RADIO = re.compile(r"^[^●○]*○[^●]*●|○ ?(?:yes|no)\b", re.I)
_CIRCLES = str.maketrans("●○", "•◦")
_STOP = re.compile(r"[.!?](?: |$)")
# Outside these widths, a text is not taken to be wrapped.
_NARROWEST, _WIDEST = 28, 132
# Wrapping counted the indentation and the double spaces that are gone by now.
_SLACK = 5
_LONG_LINE = 55


class Lines:
    """`flat` has one space between words, one line break between lines, and two between paragraphs."""

    def __init__(self, text: str, rules: Rules) -> None:
        # Where each run of `flat` after the first starts, and how much later each run starts in the text.
        self._flat_starts: list[int] = []
        self._shifts = [0]
        pieces, position, length = [], 0, 0
        for space in _SPACE.finditer(text):
            gap = "\n" * min(len(_LINE_END.findall(space[0])), 2) or " "
            pieces += [text[position : space.start()], gap]
            length += space.start() - position + len(gap)
            position = space.end()
            self._flat_starts.append(length)
            self._shifts.append(position - length)
        flat = "".join(pieces) + text[position:]
        # Circles are bullets, unless empty ones stand beside filled ones, as on a form.
        if ("●" in flat or "○" in flat) and not _RADIO.search(flat):
            flat = flat.translate(_CIRCLES)
        flat = _unwrap(flat.split("\n"), rules)
        self.flat = _LOST_BREAK.sub(partial(_restore_break, rules=rules), flat) if _MAY_BE_LOST.search(flat) else flat

    def place(self, start: int, end: int) -> tuple[int, int]:
        """The offsets in the user's text of a stretch of `flat` that has no space at either end."""
        first = start + self._shifts[bisect_right(self._flat_starts, start)]
        return first, end + self._shifts[bisect_right(self._flat_starts, end - 1)] if end > start else first


def _restore_break(match: re.Match[str], rules: Rules) -> str:
    """Of the same length, so that no offset moves."""
    word = match.string[max(0, match.start() - 8) : match.start()].rpartition(" ")[2].lower().removesuffix(".")
    is_shortened = word in rules.words["shortened"] or word in rules.words["dosing"] or word in ("mg", "jr")
    if is_shortened and match.string[match.end() : match.end() + 1] == " ":
        return match[0]
    return "\n".ljust(len(match[0]))


def _unwrap(lines: list[str], rules: Rules) -> str:
    if len(lines) == 1:
        return lines[0]
    bare = [line.strip() for line in lines]
    width = max((len(line) for line in bare if len(line) <= _WIDEST), default=0)
    is_narrow = sum(len(line) > _WIDEST for line in bare) * 10 < len(bare)
    full = [
        is_narrow and width >= _NARROWEST and len(line) + len(following.partition(" ")[0]) >= width - _SLACK
        for line, following in zip(bare, bare[1:], strict=False)
    ]
    wraps = _Wraps(bare, full, rules)
    joints, opening = [], bare[0]
    for at in range(len(full)):
        is_wrap = wraps.is_wrap(at, opening)
        joints.append(" " if is_wrap else "\n")
        opening = opening if is_wrap else bare[at + 1]
    return "".join(line + joint for line, joint in zip(lines, [*joints, ""], strict=True))


class _Wraps:
    """Tells a line that ran out of room from one that its writer ended."""

    def __init__(self, lines: Sequence[str], full: Sequence[bool], rules: Rules) -> None:
        self._lines, self._full, self._rules, self._words = lines, full, rules, rules.words
        self._is_wrapped = any(
            is_full and len(lines[at]) >= _NARROWEST and lines[at + 1] and self._is_plainly_cut(at)
            for at, is_full in enumerate(full)
        )

    def is_wrap(self, at: int, opening: str) -> bool:
        """`opening` is the first line of the paragraph or item that line `at` belongs to."""
        line, following, is_full = self._lines[at], self._lines[at + 1], self._full[at]
        if not line or not following or _BOX.match(following) or self._is_heading(line) and line is opening:
            return False
        if marker := MARKER.match(following):
            return is_full and self._is_wrapped and self._is_false_marker(at, marker, opening)
        if self._splits_heading(line, following):
            return is_full
        if self._is_open(at):
            return is_full or not _LABEL.match(following) and not self._starts_sentence(following)
        runs_on = following[0].islower() and not opening.lstrip("-*•#.) 0123456789")[:1].islower()
        if line[-1] == ":":
            return is_full and self._is_wrapped and len(line) >= _NARROWEST and self._reaches_stop(at + 1)
        if runs_on and (is_full or len(line) >= _LONG_LINE):
            return True
        if not is_full or _LABEL.match(following) or self._is_heading(following):
            return False
        if line[-1] in ".!?":
            return self._is_wrapped
        if self._starts_sentence(following):
            return False
        if self._reaches_stop(at + 1):
            return self._is_wrapped or len(line) >= _LONG_LINE - 15
        return self._is_wrapped and not following.partition(" ")[0].istitle()

    def _is_plainly_cut(self, at: int) -> bool:
        line, following = self._lines[at : at + 2]
        if MARKER.match(following):
            return False
        return self._is_open(at) or following[0].islower() and not line.islower() or bool(_STOP.search(line[:-1]))

    def _is_open(self, at: int) -> bool:
        """True where the words on either side of the break cannot end, or start, a line."""
        line, following = self._lines[at : at + 2]
        last = line.rpartition(" ")[2].lower()
        if last[-1] in ",/(&" or following.partition(" ")[0].lower() in self._words["continuing"]:
            return self._full[at] or following[0].islower() or following.isupper()
        if _ADJECTIVE.fullmatch(last) and (following[0].islower() or following.isupper() and line.isupper()):
            return not _LABEL.match(following) and not self._is_heading(following)
        if last not in self._words["open_ended"] or _ANSWERED.search(line[-14:]):
            return False
        # "Asthma No" is a form's row, and "Knee pain, left" an item.
        may_end = last in self._words["may_end"]
        return not may_end or self._full[at] and len(line) >= _NARROWEST or following[0].islower() and "," not in line

    def _is_false_marker(self, at: int, marker: re.Match[str], opening: str) -> bool:
        """The "2." of "diabetes type 2.", or a dash in prose, which wrapping put at the start of a line."""
        line = self._lines[at]
        if line[-1] in ".:":
            return False
        if marker["number"]:
            return self._is_open(at) or not MARKER.match(opening) and not marker["number"].startswith(("1.", "1)", "#"))
        return (
            marker[0] != opening[: len(marker[0])]
            and marker[0][0] in "-–—+>"
            and marker[0] not in (each[: len(marker[0])] for each in self._lines[at + 2 : at + 4])
        )

    def _is_heading(self, line: str) -> bool:
        return len(line) < _LONG_LINE and line[-1] != "." and heading_key(line) in self._rules.headings

    def _splits_heading(self, line: str, following: str) -> bool:
        label = _LABEL.match(following)
        if not label or not line[-1].isalpha():
            return False
        before, after = heading_key(line[-40:]), heading_key(label[0])
        return any(before[-count:] + after in self._rules.headings for count in range(1, 5))

    def _starts_sentence(self, line: str) -> bool:
        first = line.partition(" ")[0]
        return first.istitle() and first.lower() in self._words["starting"]

    def _reaches_stop(self, at: int) -> bool:
        """Prose ends in a full stop, and the lines of a list seldom do."""
        for each in range(at, min(at + 6, len(self._lines))):
            if _STOP.search(self._lines[each]):
                return True
            if each == len(self._full) or not self._full[each]:
                break
        return False

"""The reader's rules: the built-in data files, with a user's own rows on top."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from ..errors import NclError
from ..io.encoding import read_text
from ..link import ASSERTIONS, FAMILY
from .tokens import TICKED, UNTICKED, tokenize

PERSONAL_HISTORY, FAMILY_HISTORY, NORMAL, NAME, ALL = "personal_history", "family_history", "normal", "name", "all"
SECTION_KINDS = frozenset(
    """
    chief_complaint history_of_present_illness past_medical_history past_surgical_history family_history social_history
    family_and_social_history medications allergies immunizations review_of_systems vitals physical_exam results
    problem_list assessment impression plan diagnosis admission_diagnosis discharge_diagnosis principal_diagnosis
    secondary_diagnosis preoperative_diagnosis postoperative_diagnosis final_diagnosis differential_diagnosis
    medical_decision_making hospital_course procedure procedure_description indication technique comparison findings
    complications specimens gross_description microscopic_description disposition instructions other
    """.split()  # noqa: SIM905
)
SUBSECTION, QUALIFIER, OFF = "subsection", "qualifier", "off"
FILES = ("headings.tsv", "relatives.tsv", "triggers.tsv")
_MEANINGS = (*ASSERTIONS, PERSONAL_HISTORY, FAMILY_HISTORY, NORMAL, NAME, ALL)
# The table that each reach is looked up in.
_TABLES = {
    **dict.fromkeys(["list", "verb", "next", "adjacent", "stop", "pseudo"], "before"),
    **{"after": "after", "suffix": "suffix", "answer": "answer"},
}
_CLASSES = ("{number}", "{year}", "{relative}", "{word}")
# Marks the few nodes of a trie that go on by a class. No token is spelt so.
_HAS_CLASS = "{}"
_NUMBERS = frozenset("one two three four five six seven eight nine ten several few many".split())  # noqa: SIM905
_DATA = Path(__file__).parent / "data"
_HEADING_WORD = re.compile(r"[^\W_]+(?:'s)?|[&/]")
_CHOICE = re.compile(r"\(([^()]*)\)(\??)")
_OUTER_BAR = re.compile(r"\|(?![^()]*\))")
_MOST_WORDINGS = 10_000

# Where a phrase ends, and the reach of each of its meanings.
Match = tuple[int, dict[str, str]]


class Phrases:
    """A trie of phrases, by token."""

    def __init__(self, relatives: "Phrases | None" = None) -> None:
        self.first: dict[str, Any] = {}
        self._relatives = relatives

    def entry(self, keys: Sequence[str]) -> dict[str, str]:
        node = self.first
        for key in keys:
            if key in _CLASSES:
                node[_HAS_CLASS] = True
            node = node.setdefault(key, {})
        return node.setdefault("", {})

    def match(self, keys: Sequence[str], at: int) -> Match | None:
        """The longest phrase that starts at this token."""
        firsts, seconds = self._openings
        # Most tokens start nothing, and this finds them in a third of the time of a walk.
        is_plain = at < len(keys) and keys[at] not in firsts and not keys[at][0].isdigit()
        if is_plain and seconds is not None and (at + 1 == len(keys) or keys[at + 1] not in seconds):
            return None
        return self._walk(self.first, keys, at)

    def starts_in(self, keys: Sequence[str]) -> set[int]:
        """The tokens at which a phrase may start."""
        firsts, seconds = self._openings
        if seconds is None:
            return set(range(len(keys)))
        starts = {at for at, key in enumerate(keys) if key in firsts or key[0].isdigit()}
        if not seconds.isdisjoint(keys):
            starts.update(at - 1 for at, key in enumerate(keys) if key in seconds)
        return starts

    @cached_property
    def _openings(self) -> tuple[frozenset[str], frozenset[str] | None]:
        """The first words of phrases, and those that follow an opening {word}, or None if any may."""
        firsts = _NUMBERS.union(self.first, self._relatives.first if self._relatives else ())
        seconds = frozenset(self.first.get("{word}", ()))
        return firsts, seconds if seconds.isdisjoint(["", *_CLASSES]) else None

    def _walk(self, node: dict[str, Any], keys: Sequence[str], at: int) -> Match | None:
        best = (at, node[""]) if node.get("") else None
        if at == len(keys):
            return best
        key = keys[at]
        if key in node:
            best = self._walk(node[key], keys, at + 1) or best
        if _HAS_CLASS not in node:
            return best
        if "{number}" in node and (key[0].isdigit() or key in _NUMBERS):
            best = _longer(best, self._walk(node["{number}"], keys, at + 1))
        if "{year}" in node and len(key) == 4 and key[:2] in ("19", "20"):
            best = _longer(best, self._walk(node["{year}"], keys, at + 1))
        if "{relative}" in node and self._relatives and (relative := self._relatives.match(keys, at)):
            best = _longer(best, self._walk(node["{relative}"], keys, relative[0]))
        if "{word}" in node and key[0].isalnum() and key not in ("no", "not", "negative", "positive"):
            best = _longer(best, self._walk(node["{word}"], keys, at + 1))
        return best


def _longer(best: Match | None, found: Match | None) -> Match | None:
    return found if found and (best is None or found[0] > best[0]) else best


class Rules:
    """`own` holds the text of a user's files, by name. A bad row raises NclError."""

    def __init__(self, own: Mapping[str, str] | None = None, folder: Path = Path()) -> None:
        self.own, self._folder = dict(own or {}), folder
        self.words = read_word_lists(_DATA / "words.tsv")
        self.relatives = Phrases()
        for where, (phrase, kind) in self._rows("relatives.tsv", 2):
            _check(where, "kind", kind, ("relative", "household", OFF))
            for keys in self._phrases(phrase, where):
                entry = self.relatives.entry(keys)
                entry.clear()
                entry.update({} if kind == OFF else {FAMILY: kind})
        self.triggers = {table: Phrases(self.relatives) for table in _TABLES.values()}
        for where, row in _rows("triggers.tsv", (_DATA / "triggers.tsv").read_text("utf-8"), 3):
            self._add_trigger(where, *row, overrides=False)
        for where, row in self._own_rows("triggers.tsv", 3):
            self._add_trigger(where, *row, overrides=True)
        if self.own:
            self.headings  # noqa: B018  (so that a bad row is reported now)

    @classmethod
    def read(cls, folder: str | Path) -> "Rules":
        folder = Path(folder)
        names = sorted(each.name for each in folder.glob("*.tsv")) if folder.is_dir() else []
        if not names or not set(names) <= set(FILES):
            raise NclError(f"{folder} must be a folder of rules, whose .tsv files are any of {', '.join(FILES)}.")
        return cls({name: read_text(folder / name) for name in names}, folder)

    @cached_property
    def headings(self) -> dict[tuple[str, ...], str]:
        headings: dict[tuple[str, ...], str] = {}
        for where, (phrase, kind) in self._rows("headings.tsv", 2):
            _check(where, "kind", kind, [*sorted(SECTION_KINDS), SUBSECTION, QUALIFIER, OFF])
            headings |= dict.fromkeys(filter(None, map(heading_key, _expand(phrase, where))), kind)
        return headings

    @cached_property
    def cue_words(self) -> frozenset[str]:
        """A string that has none of these has no trigger."""
        tables = [self.relatives, *self.triggers.values()]
        starts = frozenset(key for table in tables for key in table.first) - self.words["common"]
        return starts | self.words["speakers"] | self.words["telling"] | {"?", TICKED, UNTICKED}

    def __reduce__(self) -> tuple[Any, ...]:
        return (Rules, (self.own,)) if self.own else (built_in, ())

    def _add_trigger(self, where: str, phrase: str, meaning: str, reach: str, *, overrides: bool) -> None:
        _check(where, "reach", reach, [*_TABLES, OFF])
        _check(where, "meaning", meaning, _MEANINGS if reach in ("stop", "pseudo", OFF) else _MEANINGS[:-1])
        for keys in self._phrases(phrase, where):
            for table in self.triggers if reach == OFF else [_TABLES[reach]]:
                entry = self.triggers[table].entry(keys)
                if overrides and reach != "stop":
                    entry.clear()
                if reach != OFF:
                    entry[meaning] = reach

    def _phrases(self, phrase: str, where: str) -> Iterator[list[str]]:
        for wording in _expand(phrase, where):
            keys = [key for word in wording.split() for key in _keys(word) if key not in self.words["skipped"]]
            if not keys or "{" in wording and wording.count("{") != sum(key in _CLASSES for key in keys):
                raise NclError(f"{where}: a phrase needs a word, and only {', '.join(_CLASSES)} may stand in braces.")
            yield keys

    def _rows(self, name: str, columns: int) -> Iterator[tuple[str, list[str]]]:
        yield from _rows(name, (_DATA / name).read_text("utf-8"), columns)
        yield from self._own_rows(name, columns)

    def _own_rows(self, name: str, columns: int) -> Iterator[tuple[str, list[str]]]:
        return _rows(str(self._folder / name), self.own.get(name, ""), columns)


@cache
def built_in() -> Rules:
    return Rules()


def heading_key(words: str) -> tuple[str, ...]:
    found = _HEADING_WORD.findall(words.lower().replace("(s)", "").replace("(es)", ""))
    return tuple(["and" if word in "&/" else word for word in found])


@cache
def _keys(word: str) -> list[str]:
    return [word] if word in _CLASSES else tokenize(word, (0, len(word))).keys


def _check(where: str, name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise NclError(f"{where}: the {name} is {value!r}; use one of {', '.join(choices)}.")


@cache
def read_word_lists(path: Path) -> dict[str, frozenset[str]]:
    lists: dict[str, frozenset[str]] = {}
    for _, (name, words) in _rows(path.name, path.read_text("utf-8"), 2):
        lists[name] = lists.get(name, frozenset()).union(words.split())
    return lists


def _rows(name: str, text: str, columns: int) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.lstrip(' "').startswith("#"):
            where = f"{name}, line {number}"
            cells = [cell.strip(' "') for cell in line.lower().split("\t") if cell.strip()]
            if len(cells) != columns:
                raise NclError(f"{where}: a row needs {columns} values with a tab between them, not {len(cells)}.")
            yield where, cells


def _expand(phrase: str, where: str) -> Iterator[str]:
    """Every wording of a phrase with choices. A backslash makes an opening bracket a plain one."""
    for each in _OUTER_BAR.split(phrase.replace("\\(", "\0")):
        parts = _CHOICE.split(each)
        if any(bracket in part for part in parts[::3] for bracket in "()"):
            raise NclError(f"{where}: the brackets of the phrase do not pair up, or are nested.")
        choices = [[parts[0]]]
        for options, is_optional, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            choices += [options.split("|") + [""] * bool(is_optional), [after]]
        if prod(map(len, choices)) > _MOST_WORDINGS:
            raise NclError(f"{where}: the phrase has over {_MOST_WORDINGS:,} wordings; give it fewer choices.")
        yield from ("".join(words).replace("\0", "(") for words in product(*choices) if any(map(str.strip, words)))

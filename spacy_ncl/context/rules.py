"""The reader's rules: the built-in data files, with a user's own rows on top."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from pathlib import Path

from ..errors import NclError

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
_DATA = Path(__file__).parent / "data"
_HEADING_WORD = re.compile(r"[^\W_]+(?:'s)?|[&/]")
_CHOICE = re.compile(r"\(([^()]*)\)(\??)")
_OUTER_BAR = re.compile(r"\|(?![^()]*\))")


class Rules:
    """`own` holds the text of a user's files, by name."""

    def __init__(self, own: Mapping[str, str] | None = None) -> None:
        self.own = dict(own or {})
        self.words = _word_lists()
        self.headings: dict[tuple[str, ...], str] = {}
        for where, (phrase, kind) in self._rows("headings.tsv", 2):
            if kind not in SECTION_KINDS | {SUBSECTION, QUALIFIER, OFF}:
                raise NclError(f"{where}: {kind!r} is no kind of section; use {', '.join(sorted(SECTION_KINDS))}.")
            self.headings |= dict.fromkeys(map(heading_key, _expand(phrase, where)), kind)

    def _rows(self, name: str, columns: int) -> Iterator[tuple[str, list[str]]]:
        yield from _rows(name, (_DATA / name).read_text("utf-8"), columns)
        yield from _rows(name, self.own.get(name, ""), columns)


@cache
def built_in() -> Rules:
    return Rules()


def heading_key(words: str) -> tuple[str, ...]:
    found = _HEADING_WORD.findall(words.lower().replace("(s)", "").replace("(es)", ""))
    return tuple("and" if word in "&/" else word for word in found)


def _word_lists() -> dict[str, frozenset[str]]:
    lists: dict[str, frozenset[str]] = {}
    for _, (name, words) in _rows("words.tsv", (_DATA / "words.tsv").read_text("utf-8"), 2):
        lists[name] = lists.get(name, frozenset()).union(words.split())
    return lists


def _rows(name: str, text: str, columns: int) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            where, cells = f"{name}, line {number}", [cell.strip() for cell in line.split("\t") if cell.strip()]
            if len(cells) != columns:
                raise NclError(f"{where}: a row needs {columns} values with a tab between them, not {len(cells)}.")
            yield where, cells


def _expand(phrase: str, where: str) -> Iterator[str]:
    """Every wording of a phrase with choices."""
    for each in _OUTER_BAR.split(phrase):
        parts = _CHOICE.split(each)
        if any(bracket in part for part in parts[::3] for bracket in "()"):
            raise NclError(f"{where}: the brackets of the phrase do not pair up, or are nested.")
        choices = [[parts[0]]]
        for options, is_optional, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            choices += [options.split("|") + [""] * bool(is_optional), [after]]
        yield from filter(str.strip, map("".join, product(*choices)))

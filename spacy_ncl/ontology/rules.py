"""Coding rules that are tables: history codes, companion codes and text that is no diagnosis."""

from collections.abc import Sequence, Set
from typing import Any

from ..text.cues import History
from .defaults import best_title
from .ranges import CodeRange, bare
from .tree import Ontology

KEEP_ACTIVE = "-"


class RangeTable:
    """Values by code range. Where ranges overlap, the one that starts last and ends first wins."""

    def __init__(self, rows: Sequence[Sequence[Any]]) -> None:
        parsed = [(CodeRange.parse(codes), values) for codes, *values in rows]
        parsed.sort(key=lambda row: row[0].last + "~")
        self._rows = sorted(parsed, key=lambda row: row[0].first, reverse=True)
        self._by_letter: dict[str, list[tuple[CodeRange, list[Any]]]] = {}

    def __getitem__(self, code: str) -> list[Any] | None:
        letter, code = code[:1], bare(code)
        if letter not in self._by_letter:
            self._by_letter[letter] = [row for row in self._rows if row[0].first[:1] <= letter <= row[0].last[:1]]
        return next((values for codes, values in self._by_letter[letter] if codes.holds(code)), None)


class Rules:
    def __init__(self, tables: dict[str, Any], ontology: Ontology) -> None:
        self._ontology = ontology
        self._history = RangeTable(tables["history"])
        self._companions = RangeTable(tables["companions"])
        self.shared_with_other_system = frozenset(tables["shared_with_other_system"])
        self._everyday_words = frozenset(tables["everyday_words"])
        self._not_diagnoses = frozenset(tables["not_diagnoses"])

    def is_no_diagnosis(self, text: str) -> bool:
        """Whether the text is a listed drug, name or filler, or a word like "all" that is a disease only in capitals."""
        folded = text.strip(" .").lower()
        return not text.isupper() if folded in self._everyday_words else folded in self._not_diagnoses

    def after_history(self, code: str, history: History) -> str:
        """The code for a personal or family history of a condition. A lasting condition keeps its own."""
        row = self._history[code]
        return code if row is None or row[history - 1] == KEEP_ACTIVE else row[history - 1]

    def companions(self, code: str, stated: Set[str]) -> tuple[str, ...]:
        """Codes that must go with a code. Each is the first of its choices unless the text states another."""
        row = self._companions[code]
        if row is None:
            return ()
        own = set(self._ontology[code].description.lower().split())
        return tuple(
            choices[best_title([self._ontology[choice].description for choice in choices], stated - own)]
            for choices in row
        )

"""Coding rules that are tables: history codes, companion codes and text that is no diagnosis."""

import re
from collections.abc import Sequence
from typing import Any

from ..text.cues import History
from .codes import RangeTable
from .families import fully_stated
from .tree import Ontology

KEEP_ACTIVE = "-"


class Rules:
    def __init__(self, tables: dict[str, Any], ontology: Ontology) -> None:
        self._ontology = ontology
        self._history = RangeTable(tables["history"])
        self._companions = RangeTable(tables["companions"])
        self.shared_with_other_system = frozenset(tables["shared_with_other_system"])
        self.codes_that_are_words = frozenset(tables.get("codes_that_are_words", ()))
        self._everyday_words = frozenset(tables["everyday_words"])
        self._not_diagnoses = frozenset(tables["not_diagnoses"])

    def is_no_diagnosis(self, text: str) -> bool:
        """True for a listed drug, name or filler, and for a word like "all" that is a disease only in capitals."""
        folded = text.strip(" .").lower()
        return not text.isupper() if folded in self._everyday_words else folded in self._not_diagnoses

    def after_history(self, code: str, history: History) -> str:
        """The code for a personal or family history of a condition. A lasting condition keeps its own."""
        row = self._history.find(code)
        return code if row is None or row[history - 1] == KEEP_ACTIVE else row[history - 1]

    def companions(self, code: str, tokens: Sequence[str]) -> tuple[str, ...]:
        """Codes that must go with a code. Each is the first of its choices unless the text states another."""
        row = self._companions.find(code)
        if row is None:
            return ()
        # These belong to the other condition: they are no stage of kidney disease, and no chronic heart failure.
        stated = set(re.sub(r"type \d|chronic kidney", "", " ".join(tokens)).split())
        return tuple(
            choices[fully_stated([self._ontology[choice].description for choice in choices], stated)] for choices in row
        )

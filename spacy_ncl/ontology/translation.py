"""Gives a model's answers in the bundled release that it was not trained on.

Candidates are found and ranked in the model's own release, and only their codes change. Families keep their numbers.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..text.query import Batch
from .coder import SLOTS
from .families import MISSING, Families, fully_stated
from .releases import BUNDLED_RELEASES, convert, differences, successors
from .rules import Rules
from .tree import Ontology


class Translation:
    def __init__(self, source: Ontology, families: Families, rule_tables: dict[str, Any], release: str) -> None:
        self.ontology = convert(source, release)
        self._source, self._source_families = source, families
        self._counterparts = differences(source.release).counterparts
        is_forward = release == BUNDLED_RELEASES[-1]
        added = differences(release).counterparts
        # The model never saw these, and only their titles tell them apart.
        self.untrained = frozenset(added if is_forward else ())
        # For each code of the source that has no plain equal, the codes that it may become, the nearest first.
        self._choices: dict[str, tuple[str, ...]]
        self._choices = {code: (nearest,) for code, nearest in self._counterparts.items() if source[code].billable}
        if is_forward:
            changed = {*self._choices, *(code for code in added.values() if source[code].billable)}
            self._choices = {code: successors(code, self.ontology) for code in changed}
        self._changed = {_answer(code, source): code for code in self._choices}
        self._answer = cache(lambda code: _answer(code, self.ontology))
        # One longer than the source, so that MISSING indexes itself.
        rows = [self.ontology._rows.get(self._counterparts.get(code, code), MISSING) for code in source._codes]
        self._rows = np.array([*rows, MISSING])
        self.families, self.rules = self._families(), Rules(self._rule_tables(rule_tables), self.ontology)

    def answers(self, answers: np.ndarray, batch: Batch) -> np.ndarray:
        """Takes and gives them as `Coder.answers` does."""
        rows, slots = np.divmod(answers, SLOTS)
        translated = np.where(answers == MISSING, MISSING, self._rows[rows] * SLOTS + slots)
        for position, column in np.argwhere(np.isin(answers, list(self._changed))).tolist():
            choices = self._choices[self._changed[answers[position, column]]]
            titles = [self.ontology[code].description for code in choices]
            chosen = fully_stated(titles, frozenset(batch.queries[position].tokens)) if len(choices) > 1 else 0
            translated[position, column] = self._answer(choices[chosen])
        return translated

    def family_mask(self, mask: np.ndarray, allows: Callable[[str], bool]) -> np.ndarray:
        """From a mask of this release's families, one of the source's that can lead to an allowed code."""
        mask = mask[: len(self._source_families)].copy()
        for code, choices in self._choices.items():
            mask[self._source_families.find(code)] |= any(map(allows, choices))
        return mask

    def _families(self) -> Families:
        """A family whose leaves are gone hands its number to their counterparts. Other new families go last."""
        old, rows_of = self._source_families, self.ontology._rows
        table = self._rows[np.column_stack([old.rows, old.forms])].tolist()
        of_row = np.full(len(rows_of), MISSING)
        gone = [self._source._rows[code] for code in self._counterparts if code in self._source._rows]
        stays = np.setdiff1d(np.flatnonzero(old.of_row != MISSING), gone)
        of_row[self._rows[stays]] = old.of_row[stays]
        vacant = {table[family][0]: family for family in np.flatnonzero(np.isin(old.rows, gone)).tolist()}
        for codes in differences(self.ontology.release).families:
            rows = [MISSING if code is None else rows_of[code] for code in codes]
            family = vacant.get(rows[0], len(table))
            table[family : family + 1] = [rows]
            of_row[[row for row in rows if row != MISSING and of_row[row] == MISSING]] = family
        columns = np.array(table, np.int32)
        # Where several families became one, each takes that one's forms.
        columns = columns[of_row[columns[:, 0]]]
        return Families({"rows": columns[:, 0], "forms": columns[:, 1:], "of_row": of_row}, self.ontology)

    def _rule_tables(self, tables: dict[str, Any]) -> dict[str, Any]:
        def nearest(code: str) -> str:
            return self._counterparts.get(code, code)

        history = [[codes, *map(nearest, row)] for codes, *row in tables["history"]]
        companions = [
            [codes, *(list(dict.fromkeys(map(nearest, group))) for group in groups)]
            for codes, *groups in tables["companions"]
        ]
        return tables | {"history": history, "companions": companions}


def _answer(code: str, ontology: Ontology) -> int:
    row, extension = ontology._require(code)
    return row * SLOTS + (0 if extension is None else 1 + ontology._extensions(row).index(extension))

"""The codes that the settings `include_codes` and `exclude_codes` leave."""

from collections.abc import Sequence

import numpy as np

from ..errors import NclError
from .codes import CodeRange, bare
from .families import Families
from .tree import Ontology


class CodeFilter:
    def __init__(self, ontology: Ontology, include: Sequence[str] | None, exclude: Sequence[str] | None) -> None:
        self._ontology = ontology
        self._excluded = self._select("exclude_codes", exclude or ())
        self._included = None if include is None else self._select("include_codes", include) - self._excluded
        self.is_active = include is not None or bool(exclude)

    def allows(self, code: str) -> bool:
        return code not in self._excluded if self._included is None else code in self._included

    def family_mask(self, families: Families) -> np.ndarray:
        """The families that have an allowed code."""
        mask = np.full(len(families), not self.is_active)
        if self.is_active:
            for row in np.flatnonzero(families.of_row >= 0).tolist():
                mask[families.of_row[row]] |= any(map(self.allows, self._ontology._own_codes(row)))
        return mask

    def _select(self, setting: str, patterns: Sequence[str]) -> set[str]:
        ontology = self._ontology
        if ontology._is_custom:
            return {code for pattern in patterns for code in self._select_as_typed(setting, pattern)}
        spellings = [(bare(code), code) for code in ontology._billable_codes()] if patterns else []
        selected: set[str] = set()
        for pattern in patterns:
            codes = CodeRange.parse(pattern)
            matches = {code for spelling, code in spellings if codes.holds(spelling)} if codes.first else set()
            if pattern in ontology:
                # A block such as M05-M14 holds codes, M1A, that do not sort between its ends.
                row, extension = ontology._require(pattern)
                matches.update(() if extension else ontology._billable_codes(row))
            if not matches:
                raise NclError(
                    f"'{pattern}' in {setting} matches no code of {ontology.system}; "
                    "give a prefix such as E11 or a range such as I60-I69."
                )
            selected |= matches
        return selected

    def _select_as_typed(self, setting: str, pattern: str) -> list[str]:
        """A code with those below it, or else a prefix. The order of a user's codes means nothing, so no range does."""
        ontology = self._ontology
        if pattern in ontology:
            return ontology._billable_codes(ontology._require(pattern)[0])
        matches = [code for code in ontology._billable_codes() if pattern and code.startswith(pattern)]
        if not matches:
            raise NclError(f"'{pattern}' in {setting} matches no code of {ontology.system}; give a code or its start.")
        return matches

"""Gives wordings of ICD-10-CM codes their ICD-9-CM code, through the GEMs."""

import re
from collections import defaultdict

from ..ontology.defaults import best_title, fully_stated, tells_apart
from ..ontology.families import default_leaf
from ..ontology.gems import Gem
from ..ontology.ranges import bare
from ..ontology.tree import Ontology
from ..text.cues import mark_negated
from ..text.normalise import Normaliser

# A fourth digit of 8 or 9, or a fifth of 9, is for what has no code of its own.
_RESIDUAL = re.compile(r"E?\w{3}(?:[89]\d?|\d9)")


class Translator:
    def __init__(self, icd10: Ontology, icd9: Ontology, backward: Gem, forward: Gem, normalise: Normaliser) -> None:
        self._icd10, self._icd9, self._backward, self._normalise = icd10, icd9, backward, normalise
        self._sources = defaultdict(list)
        for source, rows in forward.rows.items():
            for row in rows:
                if not row.scenario and source in icd9:
                    self._sources[row.target].append(source)

    def __call__(self, text: str, code: str) -> str | None:
        """The GEMs often offer several codes, and the wording chooses."""
        stated = self._tokens(text)
        known = self._known_code(code, stated)
        if known is None:
            return None
        # A combination's first code is the one that is sequenced first.
        offered = (each for scenario in self._backward.scenarios(known) for each in scenario.choices[0])
        targets = [each for each in dict.fromkeys(offered) if each in self._icd9]
        if not targets:
            return None
        best = (
            self._choose(targets, stated | self._tokens(self._icd10[code].description)) if targets[1:] else targets[0]
        )
        # Where ICD-9-CM is the finer of the two, as for benign hypertension, only the forward GEM has its codes.
        finer = [best, *self._sources.get(known, ())]
        return self._icd9[finer[fully_stated(self._titles(finer), stated)]].code

    def _choose(self, targets: list[str], stated: frozenset[str]) -> str:
        best = targets[best_title(self._titles(targets), stated)]
        residuals = [each for each in targets if _RESIDUAL.fullmatch(each)] or [best]
        residual = residuals[best_title(self._titles(residuals), stated)]
        return best if tells_apart(self._titles([best, residual]), stated) else residual

    def _tokens(self, text: str) -> frozenset[str]:
        return frozenset(mark_negated(self._normalise(text)))

    def _known_code(self, code: str, stated: frozenset[str]) -> str | None:
        row, extension = self._icd10._require(code)
        if extension is not None and "subsequent" in extension.title:
            return None  # The GEMs send all of these to a few codes for aftercare.
        if extension is None:
            row = default_leaf(self._icd10, row, stated)
            choices = self._icd10._extensions(row)
            extension = choices[best_title([each.title for each in choices], frozenset())] if choices else None
        billable = bare(self._icd10._spell(row, extension)[0])
        return billable if billable in self._backward else self._backward.codes.stand_in(billable)

    def _titles(self, codes: list[str]) -> list[str]:
        return [self._icd9[code].description for code in codes]

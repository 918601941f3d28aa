"""Gives wordings of ICD-10-CM codes their ICD-9-CM code, through the GEMs."""

import re
from collections import Counter, defaultdict

from ...ontology.codes import bare
from ...ontology.families import best_title, default_leaf, fully_stated, tells_apart
from ...ontology.gems import Gem
from ...ontology.releases import BUNDLED_RELEASES, differences
from ...ontology.tree import Ontology
from ...text.cues import mark_negated
from ...text.normalise import Normaliser

# A fourth digit of 8 or 9, or a fifth of 9, is for what has no code of its own.
_RESIDUAL = re.compile(r"E?\w{3}(?:[89]\d?|\d9)")


class Translator:
    def __init__(self, icd10: Ontology, icd9: Ontology, backward: Gem, forward: Gem, normalise: Normaliser) -> None:
        self._icd10, self._icd9, self._backward, self._normalise = icd10, icd9, backward, normalise
        self._votes: dict[str, Counter[str]] = defaultdict(Counter)
        self._sources = defaultdict(list)
        for source, rows in forward.rows.items():
            for row in rows:
                if not row.scenario and source in icd9:
                    self._sources[row.target].append(source)

    def learn(self, text: str, code: str, icd9_code: str) -> None:
        """Takes note of a wording that both systems have. It tells which of the GEMs' targets is the usual one."""
        stated = self._tokens(text)
        if billable := self._billable(code, stated):
            leaf = bare(self._icd9._codes[default_leaf(self._icd9, self._icd9._require(icd9_code)[0], stated)])
            # For a code that is newer than the GEMs, this is a better guide than its parent.
            if billable not in self._backward or leaf in self._targets(billable):
                self._votes[billable][leaf] += 1

    def __call__(self, text: str, code: str) -> str | None:
        stated = self._tokens(text)
        billable = self._billable(code, stated)
        if billable is None:
            return None
        known = billable if billable in self._backward else self._backward.codes.stand_in(billable) or ""
        targets = self._targets(known)
        if billable in self._votes:
            best = self._votes[billable].most_common(1)[0][0]
        elif len(targets) > 1:
            best = self._choose(targets, stated | self._tokens(self._icd10[code].description))
        elif targets:
            best = targets[0]
        else:
            return None
        # Where ICD-9-CM is the finer of the two, as for benign hypertension, only the forward GEM has its codes.
        finer = [best, *targets, *self._sources.get(known, ())]
        if len(set(finer)) > 1:
            best = finer[fully_stated(self._titles(finer), stated)]
        return self._icd9[best].code

    def _targets(self, code: str) -> list[str]:
        # A combination's first code is the one that is sequenced first.
        offered = (each for scenario in self._backward.scenarios(code) for each in scenario.choices[0])
        return [each for each in dict.fromkeys(offered) if each in self._icd9]

    def _choose(self, targets: list[str], stated: frozenset[str]) -> str:
        best = targets[best_title(self._titles(targets), stated)]
        residuals = [each for each in targets if _RESIDUAL.fullmatch(each)] or [best]
        residual = residuals[best_title(self._titles(residuals), stated)]
        return best if tells_apart(self._titles([best, residual]), stated) else residual

    def _tokens(self, text: str) -> frozenset[str]:
        return frozenset(mark_negated(self._normalise(text)))

    def _billable(self, code: str, stated: frozenset[str]) -> str | None:
        row, extension = self._icd10._require(code)
        if extension is not None and "subsequent" in extension.title:
            return None  # The GEMs send all of these to a few codes for aftercare.
        if extension is None:
            row = default_leaf(self._icd10, row, stated)
            choices = self._icd10._extensions(row)
            extension = choices[best_title([each.title for each in choices], frozenset())] if choices else None
        billable = self._icd10._spell(row, extension)[0]
        # The GEMs know a code of the newest release by the one that it was carved from.
        return bare(differences(BUNDLED_RELEASES[-1]).counterparts.get(billable, billable))

    def _titles(self, codes: list[str]) -> list[str]:
        return [self._icd9[code].description for code in codes]

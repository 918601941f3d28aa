"""Hands what a model has for each family, such as its aliases, to the families of another release."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from ...arrays import Arrays, starts_of
from ...candidates.disck import pack_mention_words
from ...linking.known_terms import KnownTerms
from ...model.bundle import Bundle
from ...ontology.defaults import fully_stated
from ...ontology.families import MISSING, Families
from ...text.cues import mark_negated
from ..parts.commonness import ALL_ALIASES, Commonness
from ..parts.corpus import NOT_A_DIAGNOSIS, Example
from ..parts.labelling import SOURCES, wording_key
from ..update.known import keyed_examples
from .succession import Succession

# Sources that say outright which code a wording has. A category's title and a cross-reference only point to one.
_OUTRIGHT = ("title", "inclusion", "index")


def stated_families(examples: Sequence[Example]) -> dict[frozenset[str], int]:
    """By wording, the family that a release gives it to, if there is just one."""
    claims: dict[frozenset[str], set[int]] = {}
    for example in examples:
        if example.source in _OUTRIGHT:
            claims.setdefault(wording_key(example.words), set()).add(example.family)
    return {key: min(families) for key, families in claims.items() if len(families) == 1}


class Inheritance:
    """A new family is `kept` if it has a leaf that stays. The others are new, or are parts of a code that was split."""

    def __init__(
        self, base: Bundle, families: Families, succession: Succession, stated: Mapping[frozenset[str], int]
    ) -> None:
        self._base, self._families, self._succession, self._stated = base, families, succession, stated
        old, new = succession.old, succession.new
        # By old family: the new one that takes its place, and whether that has one of its leaves.
        successors = map(succession.of_row, base.families.rows.tolist())
        self.heirs = np.array([MISSING if row is None else families.of_row[row] for row in successors])
        self._stays = np.zeros(len(self.heirs), bool)
        # By new family: the old one that it continues, and whether its title says something else now.
        self.kept = np.full(len(families), MISSING)
        self.is_retitled = np.zeros(len(families), bool)
        # The row that stands for a family goes last, so that it has the last word.
        for row in [*np.flatnonzero(base.families.of_row != MISSING).tolist(), *base.families.rows.tolist()]:
            if succession.stays(old._codes[row]):
                new_row = new._rows[old._codes[row]]
                before, after = base.families.of_row[row], families.of_row[new_row]
                self.heirs[before], self._stays[before], self.kept[after] = after, True, before
                self.is_retitled[after] |= old._titles[row].casefold() != new._titles[new_row].casefold()
        self.is_changed = (self.kept == MISSING) | self.is_retitled
        self._moves = [(example, self._moved(example, key)) for example, key in base.stage(keyed_examples)]

    def inherited(self) -> list[Example]:
        return [after for _, after in self._moves if after]

    def news(self, of_release: Sequence[Example]) -> list[Example]:
        """The release's wordings that the model has to learn: those of changed codes, and new inclusion terms."""
        known, taken = self._base.stage(KnownTerms), {key for _, key in self._base.stage(keyed_examples)}

        def is_news(example: Example) -> bool:
            if self.is_changed[example.family]:
                return example.source in _OUTRIGHT or wording_key(example.words) not in taken
            return example.source == "inclusion" and not known.has_wording(example.words)

        return list(filter(is_news, of_release))

    def commonness(self, news: Sequence[Example]) -> np.ndarray:
        """An old family's tallies go where its aliases went, in proportion. A kept family keeps its own too."""
        old, frequencies, size = Commonness.of(self._base), np.zeros(len(self.kept)), len(self.heirs)
        moves = [(before, after) for before, after in self._moves if after and after.family != NOT_A_DIAGNOSIS]
        totals = np.bincount([before.family for before, _ in moves], [before.weight for before, _ in moves], size)
        shares = sparse.dok_matrix((len(self.kept), size))
        for before, after in moves:
            if self.kept[after.family] != before.family:
                shares[after.family, before.family] += before.weight / totals[before.family]
                if before.source == "lexicon":
                    frequencies[after.family] = max(frequencies[after.family], old.frequencies[before.family])
        is_kept = self.kept != MISSING
        tallies = shares.tocsr() @ old.tallies + old.tallies[self.kept] * is_kept[:, None]
        counted = np.bincount([example.family for example in news], minlength=len(tallies))
        tallies[:, ALL_ALIASES] = np.maximum(tallies[:, ALL_ALIASES], counted)
        return Commonness(np.maximum(frequencies, old.frequencies[self.kept] * is_kept), tallies).packed()

    def disck(self) -> Arrays:
        """DiscK's words of labelled mentions go to a family's heir. A kept family keeps its own too."""
        arrays = self._base["disck"]
        old = np.split(arrays["mention_words"], starts_of(arrays["mention_word_counts"])[1:-1])
        words: list[set[int]] = [set() if before == MISSING else set(old[before].tolist()) for before in self.kept]
        for own, heir in zip(old, self.heirs.tolist(), strict=True):
            if heir != MISSING:
                words[heir].update(own.tolist())
        return arrays | pack_mention_words(words)

    def _moved(self, example: Example, key: frozenset[str]) -> Example | None:
        stated = self._stated.get(key)
        if example.family == NOT_A_DIAGNOSIS:
            return None if stated is not None and self.is_changed[stated] else example
        heir = int(self.heirs[example.family])
        if self._stays[example.family]:
            is_still_title = example.source == "title" and not self.is_retitled[heir]
            # A new code takes its own wordings from the code that had them until now.
            family = stated if stated is not None and self.is_changed[stated] and not is_still_title else heir
        else:
            is_still_title = False
            family = stated if stated is not None else self._part(example, heir)
        if family == MISSING:
            return None
        if example.source == "title" and not is_still_title:
            return example._replace(family=family, source="inclusion", weight=SOURCES["inclusion"][1])
        return example._replace(family=family)

    def _part(self, example: Example, heir: int) -> int:
        """Of a code that was split, the part whose title the wording states in full; otherwise the heir."""
        old, new = self._succession.old, self._succession.new
        old_row = self._base.families.rows[example.family]
        row = new._rows.get(old._codes[old_row])
        if row is None:
            return heir
        parts = list(dict.fromkeys(self._families.of_row[new._leaf_rows(row)].tolist()))
        titles = [old._titles[old_row], *(new._titles[self._families.rows[part]] for part in parts)]
        return [heir, *parts][fully_stated(titles, frozenset(mark_negated(example.words)))]

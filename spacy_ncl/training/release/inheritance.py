"""Carries what a model has for each family, and its rule tables, over to the codes of another release."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ...arrays import Arrays, pack_json, starts_of, unpack_json
from ...candidates.disck import pack_mention_words
from ...linking.known_terms import KnownTerms
from ...model.bundle import Bundle
from ...ontology.families import MISSING, Families, fully_stated
from ...ontology.rules import KEEP_ACTIVE
from ...ontology.typed import billable_choices
from ...text.cues import mark_negated
from ..parts.corpus import NOT_A_DIAGNOSIS, TrainingExample
from ..parts.indexing import ALL_ALIASES, Commonness
from ..parts.labelling import SOURCES, wording_key
from ..parts.rehearsal import keyed_examples
from .succession import Succession

# Sources that state which code a wording has. A category's title and a cross-reference only point to one.
_AUTHORITATIVE = ("title", "inclusion", "index")
_NO_FORM = "-"


def stated_families(examples: Sequence[TrainingExample]) -> dict[frozenset[str], int]:
    """By wording, the family that a release gives it to, if there is just one."""
    claims: dict[frozenset[str], set[int]] = {}
    for example in examples:
        if example.source in _AUTHORITATIVE:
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
        rows = map(succession.of_row, base.families.rows.tolist())
        self.successors = np.array([MISSING if row is None else families.of_row[row] for row in rows])
        self._stays = np.zeros(len(self.successors), bool)
        # By new family: the old one that it continues, and whether its title says something else now.
        self.kept = np.full(len(families), MISSING)
        self.is_retitled = np.zeros(len(families), bool)
        # The row that stands for a family goes last, so that it overrides the others.
        for row in [*np.flatnonzero(base.families.of_row != MISSING).tolist(), *base.families.rows.tolist()]:
            if succession.stays(old._codes[row]):
                new_row = new._rows[old._codes[row]]
                before, after = base.families.of_row[row], families.of_row[new_row]
                self.successors[before], self._stays[before], self.kept[after] = after, True, before
                self.is_retitled[after] |= old._titles[row].casefold() != new._titles[new_row].casefold()
        self.is_changed = (self.kept == MISSING) | self.is_retitled
        self._moves = [(example, self._moved(example, key)) for example, key in base.stage(keyed_examples)]

    def inherited(self) -> list[TrainingExample]:
        return [after for _, after in self._moves if after]

    def new_examples(self, of_release: Sequence[TrainingExample]) -> list[TrainingExample]:
        """The release's wordings that the model has to learn: those of changed codes, and new inclusion terms."""
        known, taken = self._base.stage(KnownTerms), {key for _, key in self._base.stage(keyed_examples)}

        def is_new(example: TrainingExample) -> bool:
            if self.is_changed[example.family]:
                return example.source in _AUTHORITATIVE or wording_key(example.words) not in taken
            return example.source == "inclusion" and not known.has_wording(example.words)

        return list(filter(is_new, of_release))

    def commonness(self, new_examples: Sequence[TrainingExample]) -> np.ndarray:
        """An old family's tallies go where its aliases went, in proportion. A kept family keeps its own too."""
        old, frequencies, size = Commonness.of(self._base), np.zeros(len(self.kept)), len(self.successors)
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
        counted = np.bincount([example.family for example in new_examples], minlength=len(tallies))
        tallies[:, ALL_ALIASES] = np.maximum(tallies[:, ALL_ALIASES], counted)
        return Commonness(np.maximum(frequencies, old.frequencies[self.kept] * is_kept), tallies).packed()

    def disck(self) -> Arrays:
        """DiscK's words of labelled mentions go to a family's successor. A kept family keeps its own too."""
        arrays = self._base["disck"]
        old = np.split(arrays["mention_words"], starts_of(arrays["mention_word_counts"])[1:-1])
        words: list[set[int]] = [set() if before == MISSING else set(old[before].tolist()) for before in self.kept]
        for own, successor in zip(old, self.successors.tolist(), strict=True):
            if successor != MISSING:
                words[successor].update(own.tolist())
        return arrays | pack_mention_words(words)

    def _moved(self, example: TrainingExample, key: frozenset[str]) -> TrainingExample | None:
        stated = self._stated.get(key)
        if example.family == NOT_A_DIAGNOSIS:
            return None if stated is not None and self.is_changed[stated] else example
        successor = int(self.successors[example.family])
        if self._stays[example.family]:
            is_still_title = example.source == "title" and not self.is_retitled[successor]
            # A new code takes its own wordings from the code that had them until now.
            family = stated if stated is not None and self.is_changed[stated] and not is_still_title else successor
        else:
            is_still_title = False
            family = stated if stated is not None else self._part(example, successor)
        if family == MISSING:
            return None
        if example.source == "title" and not is_still_title:
            return example._replace(family=family, source="inclusion", weight=SOURCES["inclusion"][1])
        return example._replace(family=family)

    def _part(self, example: TrainingExample, successor: int) -> int:
        """Of a code that was split, the part whose title the wording states in full; otherwise the successor."""
        old, new = self._succession.old, self._succession.new
        old_row = self._base.families.rows[example.family]
        row = new._rows.get(old._codes[old_row])
        if row is None:
            return successor
        parts = list(dict.fromkeys(self._families.of_row[new._leaf_rows(row)].tolist()))
        titles = [old._titles[old_row], *(new._titles[self._families.rows[part]] for part in parts)]
        return [successor, *parts][fully_stated(titles, frozenset(mark_negated(example.words)))]


def listed_sides(base: Bundle, succession: Succession) -> dict[str, list[str]]:
    """The table is not stored. Its rows are the families that answer a side with another family's code."""
    families, codes, listed = base.families, base.ontology._codes, {}
    for family, (_, *forms) in enumerate(families.forms.tolist()):
        if any(row != MISSING and families.of_row[row] != family for row in forms):
            code = succession.of_code(codes[families.rows[family]])
            right, left, both = (None if row == MISSING else succession.of_code(codes[row]) for row in forms)
            if code and right and left:
                listed[code] = [right, left, both or _NO_FORM]
    return listed


def carry_rules(base: Bundle, succession: Succession, new_examples: Sequence[TrainingExample]) -> Arrays:
    tables = unpack_json(base["rules"]["tables"])
    tables["history"] = _history(tables["history"], succession)
    tables["companions"] = [
        [codes, *filter(None, (_choices(group, succession) for group in groups))]
        for codes, *groups in tables["companions"]
    ]
    tables["shared_with_other_system"] = [code for code in tables["shared_with_other_system"] if code in succession.new]
    # The list of non-diagnoses overrides every score, so it must not hold a new code's wording.
    coded, normalise = {wording_key(example.words) for example in new_examples}, base.vocabulary.normalise
    tables["not_diagnoses"] = [text for text in tables["not_diagnoses"] if wording_key(normalise(text)) not in coded]
    return base["rules"] | {"tables": pack_json(tables)}


def _history(rows: list[list[str]], succession: Succession) -> list[list[Any]]:
    """A row whose code has no successor goes, which leaves its codes to the wider range around them."""
    carried = (
        [codes, *(code if code == KEEP_ACTIVE else succession.of_code(code) for code in history)]
        for codes, *history in rows
    )
    return [row for row in carried if all(row)]


def _choices(group: list[str], succession: Succession) -> list[str]:
    """The first is the default, and without it there is no group. A code that was split offers all its parts."""
    new = succession.new
    if succession.of_code(group[0]) is None:
        return []
    successors = [billable_choices(each, new)[0] for code in group if (each := succession.of_code(code))]
    parts = [
        each for code in group if code in new and not succession.stays(code) for each in billable_choices(code, new)
    ]
    return list(dict.fromkeys(successors + parts))

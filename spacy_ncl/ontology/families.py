"""The units that are searched and ranked.

A family is a leaf together with its right, left and bilateral forms. Side and extension are chosen last, by rule,
so the forms share what is known about them and 74,000 billable codes become a search over about 26,000.
"""

from collections import defaultdict
from collections.abc import Iterator, Set

import numpy as np
from rapidfuzz import fuzz

from ..storage import Arrays
from ..text.cues import SIDE_WORDS, Side, stated_side
from ..text.normalise import BREAK, Normaliser
from .defaults import best_title
from .tree import Ontology

MISSING = -1
_SAME = 88  # How alike, in percent, two titles must be to differ only by side.
_SAYS_NOTHING = frozenset([BREAK, "unspecified", "of", "the", "side", "eye", "ear", "eyes", "ears", *SIDE_WORDS])


class Families:
    def __init__(self, arrays: Arrays, ontology: Ontology) -> None:
        self._ontology = ontology
        # For each family and Side, the ontology row to answer with, or MISSING.
        self.forms = arrays["forms"]
        # The row whose title stands for the family.
        self.rows = arrays["rows"]
        self.of_row = arrays["of_row"]
        self.sided = self.forms[:, Side.RIGHT] != self.forms[:, Side.LEFT]
        # Rows that answer for a sided family when no side is stated.
        self.stand_ins = frozenset(self.forms[self.sided, Side.UNSTATED].tolist())

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, code: str, stated: Set[str] = frozenset()) -> int | None:
        """The family of a code. An incomplete code is taken down to the leaf that `stated` fits best."""
        found = self._ontology._locate(code)
        return None if found is None else int(self.of_row[default_leaf(self._ontology, found[0], stated)])

    def codes(self, family: int) -> list[str]:
        """The billable codes that a family can answer with."""
        rows = dict.fromkeys(row for row in self.forms[family].tolist() if row != MISSING)
        return [code for row in rows for code in self._ontology._billable_codes(row)]

    def is_complete(self, code: str) -> bool:
        """Whether a code is a leaf, with or without its extension."""
        return bool(self.of_row[self._ontology._require(code)[0]] != MISSING)


def default_leaf(ontology: Ontology, row: int, stated: Set[str]) -> int:
    while not ontology._is_leaf[row]:
        children = ontology._child_rows[row]
        # The residual "unspecified" code comes last, so it should win ties.
        row = children[::-1][best_title([ontology._titles[child] for child in children[::-1]], stated)]
    return row


def group_families(ontology: Ontology, *, fold_sides: bool) -> Arrays:
    leaves = [row for row, is_leaf in enumerate(ontology._is_leaf) if is_leaf]
    groups = dict(_SideGrouper(ontology, leaves).groups()) if fold_sides else {}
    of_row = np.full(len(ontology._codes), MISSING, np.int32)
    forms: list[list[int]] = []
    rows: list[int] = []
    for leaf in leaves:
        if of_row[leaf] == MISSING:
            members, answers = groups.get(leaf, ([leaf], [leaf] * len(Side)))
            of_row[members] = len(rows)
            rows.append(members[0])
            forms.append(answers)
    return {"forms": np.array(forms, np.int32), "rows": np.array(rows, np.int32), "of_row": of_row}


class _SideGrouper:
    """Finds the forms of a leaf from the titles, as the code set does not list them."""

    def __init__(self, ontology: Ontology, leaves: list[int]) -> None:
        self._ontology = ontology
        normalise = Normaliser({})
        self._words = {row: normalise(ontology._titles[row]) for row in leaves}
        self._gist = {row: " ".join(sorted(set(words) - _SAYS_NOTHING)) for row, words in self._words.items()}
        self._side = {row: stated_side(words) for row, words in self._words.items()}

    def groups(self) -> Iterator[tuple[int, tuple[list[int], list[int]]]]:
        """For each member of a family: the members, the one that stands for it first, and the answer by Side."""
        pairs = list(self._pairs())
        nearest = {pair: [self._nearest(pair, side) for side in (Side.UNSTATED, Side.BILATERAL)] for pair in pairs}
        claims = defaultdict(list)
        for pair, rows in nearest.items():
            for row in rows:
                if row != MISSING and self._likeness(row, pair[0]) >= _SAME:
                    claims[row].append(pair)
        owner = {row: max(claim, key=lambda pair: self._likeness(row, pair[0])) for row, claim in claims.items()}
        for pair, (unstated, bilateral) in nearest.items():
            members = [row for row in (unstated, *pair, bilateral) if row in pair or owner.get(row) == pair]
            answers = [unstated, *pair, bilateral if bilateral in members else MISSING]
            yield from ((member, (members, answers)) for member in members)

    def _pairs(self) -> Iterator[tuple[int, int]]:
        by_gist: dict[tuple[str, str], dict[Side, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, side in self._side.items():
            # Not mirror images: the heart's chambers, and codes where right is dominant and left is not by default.
            if side in (Side.RIGHT, Side.LEFT) and not any(w in self._gist[row] for w in ("dominant", "ventricle")):
                key = " ".join(word for word in self._words[row] if word not in SIDE_WORDS and word != BREAK)
                by_gist[self._ontology._codes[row][:3], key][side].append(row)
        for sides in by_gist.values():
            yield from zip(sides[Side.RIGHT], sides[Side.LEFT], strict=False)

    def _nearest(self, pair: tuple[int, int], side: Side) -> int:
        lineage = self._ontology._lineage_rows(pair[1])
        common = [row for row in self._ontology._lineage_rows(pair[0]) if row in lineage]
        for ancestor in common[: 2 if side is Side.UNSTATED else 1]:
            rows = [
                row
                for row in self._ontology._leaf_rows(ancestor)
                if self._side[row] is side
                and "left" not in self._words[row]
                and self._likeness(row, pair[0]) >= (50 if "unspecified" in self._words[row] else _SAME)
            ]
            if rows:
                return max(rows, key=lambda row: (self._likeness(row, pair[0]), row))
        return MISSING

    def _likeness(self, row: int, other: int) -> float:
        return fuzz.ratio(self._gist[row], self._gist[other])

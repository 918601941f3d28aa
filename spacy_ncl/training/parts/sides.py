"""Groups an ontology's leaves into families. The code set does not list a leaf's sided forms, so titles must tell."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from rapidfuzz import fuzz

from ...arrays import Arrays
from ...ontology.families import MISSING
from ...ontology.tree import Ontology
from ...text.cues import SIDE_WORDS, Side, stated_side
from ...text.normalise import BREAK, Normaliser

SIDE_NEUTRAL_WORDS = frozenset([BREAK, "unspecified", "of", "the", "side", "eye", "ear", "eyes", "ears", *SIDE_WORDS])
_WIDER_SITES = frozenset(["part", "site", "bone", "joint", "limb", "extremity", "heterotropia", "abdominal"])
# The code set puts a named finger of unstated side under these.
_NAMED_BUT_UNSIDED = ("other finger", "other metacarpal")
_normalise = Normaliser({})


def group_families(ontology: Ontology, listed: Mapping[str, Sequence[str]], *, fold_sides: bool) -> Arrays:
    """`listed` gives the right, left and bilateral forms of codes for which the titles do not."""
    leaves = [row for row, is_answer in enumerate(ontology._is_answer) if is_answer]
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
    for code, sides in listed.items() if fold_sides else ():
        forms[of_row[ontology._rows[code]]][1:] = [ontology._rows.get(each, MISSING) for each in sides]
    return {"forms": np.array(forms, np.int32), "rows": np.array(rows, np.int32), "of_row": of_row}


class _SideGrouper:
    def __init__(self, ontology: Ontology, leaves: list[int]) -> None:
        self._ontology = ontology
        self._words = {row: _normalise(ontology._titles[row]) for row in leaves}
        self._gist = {row: " ".join(sorted(set(words) - SIDE_NEUTRAL_WORDS)) for row, words in self._words.items()}
        self._side = {row: stated_side(words) for row, words in self._words.items()}

    def groups(self) -> Iterator[tuple[int, tuple[list[int], list[int]]]]:
        """For each member of a family: the members, the one that stands for it first, and the answer by Side."""
        pairs = list(self._pairs())
        nearest = {pair: [self._nearest(pair, side) for side in (Side.UNSTATED, Side.BILATERAL)] for pair in pairs}
        claims = defaultdict(list)
        for pair, rows in nearest.items():
            for row in rows:
                if row != MISSING and self._differ_by_side_only(row, pair[0]):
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
                and (self._differ_by_side_only(row, pair[0]) or self._can_stand_in(row, pair[0]))
            ]
            if rows:
                return max(rows, key=lambda row: self._preference(row, pair[0]))
        return MISSING

    def _differ_by_side_only(self, row: int, other: int) -> bool:
        """Words are compared by their starts, as a bilateral title has plurals."""
        starts = ({word.removesuffix("s")[:5] for word in self._gist[each].split()} for each in (row, other))
        return not set.symmetric_difference(*starts) or self._likeness(row, other) >= 96

    def _can_stand_in(self, row: int, other: int) -> bool:
        """A vaguer code. It may name a wider site, but no condition that the sided title lacks."""
        added = set(self._gist[row].split()) - set(self._words[other]) - _WIDER_SITES
        is_sibling = self._ontology._parents[row] == self._ontology._parents[other]
        is_vague = "unspecified" in self._words[row] or self._takes_named(row, other)
        return is_vague and (is_sibling or not added) and self._likeness(row, other) >= 50

    def _takes_named(self, row: int, other: int) -> bool:
        title = self._ontology._titles[row]
        return any(phrase in title and phrase.split()[1] in self._words[other] for phrase in _NAMED_BUT_UNSIDED)

    def _preference(self, row: int, other: int) -> tuple[bool, float, int]:
        return (
            self._differ_by_side_only(row, other),
            self._likeness(row, other) + 15 * self._takes_named(row, other),
            row,
        )

    def _likeness(self, row: int, other: int) -> float:
        return fuzz.ratio(self._gist[row], self._gist[other])

"""Compares two releases of a code set: the successor of each old leaf, and the codes that differ."""

import re
from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from ...ontology.families import MISSING, Families, best_title
from ...ontology.tree import Ontology
from ...text.cues import mark_negated, stated_side
from ...text.normalise import Normaliser
from ..parts.labelling import wording_key
from ..sources.alias import nearest_code

_RESIDUAL = re.compile(r"\b(?:other|unspecified|not elsewhere|without)\b", re.IGNORECASE)
_normalise = Normaliser({})


class Succession:
    """A leaf that stays is its own successor. One that is split, merged or retired may have another, or none."""

    def __init__(self, old: Ontology, new: Ontology) -> None:
        self.old, self.new = old, new
        leaves = [row for row, is_leaf in enumerate(old._is_leaf) if is_leaf]
        self._displaced = [row for row in leaves if not self.stays(old._codes[row])]
        self._successors = {row: new._rows.get(old._codes[row]) for row in leaves}
        self._successors |= {row: self._by_place(row) for row in self._displaced}

    def stays(self, code: str) -> bool:
        """Whether a code is a leaf in both releases."""
        return all(code in each._rows and each._is_leaf[each._rows[code]] for each in (self.old, self.new))

    def of_row(self, row: int) -> int | None:
        return self._successors.get(row)

    def of_code(self, code: str) -> str | None:
        """Takes a leaf, with or without its extension, and gives a leaf without one."""
        row = self.of_row(self.old._require(code)[0])
        return None if row is None else self.new._codes[row]

    def follow_wordings(self, stated: Mapping[frozenset[str], int], families: Families, normalise: Normaliser) -> None:
        """Where the new release gives an old title to a code, that says more than the place in the tree."""
        for row in self._displaced:
            words, by_place = normalise(self.old._titles[row]), self._successors[row]
            family = stated.get(wording_key(words), None if by_place is None else families.of_row[by_place])
            if family is not None:
                form = families.forms[family, stated_side(words)]
                # The form for no side may be a vaguer code of another family.
                is_member = form != MISSING and families.of_row[form] == family
                self._successors[row] = int(form if is_member else families.rows[family])

    def _by_place(self, old_row: int) -> int | None:
        code, new = self.old._codes[old_row], self.new
        nearest = nearest_code(new, code)
        if nearest is None:
            return None
        stated = frozenset(mark_negated(_normalise(self.old._titles[old_row])))
        if nearest == code:
            return self._descend(new._rows[code], stated, must_be_residual=False)
        # A condition that loses its code goes to "other", and never to a sibling that names another condition.
        return self._descend(new._require(nearest)[0], stated | {"other"}, must_be_residual=True)

    def _descend(self, row: int, stated: Set[str], *, must_be_residual: bool) -> int | None:
        new = self.new
        while not new._is_leaf[row]:
            children = new._child_rows[row][::-1]
            residual = [child for child in children if _RESIDUAL.search(new._titles[child])]
            if must_be_residual and not residual and len(children) > 1:
                return None
            choices = residual or children
            row = choices[best_title([new._titles[child] for child in choices], stated)]
        return row


class Changes(NamedTuple):
    """Each list has a line for each code."""

    headline: str
    added: list[str]
    retired: list[str]
    retitled: list[str]

    def lines(self, most: int | None = None) -> Iterator[str]:
        """With at most so many codes of each kind."""
        yield self.headline
        for heading, codes in (("Added", self.added), ("Retired", self.retired), ("Retitled", self.retitled)):
            if codes:
                shown = codes[:most]
                yield from ("", f"{heading}:", *(f"  {line}" for line in shown))
                if len(shown) < len(codes):
                    yield f"  ... and {len(codes) - len(shown):,} more, in the model card"


def compare(succession: Succession) -> Changes:
    old, new = _titles(succession.old), _titles(succession.new)
    added = [f"{code}  {title}" for code, title in new.items() if code not in old]
    retired = [
        f"{code}  {title} (now {succession.of_code(code) or 'no code'})"
        for code, title in old.items()
        if code not in new
    ]
    retitled = [f"{code}  {title} (was: {old[code]})" for code, title in new.items() if old.get(code, title) != title]
    headline = (
        f"From release {succession.old.release} to {succession.new.release}: {len(new):,} billable codes, "
        f"{len(added):,} added, {len(retired):,} retired, {len(retitled):,} retitled."
    )
    return Changes(headline, added, retired, retitled)


def _titles(ontology: Ontology) -> dict[str, str]:
    return {code: ontology[code].description for code in ontology._billable_codes()}

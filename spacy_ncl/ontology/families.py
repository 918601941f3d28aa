"""The units that are searched and ranked.

A family is a leaf together with its right, left and bilateral forms. Side and extension are chosen last, by rule,
so the forms share what is known about them and 74,000 billable codes become a search over about 26,000.
"""

from collections.abc import Set

from ..arrays import Arrays
from ..text.cues import Side
from .defaults import best_title, tells_apart
from .tree import Ontology

MISSING = -1


class Families:
    def __init__(self, arrays: Arrays, ontology: Ontology) -> None:
        self._ontology = ontology
        # For each family and Side, the ontology row to answer with, or MISSING.
        self.forms = arrays["forms"]
        # The row whose title stands for the family.
        self.rows = arrays["rows"]
        self.of_row = arrays["of_row"]
        self.sided = (self.forms != self.forms[:, :1]).any(1)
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
        return [code for row in rows for code in self._ontology._own_codes(row)]

    def is_complete(self, code: str) -> bool:
        """Whether a code is a leaf, with or without its extension."""
        return bool(self.of_row[self._ontology._require(code)[0]] != MISSING)


def default_leaf(ontology: Ontology, row: int, stated: Set[str]) -> int:
    while not ontology._is_answer[row]:
        children = ontology._child_rows[row]
        # The residual "unspecified" code comes last, so it should win ties.
        titles = [ontology._titles[child] for child in children[::-1]]
        usual = _usual_icd9_child(ontology, row) if ontology.system == "icd9cm" else None
        row = children[::-1][best_title(titles, stated)] if usual is None or tells_apart(titles, stated) else usual
    return row


def _usual_icd9_child(ontology: Ontology, row: int) -> int | None:
    """ICD-9-CM says "unspecified" with a fourth digit of 9 and a fifth of 0. Diabetes has 250.9 for complications."""
    code = ontology._codes[row]
    return ontology._rows.get(code + ("0" if "." in code else ".0" if code in ("249", "250") else ".9"))

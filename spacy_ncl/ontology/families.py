"""The units that are searched and ranked.

A family is a leaf together with its right, left and bilateral forms. Side and extension are chosen last, by rule,
so the forms share what is known about them and 74,000 billable codes become a search over about 26,000.
"""

import re
from collections.abc import Iterable, Sequence, Set
from functools import lru_cache

from ..arrays import Arrays
from ..text.cues import NEGATED, Side, mark_negated
from ..text.normalise import Normaliser
from .tree import Ontology

# Words that a title may hold without the text having said them. The second row is the coding guidelines' defaults.
_FREE = frozenset(
    ["of", "the", "and", "or", "in", "for", "to", "without", "not", "no", "uncomplicated", "encounter", "type", "stage"]
    + ["initial", "closed", "displaced", "routine", "accidental", "unintentional"]
)
# Finding these in the text is no sign that a title is the right one.
_WEAK = frozenset(
    ["of", "the", "and", "or", "in", "for", "to", "with", "encounter", "type", "stage", "fracture", "eye"]
)
_COSTLY = {"other": 1.5, "sequela": 2.5, "with": 0.25}
_normalise = Normaliser({})
MISSING = -1


@lru_cache(maxsize=4096)
def _title_tokens(title: str) -> frozenset[str]:
    title = re.sub(r"\[.*?\]|not applicable or", "", title)
    # One token, so that "1 fetus or more" does not state "fetus 1".
    return frozenset(mark_negated(_normalise(re.sub(r"(fetus) (\d)$|(other) (fetus)$", r"\1\2\3\4", title))))


def _fit(title: Iterable[str], stated: Set[str]) -> float:
    fit = 0.0
    for token in title:
        if token == "unspecified":
            fit += 0.5
        elif token in stated:
            fit += 0.1 if token in _WEAK else 4.0
        elif token.startswith(NEGATED):
            fit -= 4.0 if token[1:] in stated else 0.0
        elif token not in _FREE:
            fit -= _COSTLY.get(token, 1.0)
    return fit


def best_title(titles: Sequence[str], stated: Set[str]) -> int:
    """The position of the title that matches most stated words and adds fewest others. The first wins a tie."""
    tokens = [_title_tokens(title) for title in titles]
    shared = frozenset.intersection(*tokens)
    return max(range(len(titles)), key=lambda position: round(_fit(tokens[position] - shared, stated), 3))


def tells_apart(titles: Sequence[str], stated: Set[str]) -> bool:
    """Whether a stated word is in some of the titles and not in all."""
    tokens = [_title_tokens(title) for title in titles]
    distinguishing = (
        frozenset.union(*tokens) - frozenset.intersection(*tokens) - _WEAK - {"unspecified", "without", "other"}
    )
    return not distinguishing.isdisjoint(stated)


def fully_stated(titles: Sequence[str], stated: Set[str]) -> int:
    """The position of the title that adds most to the first one, with all that it adds stated; otherwise 0."""
    tokens = [_title_tokens(re.sub(r"\(.*?\)|without .*", "", title)) for title in titles]
    added = [each - tokens[0] - _FREE - {"unspecified", "other", "with", "combined", "on"} for each in tokens]
    return max(range(len(titles)), key=lambda position: len(added[position]) * (added[position] <= stated))


def distinguishing_tokens(titles: Iterable[str]) -> frozenset[str]:
    """The only tokens that can change what `best_title` picks among these titles."""
    tokens = frozenset().union(*map(_title_tokens, titles))
    return tokens | {token.lstrip(NEGATED) for token in tokens}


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

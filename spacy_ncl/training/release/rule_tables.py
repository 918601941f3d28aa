"""A model's tables of sides, history codes and companion codes, in the codes of another release."""

from collections.abc import Sequence
from typing import Any

from ...arrays import Arrays, pack_json, unpack_json
from ...model.bundle import Bundle
from ...ontology.families import MISSING
from ...ontology.rules import KEEP_ACTIVE
from ...ontology.typed import billable_choices
from ..parts.corpus import Example
from ..parts.labelling import wording_key
from .succession import Succession

_NO_FORM = "-"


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


def carry_rules(base: Bundle, succession: Succession, news: Sequence[Example]) -> Arrays:
    tables = unpack_json(base["rules"]["tables"])
    tables["history"] = _history(tables["history"], succession)
    tables["companions"] = [
        [codes, *filter(None, (_choices(group, succession) for group in groups))]
        for codes, *groups in tables["companions"]
    ]
    tables["shared_with_other_system"] = [code for code in tables["shared_with_other_system"] if code in succession.new]
    # The list of non-diagnoses overrides every score, so it must not hold a new code's wording.
    coded, normalise = {wording_key(example.words) for example in news}, base.vocabulary.normalise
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

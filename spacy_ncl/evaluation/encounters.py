"""Measures of notes' codes against the codes that a coder gave them."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..encounter.result import Encounter, ReportedCode
from ..ontology.codes import ICD_SYSTEMS, bare


class Expected(NamedTuple):
    """A coder's codes, the first-listed first. An `optional` code is neither right nor wrong."""

    codes: list[str]
    optional: list[str]


def measure_encounters(notes: Iterable[tuple[Encounter, Expected]], *, count_supplementary: bool) -> dict[str, Any]:
    """Exact-code micro averages. Without `count_supplementary`, one that the coder omits is no error."""
    count = wanted = given = right = first = listed = unflagged = unflagged_right = 0
    for encounter, expected in notes:
        spell = _spelling(encounter)
        codes, counted = list(map(spell, expected.codes)), _counted(encounter, expected, count_supplementary)
        count, wanted, given = count + 1, wanted + len(set(codes)), given + len(counted)
        right += sum(is_right for _, is_right in counted)
        listed += bool(codes)
        first += bool(codes and encounter.codes) and spell(encounter.codes[0].code) == codes[0]
        unflagged += sum(not each.needs_review for each, _ in counted)
        unflagged_right += sum(is_right and not each.needs_review for each, is_right in counted)
    shares = {
        "precision": (right, given),
        "recall": (right, wanted),
        "f1": (2 * right, given + wanted),
        "first_listed": (first, listed),
        "unflagged_per_note": (unflagged, count),
        "unflagged_right": (unflagged_right, unflagged),
    }
    return {"notes": count} | {
        name: round(part / whole, 3) if whole else None for name, (part, whole) in shares.items()
    }


def differences(encounter: Encounter, expected: Expected, *, count_supplementary: bool) -> tuple[list[str], list[str]]:
    """The coder's codes that were missed, and the extra codes that count as errors."""
    spell = _spelling(encounter)
    reported = {spell(each.code) for each in encounter.codes}
    extra = [each.code for each, is_right in _counted(encounter, expected, count_supplementary) if not is_right]
    return [code for code in expected.codes if spell(code) not in reported], extra


def _counted(encounter: Encounter, expected: Expected, count_supplementary: bool) -> list[tuple[ReportedCode, bool]]:
    """The reported codes that are either right or wrong, and whether they are right."""
    spell = _spelling(encounter)
    codes, optional = set(map(spell, expected.codes)), set(map(spell, expected.optional))
    return [
        (each, spell(each.code) in codes)
        for each in encounter.codes
        if spell(each.code) in codes
        or (spell(each.code) not in optional and (count_supplementary or each.role != "supplementary"))
    ]


def _spelling(encounter: Encounter) -> Callable[[str], str]:
    return bare if encounter.system in ICD_SYSTEMS else str

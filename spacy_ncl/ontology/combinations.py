"""Conditions that ICD-10-CM presumes to be related, and codes as one (guidelines I.A.15 and I.C.9.a)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_DIABETES = ("E08", "E09", "E10", "E11", "E13")


class Combination(NamedTuple):
    conditions: str
    code: str
    parts: tuple[str, ...]
    replaces: tuple[str, ...]


def missed_combinations(codes: Sequence[str]) -> Iterator[Combination]:
    """Those whose code is missing, or stands beside a code that it replaces."""
    for combination in (*_hypertensive(codes), *_diabetic(codes)):
        if combination.replaces or combination.code not in codes:
            yield combination


def _hypertensive(codes: Sequence[str]) -> Iterator[Combination]:
    hypertension = _under(codes, "I10", "I11", "I12", "I13")
    kidney = _under(codes, "N18", "I12", "I13")
    failure = _under(codes, "I50", "I11.0", "I13.0", "I13.2")
    is_end_stage = bool(_under(codes, "N18.5", "N18.6", "I12.0", "I13.11", "I13.2"))
    if not hypertension or not (kidney or failure):
        return
    if kidney and failure:
        conditions, code = "heart failure and chronic kidney disease", "I13.2" if is_end_stage else "I13.0"
    elif failure:
        conditions, code = "heart failure", "I11.0"
    elif _under(codes, "I11", "I13"):
        conditions, code = "heart and chronic kidney disease", "I13.11" if is_end_stage else "I13.10"
    else:
        conditions, code = "chronic kidney disease", "I12.0" if is_end_stage else "I12.9"
    parts = tuple(dict.fromkeys(hypertension + failure + kidney))
    yield Combination(f"Hypertension with {conditions}", code, parts, tuple(c for c in hypertension if c != code))


def _diabetic(codes: Sequence[str]) -> Iterator[Combination]:
    kidney = _under(codes, "N18")
    for category in _DIABETES if kidney else ():
        if diabetes := _under(codes, category):
            uncomplicated = _under(codes, f"{category}.9")
            yield Combination(
                "Diabetes with chronic kidney disease", f"{category}.22", diabetes + kidney, uncomplicated
            )


def _under(codes: Sequence[str], *prefixes: str) -> tuple[str, ...]:
    return tuple(code for code in codes if code.startswith(prefixes))

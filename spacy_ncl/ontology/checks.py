"""What a coder checks in one note's codes: Excludes1 notes, code-first notes and combination codes."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .references import CodeSet, references
from .tree import Ontology

_DIABETES = ("E08", "E09", "E10", "E11", "E13")
_HEART_FAILURE = ("I50", "I11.0", "I13.0", "I13.2")
_OPTIONAL = re.compile(r"\b(if|any|when applicable)\b", re.IGNORECASE)
# "Code first heart failure following surgery" is about some heart failure only, though it does not say "if".
_SPECIAL_CASE = re.compile(r"\b(complicating|during|following|due to|for adverse effects)\b")
# These are worded as orders, but most cases have no underlying disease.
_OPTIONAL_CATEGORIES = ("B39", "M02", "M40")
_DISEASES = references("(A00-Q99, S00-U85)")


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


def hypertensive_code(codes: Sequence[str]) -> str | None:
    """The code for hypertension with those of these conditions that it is presumed to cause (I.C.9.a)."""
    has_kidney, has_failure = _under(codes, "N18", "I12", "I13"), _under(codes, *_HEART_FAILURE)
    has_heart = has_failure or _under(codes, "I11", "I13", "I51")
    is_end_stage = _under(codes, "N18.5", "N18.6", "I12.0", "I13.11", "I13.2")
    if not has_kidney:
        return "I11.0" if has_failure else "I11.9" if has_heart else None
    if has_failure:
        return "I13.2" if is_end_stage else "I13.0"
    if has_heart:
        return "I13.11" if is_end_stage else "I13.10"
    return "I12.0" if is_end_stage else "I12.9"


def _hypertensive(codes: Sequence[str]) -> Iterator[Combination]:
    hypertension = _under(codes, "I10", "I11", "I12", "I13")
    kidney, failure = _under(codes, "N18", "I12", "I13"), _under(codes, *_HEART_FAILURE)
    parts = tuple(dict.fromkeys(hypertension + failure + kidney))
    if hypertension and (kidney or failure) and (code := hypertensive_code(parts)):
        heart = ["heart failure"] if failure else ["heart"] * code.startswith("I13")
        conditions = " and ".join(heart + ["chronic kidney disease"] * bool(kidney))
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


class Flag(NamedTuple):
    """`kind` is `excludes1`, `code_first` or `combination`. `codes` are those of the note that it is about."""

    kind: str
    codes: tuple[str, ...]
    suggested: str | None
    message: str


def check_codes(ontology: Ontology, codes: Sequence[str]) -> list[Flag]:
    return [*_combinations(ontology, codes), *_conflicts(ontology, codes), *_unmet_code_first(ontology, codes)]


def _combinations(ontology: Ontology, codes: Sequence[str]) -> Iterator[Flag]:
    for missed in missed_combinations(codes) if ontology.system == "icd10cm" else ():
        if missed.code in ontology:
            instead = f" in place of {' and '.join(missed.replaces)}" if missed.replaces else " as well"
            message = f"{missed.conditions}: use {missed.code}{instead}, unless the note says that they are unrelated."
            yield Flag("combination", missed.parts, missed.code, message)


def _conflicts(ontology: Ontology, codes: Sequence[str]) -> Iterator[Flag]:
    present, flagged = CodeSet(codes), set()
    for code in codes:
        for other, text in _excluded(ontology, code, present):
            if (pair := frozenset((code, other))) not in flagged:
                flagged.add(pair)
                message = f"{code} excludes {text}: keep both {code} and {other} only if they are unrelated."
                yield Flag("excludes1", (code, other), None, message)


def _excluded(ontology: Ontology, code: str, present: CodeSet) -> Iterator[tuple[str, str]]:
    """The codes that an Excludes1 note of `code` names, each with that note."""
    for note in ontology.notes(code):
        for reference in references(note.text) if note.kind == "excludes1" else ():
            # A range that holds the code itself is a rough pointer to its neighbours, not a ban on them all.
            if not reference.holds(code):
                yield from ((other, note.text) for other in present.named_by(reference))


def _unmet_code_first(ontology: Ontology, codes: Sequence[str]) -> Iterator[Flag]:
    present = CodeSet(codes)
    for code in codes:
        for lines in () if code.startswith(_OPTIONAL_CATEGORIES) else _code_first_notes(ontology, code):
            if _is_binding(lines) and all(other == code for other in _answering(lines, present)):
                wanted = lines[0].replace("such as:", "such as").rstrip(".")
                message = f"{code} says to code first {wanted}; no such code was recognised in the note."
                yield Flag("code_first", (code,), None, message)
                break


def _code_first_notes(ontology: Ontology, code: str) -> Iterator[list[str]]:
    """The lines of each code-first note, from the code's own to its chapter's."""
    lineage = [ontology.notes(each) for each in (code, *ontology[code].ancestors)]
    for notes, inherited in zip(lineage, [*lineage[1:], ()], strict=True):
        if lines := [note.text for note in notes[: len(notes) - len(inherited)] if note.kind == "code_first"]:
            yield lines


def _is_binding(lines: Sequence[str]) -> bool:
    return not any(_OPTIONAL.search(line) or _SPECIAL_CASE.search(line.partition("such as")[0]) for line in lines)


def _answering(lines: Sequence[str], present: CodeSet) -> Iterator[str]:
    """The codes that may be what a code-first note asks for. Where it names none, any disease will do."""
    # Examples stand for their categories: "such as sepsis NOS (A41.9)" is met by E. coli sepsis.
    wanted = [each.by_category() if "such as" in line else each for line in lines for each in references(line)]
    return (code for reference in wanted or _DISEASES for code in present.named_by(reference))

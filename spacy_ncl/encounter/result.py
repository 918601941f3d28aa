"""What `ncl_encounter` returns, and how a Doc stores it."""

from dataclasses import dataclass
from typing import Any

from ..errors import NclError

Place = tuple[int, int]
_FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class ReportedCode:
    """A code for the claim.

    code (str): The billable code.
    description (str): Its title.
    role (str): "primary" for the first alone; "secondary"; or "supplementary" for those that many coders leave out.
    confidence (float): The probability that a coder would report this code for this encounter.
    needs_review (bool): Whether a coder should check it before it is used.
    evidence (tuple[tuple[int, int], ...]): The start and end offsets of the words that support it.
    rules (tuple[str, ...]): The sections of the coding guidelines that were applied, such as "I.C.9.a.2".
    """

    code: str
    description: str
    role: str
    confidence: float
    needs_review: bool
    evidence: tuple[Place, ...]
    rules: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class LeftOut:
    """A coded mention that is not reported.

    text (str): Its words, which run from the offset `start` to `end`.
    code (str): The code that it was linked to, with its title in `description`.
    reason (str): Why it is not reported.
    rule (str): The section of the coding guidelines behind that reason.
    """

    text: str
    start: int
    end: int
    code: str
    description: str
    reason: str
    rule: str


@dataclass(frozen=True, kw_only=True)
class ClinicianQuery:
    """What to ask the clinician.

    question (str): The question.
    codes (tuple[str, ...]): The reported codes that its answer could change.
    evidence (tuple[tuple[int, int], ...]): The offsets of the words that raise it.
    rule (str): The section of the coding guidelines that calls for it.
    """

    question: str
    codes: tuple[str, ...]
    evidence: tuple[Place, ...]
    rule: str


@dataclass(frozen=True, kw_only=True)
class Encounter:
    """The coding of one note, at `doc._.ncl_encounter`.

    system (str): The code set, such as "icd10cm".
    release (str): Its release.
    setting (str): "outpatient" or "inpatient", as it was set or guessed.
    kind (str): "visit", "discharge", "operative", "imaging" or "pathology".
    notice (str | None): Says which steps did not run, for a code set other than ICD-10-CM.
    codes (tuple[ReportedCode, ...]): The codes, in the order of a claim.
    left_out (tuple[LeftOut, ...]): Every other coded mention, with its reason.
    queries (tuple[ClinicianQuery, ...]): What to ask the clinician.
    """

    system: str
    release: str
    setting: str
    kind: str
    notice: str | None = None
    codes: tuple[ReportedCode, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    queries: tuple[ClinicianQuery, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """RETURNS (dict[str, Any]): The fields as builtins, ready for JSON."""
        parts = {name: [_converted(vars(each), name, list) for each in getattr(self, name)] for name in _PARTS}
        return vars(self) | parts


_PARTS = {"codes": ReportedCode, "left_out": LeftOut, "queries": ClinicianQuery}
_SEQUENCES = {"codes": ("evidence", "rules"), "left_out": (), "queries": ("codes", "evidence")}


def to_stored(encounter: Encounter) -> dict[str, Any]:
    """Only builtins survive DocBin and other processes."""
    return encounter.to_dict() | {"format_version": _FORMAT_VERSION}


def from_stored(stored: dict[str, Any]) -> Encounter:
    values = dict(stored)
    if (version := values.pop("format_version")) > _FORMAT_VERSION:
        raise NclError(f"This Doc holds an encounter of format {version}; upgrade spacy-ncl to read it.")
    for name, part in _PARTS.items():
        values[name] = tuple([part(**_converted(each, name, tuple)) for each in values[name]])
    return Encounter(**values)


def _converted(values: dict[str, Any], part: str, kind: type) -> dict[str, Any]:
    """A copy, with its sequences as lists or as tuples."""
    values = dict(values)
    for name in _SEQUENCES[part]:
        values[name] = kind(map(kind, values[name]) if name == "evidence" else values[name])
    return values

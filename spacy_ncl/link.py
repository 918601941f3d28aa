"""What the linker returns."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from .errors import NclError

NIL = "NIL"
# Below this confidence a Link needs review.
CONFIDENT = 0.9
# Under this key of its `user_data`, a Doc may name the release in which it is to be coded.
RELEASE_KEY = "ncl_release"
_FORMAT_VERSION = 1


class Candidate(NamedTuple):
    """A code that was considered for a mention.

    code (str): The dotted, billable code.
    description (str): Its title.
    confidence (float): The probability that it is the right one.
    loss (float | None): COM-AID's -log p(mention | code), or None where COM-AID did not run.
    """

    code: str
    description: str
    confidence: float
    loss: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    """The result for one mention.

    text (str): The mention.
    rewritten (str): The query after shorthand, spelling and filler were dealt with.
    code (str | None): The dotted, billable code, or None where the linker abstains.
    description (str | None): The code's title.
    billable (bool): True for any answer.
    ancestors (tuple[str, ...]): The codes above it, from its parent to its chapter.
    confidence (float): The probability that the first candidate is right; 0.0 without candidates.
    reason (str | None): Why the linker abstained, such as "low_confidence".
    candidates (tuple[Candidate, ...]): Up to `k` codes, best first.
    system (str): The code set, such as "icd10cm".
    release (str): Its release.
    defaulted (tuple[str, ...]): What the code depends on and the text did not state: "side", "sex", "encounter" or
        "seventh_character".
    additional (tuple[str, ...]): Codes that must be reported with this one.
    needs_review (bool): Whether a coder should look.
    assertion (str | None): "present", "negated", "family", "historical", "uncertain" or "hypothetical", or None where
        nothing assessed it. `code` names the concept whatever its assertion.
    """

    text: str
    rewritten: str = ""
    code: str | None = None
    description: str | None = None
    billable: bool = False
    ancestors: tuple[str, ...] = ()
    confidence: float = 0.0
    reason: str | None = None
    candidates: tuple[Candidate, ...] = ()
    system: str
    release: str
    defaulted: tuple[str, ...] = ()
    additional: tuple[str, ...] = ()
    needs_review: bool = True
    assertion: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The fields as builtins, ready for JSON."""
        return _builtins(self) | {"candidates": [candidate._asdict() for candidate in self.candidates]}


_FIELDS = [field.name for field in fields(Link)]


def _builtins(link: Link) -> dict[str, Any]:
    values = ((name, getattr(link, name)) for name in _FIELDS)
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values}


def to_stored(link: Link) -> dict[str, Any]:
    """A Link as a Doc stores it. Only builtins survive DocBin and other processes."""
    return _builtins(link) | {"candidates": list(map(tuple, link.candidates)), "format_version": _FORMAT_VERSION}


def from_stored(stored: dict[str, Any]) -> Link:
    if stored["format_version"] > _FORMAT_VERSION:
        raise NclError(f"This Doc holds links of format {stored['format_version']}; upgrade spacy-ncl to read them.")
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items() if name in _FIELDS
    }
    values["candidates"] = tuple(Candidate(*candidate) for candidate in stored["candidates"])
    return Link(**values)

"""What the linker returns."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from .errors import NclError

NIL = "NIL"
# Below this confidence a Link needs review.
CONFIDENT = 0.9
_FORMAT_VERSION = 1


class Candidate(NamedTuple):
    """A code that was considered. `loss` is COM-AID's -log p(mention | code), or None where COM-AID did not run."""

    code: str
    description: str
    confidence: float
    loss: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    """The result for one mention. Where the linker abstains, `code` is None and `reason` says why."""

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

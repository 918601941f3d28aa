"""What the linker returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, make_dataclass
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from .errors import NclError

NIL = "NIL"
# Below this confidence a Link needs review.
CONFIDENT = 0.9
# Under this key of its `user_data`, a Doc may name the release in which it is to be coded.
RELEASE_KEY = "ncl_release"
# And the patient's age and sex, where they are known from outside the note.
PATIENT_KEY = "ncl_patient"
_FORMAT_VERSION = 2
# Assertions, the highest priority first.
NEGATED, FAMILY, HYPOTHETICAL, UNCERTAIN, HISTORICAL, PRESENT = ASSERTIONS = (
    "negated",
    "family",
    "hypothetical",
    "uncertain",
    "historical",
    "present",
)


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


class Trigger(NamedTuple):
    """Words that decided an assertion.

    text (str): The words, as they were written.
    start (int): The offset of their first character: in the Doc's text, or in the string given to `link`.
    end (int): The offset after their last.
    """

    text: str
    start: int
    end: int


def shift_triggers(triggers: Sequence[Sequence[Any]], by: int) -> tuple[Trigger, ...]:
    return tuple([Trigger(text, start + by, end + by) for text, start, end in triggers]) if triggers else ()


def stored_triggers(triggers: Sequence[Trigger], span_start: int) -> tuple[tuple[str, int, int], ...]:
    """Counted from their span's start, so that they stay right when Docs are joined."""
    return tuple([(text, start - span_start, end - span_start) for text, start, end in triggers]) if triggers else ()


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
    assertion (str | None): "present", "negated", "family", "historical", "uncertain" or "hypothetical", or None for a
        vocabulary that is not English. `code` names the concept whatever its assertion.
    section (str | None): The kind of section that holds the span, such as "family_history", or None.
    triggers (tuple[Trigger, ...]): The words that decided the assertion, in order. A heading may be one.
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
    section: str | None = None
    triggers: tuple[Trigger, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The fields as builtins, ready for JSON."""
        return _builtins(self) | {name: [each._asdict() for each in getattr(self, name)] for name in _RECORDS}


def _set_state(link: Link, state: list[Any]) -> None:
    """A pickle of an earlier release lacks the last fields."""
    for field, value in zip(
        fields(Link), [*state, *(each.default for each in fields(Link)[len(state) :])], strict=False
    ):
        object.__setattr__(link, field.name, value)


def _read_candidates(link: Link) -> tuple[Candidate, ...]:
    """The linker gives a function in their place, as they take longer to build than all the rest, and few are read.

    Called with `tuple`, the function gives plain tuples.
    """
    candidates = _CANDIDATES.__get__(link)
    if callable(candidates):
        _CANDIDATES.__set__(link, candidates := candidates())
    return candidates


_CANDIDATES = Link._unbuilt = vars(Link)["candidates"]  # type: ignore[attr-defined]
Link.candidates = property(_read_candidates, _CANDIDATES.__set__)  # type: ignore[assignment,misc]
# Set here, as Python 3.10's dataclass would replace a method of this name.
Link.__setstate__ = _set_state  # type: ignore[attr-defined]
_FIELDS = [field.name for field in fields(Link)]
_values = attrgetter(*("_unbuilt" if name == "candidates" else name for name in _FIELDS))
_in_order = itemgetter(*_FIELDS)
# A Link that is not frozen yet. Filling one and changing its class takes a fifth of the time of Link's constructor.
_Draft: Any = make_dataclass("_Draft", _FIELDS, slots=True, eq=False, repr=False)
_DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(Link)}
_RECORDS = ("candidates", "triggers")


def changed(link: Link, **changes: Any) -> Link:
    """Like `dataclasses.replace`, but leaves candidates that are not built yet as they are."""
    draft = _Draft(*_values(link))
    for name, value in changes.items():
        setattr(draft, name, value)
    draft.__class__ = Link
    return draft


def _builtins(link: Link) -> dict[str, Any]:
    values = ((name, getattr(link, name)) for name in _FIELDS)
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values}


def to_stored(link: Link, start: int = 0) -> dict[str, Any]:
    """A Link as a Doc stores it, for a span at `start`. Only builtins survive DocBin and other processes."""
    # Tuples, which the garbage collector soon stops visiting, as it never does lists.
    stored = dict(zip(_FIELDS, _values(link), strict=True))
    candidates = stored["candidates"]
    stored["candidates"] = candidates(tuple) if callable(candidates) else tuple(map(tuple, candidates))
    stored["triggers"] = stored_triggers(link.triggers, start)
    stored["format_version"] = _FORMAT_VERSION
    return stored


def from_stored(stored: dict[str, Any], start: int = 0) -> Link:
    if stored["format_version"] > _FORMAT_VERSION:
        raise NclError(f"This Doc holds links of format {stored['format_version']}; upgrade spacy-ncl to read them.")
    link = _Draft(*_in_order(_DEFAULTS | stored))
    link.ancestors, link.defaulted, link.additional = map(tuple, (link.ancestors, link.defaulted, link.additional))
    link.candidates, link.triggers = partial(_as_candidates, link.candidates), shift_triggers(link.triggers, start)
    link.__class__ = Link
    return link


def _as_candidates(rows: Iterable[Sequence[Any]], kind: type = Candidate) -> tuple[Any, ...]:
    return tuple(tuple.__new__(kind, row) for row in rows)

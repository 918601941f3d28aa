"""The dates that a release covers, and what differs between the two bundled releases of ICD-10-CM.

The differences belong to no model, so that a model of either release can answer in the other.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..errors import NclError
from .tree import Extension, Node, Note, Ontology

FORMAT_VERSION = 1
TABLE = Path(__file__).with_name("releases.json")
SYSTEM = "icd10cm"
# Oldest first.
BUNDLED_RELEASES = ("2026-04", "2027")
# These are released by fiscal year, from 1 October. "2026-04" is the update that replaces "2026" on 1 April.
_BY_FISCAL_YEAR = ("icd10cm", "icd9cm")
_RELEASE = re.compile(r"([12]\d{3})(-04)?")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Period(NamedTuple):
    first: date
    last: date

    def covers(self, day: date) -> bool:
        return self.first <= day <= self.last

    def days_from(self, day: date) -> int:
        return max((self.first - day).days, (day - self.last).days, 0)

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"


def period_of(system: str, release: str) -> Period | None:
    """None for a vocabulary whose releases have no known dates."""
    match = _RELEASE.fullmatch(release) if system in _BY_FISCAL_YEAR else None
    if match is None:
        return None
    year = int(match[1])
    return Period(date(year, 4, 1) if match[2] else date(year - 1, 10, 1), date(year, 9, 30))


def by_release(
    items: Sequence[_Item], releases: Sequence[str | None], work: Callable[[list[_Item], str | None], Iterable[_Result]]
) -> list[_Result]:
    """Does the work once for all the items of each release, and gives the results in the items' order."""
    groups: dict[str | None, list[_Item]] = {}
    for item, release in zip(items, releases, strict=True):
        groups.setdefault(release, []).append(item)
    results = {release: iter(work(group, release)) for release, group in groups.items()}
    return [next(results[release]) for release in releases]


class Differences(NamedTuple):
    """What one bundled release has and the other lacks."""

    # Nodes that the other release lacks or words differently, each with the code that comes before it.
    nodes: list[tuple[str, Node]]
    # For each code that is billable only here, and for its stem, the nearest code of the other release.
    counterparts: dict[str, str]
    # The leaves that the other lacks, as families: the leaf that stands for each, then its form for each Side.
    families: list[list[str | None]]


@cache
def differences(release: str) -> Differences:
    stored = read_package_table(TABLE, FORMAT_VERSION)[release]
    nodes = [
        (after, Node(code, title, parent, tuple(map(Extension._make, extensions)), tuple(map(Note._make, notes))))
        for after, code, title, parent, extensions, notes in stored["nodes"]
    ]
    return Differences(nodes, stored["counterparts"], stored["families"])


def read_package_table(path: Path, version: int) -> dict[str, Any]:
    try:
        table = json.loads(path.read_bytes())
        if table["format_version"] == version:
            return table
    except (OSError, ValueError, KeyError):
        pass
    raise NclError(f"{path} is missing, damaged or of another version; install spacy-ncl again.")


def _other_release(release: str) -> str:
    return BUNDLED_RELEASES[release == BUNDLED_RELEASES[0]]


def releases_of(ontology: Ontology) -> tuple[str, ...]:
    """The releases that a model of this ontology can answer in, oldest first."""
    if ontology._is_custom or ontology.system != SYSTEM or ontology.release not in BUNDLED_RELEASES:
        return (ontology.release,)
    # A user's files may bear a bundled release's name and hold only some of its codes.
    has_nodes = all(node.code in ontology._rows for _, node in differences(ontology.release).nodes)
    counterparts = differences(_other_release(ontology.release)).counterparts.values()
    return BUNDLED_RELEASES if has_nodes and all(code in ontology for code in counterparts) else (ontology.release,)


def convert(ontology: Ontology, release: str) -> Ontology:
    """The ontology of a bundled release, made from that of the other. Nodes that stay keep their notes."""
    if release == ontology.release:
        return ontology
    if release not in (choices := releases_of(ontology)):
        raise NclError(
            f"This model of {ontology.system} cannot answer in the release '{release}'; "
            f"set release to {' or '.join(choices)}."
        )
    changed = {node.code: node for _, node in differences(release).nodes}
    gone = {node.code for _, node in differences(ontology.release).nodes} - changed.keys()
    codes = [code for code in ontology._codes if code not in gone]
    added_after = {after: node.code for after, node in differences(release).nodes if node.code not in ontology._rows}
    return ontology._revised(list(_interleaved(codes, added_after)), list(changed.values()), release)


def _interleaved(codes: list[str], added_after: dict[str, str]) -> Iterator[str]:
    for code in codes:
        yield code
        while code in added_after:
            yield (code := added_after[code])


def replacements(code: str) -> tuple[str, ...]:
    """For a billable code that the newer bundled release deleted, all that took its place, the nearest first."""
    nearest = differences(BUNDLED_RELEASES[0]).counterparts.get(code)
    return () if nearest is None else tuple(dict.fromkeys([nearest, *_carved_from(code)]))


def _carved_from(code: str) -> list[str]:
    """Its own parts come before the codes that lie elsewhere."""
    new = [new for new, old in differences(BUNDLED_RELEASES[-1]).counterparts.items() if old == code]
    return sorted(new, key=lambda each: not each.startswith(code))


def successors(code: str, ontology: Ontology) -> tuple[str, ...]:
    """The billable codes that took the place of an earlier release's code, or that took some of its conditions.

    The nearest is first. A code that is still billable is its own nearest, and an unknown one has none.
    """
    below: list[str] = []
    if code in ontology:
        concept = ontology[code]
        code, below = concept.code, [] if concept.billable else ontology._billable_codes(ontology._require(code)[0])
    listed = replacements(code) or _carved_from(code) if ontology.system == SYSTEM and not ontology._is_custom else ()
    found = dict.fromkeys([code, *listed, *below])
    return tuple(each for each in found if each in ontology and ontology[each].billable)


def predecessor(code: str, ontology: Ontology) -> str | None:
    """The code of this ontology that stood for a code, or a stem, which the newer bundled release added."""
    if ontology.system != SYSTEM or ontology._is_custom:
        return None
    earlier = differences(BUNDLED_RELEASES[-1]).counterparts.get(code)
    return earlier if earlier in ontology else None

"""Maps codes between ICD-9-CM and ICD-10-CM. Its tables belong to no model, so that every release can use them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ..arrays import Arrays, arrays_from_bytes, pack_json, unpack_json
from ..errors import NclError
from ..io.rows import as_text
from ..io.table_reader import open_table
from .codes import bare, dotted
from .gems import Gem, GemRow, SortedCodes, read_gems
from .releases import BUNDLED_RELEASES, differences, replacements

_COLUMNS = ("Current code assignment", "Previous Code(s) Assignment")
_CODE = r"[A-Z]\d[0-9A-Z][0-9A-Z]*"
_RANGE = re.compile(rf"\b({_CODE})(?:\s*-\s*({_CODE}))?")

# By undotted code, the first and last of each run of earlier codes. A code that had no predecessor has none.
Conversions = dict[str, list[tuple[str, str]]]
FORMAT_VERSION = 1
TABLES = Path(__file__).with_name("crosswalk.safetensors")
BUNDLED_GEMS = "FY2013 GEMs"
OTHER_SYSTEM = {"icd10cm": "icd9cm", "icd9cm": "icd10cm"}
# From the most reliable to the least.
_ROUTES = GEMS, CONVERSION_TABLE, PARENT = "gems", "conversion_table", "parent"


def read_conversions(path: Path) -> Conversions:
    conversions: Conversions = {}
    with open_table(path, _COLUMNS) as table:
        places = [table.position(column) for column in _COLUMNS]
        for row in table:
            code, earlier = (as_text(row.cells[place]).replace(".", "").strip().upper() for place in places)
            # Prose, such as "Codes in Categories T15-T19", is too wide to map by.
            if code and "CATEGOR" not in earlier:
                conversions.setdefault(code, []).extend(
                    (first, last or first) for first, last in _RANGE.findall(earlier)
                )
    return conversions


class Equivalent(NamedTuple):
    """One way to say a code in the other system.

    codes (tuple[str, ...]): The billable codes that say it together.
    system (str): Their system, "icd10cm" or "icd9cm".
    approximate (bool): The GEMs' flag that the meanings differ. Also true unless `via` is "gems".
    combination (bool): The GEMs' flag that it takes several codes.
    via (str): "gems", or for a code that is newer than they are, "conversion_table" or "parent".
    """

    codes: tuple[str, ...]
    system: str
    approximate: bool
    combination: bool
    via: str


def pack_crosswalk(forward: Iterable[GemRow], backward: Iterable[GemRow], current: Iterable[str]) -> Arrays:
    """`forward` leads from ICD-9-CM. `current` has the billable codes of the older bundled release, undotted."""
    rows, billable = list(backward), set(current)
    mapped = {row.source for row in rows}
    tables = {
        "forward": list(forward),
        "backward": rows,
        "new": sorted(billable - mapped),
        "retired": sorted(mapped - billable),
    }
    return {"format_version": pack_json(FORMAT_VERSION)} | {name: pack_json(each) for name, each in tables.items()}


def load_crosswalk(conversion_table: str | Path | None, gems: str | Path | None = None) -> "Crosswalk":
    paths = [None if each is None else Path(each).expanduser().absolute() for each in (conversion_table, gems)]
    return _load(*paths, tuple(path.stat().st_mtime_ns for path in paths if path and path.exists()))


@lru_cache(maxsize=2)
def _load(conversion_table: Path | None, gems: Path | None, modified: tuple[int, ...]) -> "Crosswalk":
    """`modified` is only there so that a file which has changed is read again."""
    try:
        arrays = arrays_from_bytes(TABLES.read_bytes())
        is_known = unpack_json(arrays["format_version"]) == FORMAT_VERSION
    except (OSError, ValueError, KeyError):
        is_known = False
    if not is_known:
        raise NclError(f"{TABLES} is missing, damaged or of another version; install spacy-ncl again.")
    name = BUNDLED_GEMS
    if gems:
        name, forward, backward = read_gems(gems)
        arrays = pack_crosswalk(forward, backward, Crosswalk(arrays, {}, name).current_codes())
    return Crosswalk(arrays, read_conversions(conversion_table) if conversion_table else {}, name)


class Crosswalk:
    """Its tables know the codes of the older bundled release. Those of the newer go through their counterparts."""

    def __init__(self, arrays: Arrays, conversions: Conversions, name: str) -> None:
        self._arrays, self._conversions, self.name = arrays, conversions, name

    def equivalents(self, code: str, system: str, release: str | None = None) -> tuple[Equivalent, ...]:
        if release not in (None, *BUNDLED_RELEASES):
            raise NclError(f"The crosswalk has no release '{release}'; give {' or '.join(BUNDLED_RELEASES)}.")
        plain = code.replace(".", "")
        found = self._to_icd9(plain) if system == "icd10cm" else self._to_icd10(plain, release or BUNDLED_RELEASES[-1])
        other, distinct = OTHER_SYSTEM[system], {}
        for codes, approximate, via in found:
            spelled = tuple(dotted(each, other) for each in codes)
            distinct[spelled] = Equivalent(spelled, other, approximate or via != GEMS, len(codes) > 1, via)
        return tuple(distinct.values())

    def current_codes(self) -> set[str]:
        new, retired = (unpack_json(self._arrays[name]) for name in ("new", "retired"))
        return {*self._backward.rows, *new}.difference(retired)

    def _to_icd9(self, code: str) -> Iterator[tuple[tuple[str, ...], bool, str]]:
        for earlier, via in self._predecessors(code):
            for choices, approximate in self._backward.scenarios(earlier):
                yield from ((codes, approximate, via) for codes in product(*choices))

    def _to_icd10(self, code: str, release: str) -> Iterator[tuple[tuple[str, ...], bool, str]]:
        for choices, approximate in self._forward.scenarios(code):
            current = ([each for old in listed for each in self._billable(old, release)] for listed in choices)
            for picked in product(*current):
                codes, routes = zip(*picked, strict=True)
                yield codes, approximate, max(routes, key=_ROUTES.index)

    def _billable(self, old: str, release: str) -> Iterator[tuple[str, str]]:
        """The codes of a release that stand for a code of the GEMs, each with the way to it."""
        for code, via in self._successors.get(old, [(old, GEMS)]):
            replaced = replacements(dotted(code)) if release == BUNDLED_RELEASES[-1] else ()
            yield from [(bare(each), PARENT) for each in replaced] or [(code, via)]

    def _predecessors(self, code: str, seen: frozenset[str] = frozenset()) -> list[tuple[str, str]]:
        """The codes of the GEMs that stand for an ICD-10-CM code, each with the way to it."""
        if code in self._backward:
            return [(code, GEMS)]
        if code not in self._conversions or code in seen:
            if counterpart := differences(BUNDLED_RELEASES[-1]).counterparts.get(dotted(code)):
                return [(each, PARENT) for each, _ in self._predecessors(bare(counterpart), seen)]
            stand_in = self._backward.codes.stand_in(code)
            return [(stand_in, PARENT)] if stand_in else []
        runs = self._conversions[code]
        # An earlier code can itself be newer than the GEMs.
        earlier = (each for first, last in runs for each in self._backward.codes.between(first, last) or [first])
        found = (each for one in earlier for each in self._predecessors(one, seen | {code}))
        return [(each, max(via, CONVERSION_TABLE, key=_ROUTES.index)) for each, via in found]

    @cached_property
    def _successors(self) -> dict[str, list[tuple[str, str]]]:
        """For each code of the GEMs that is no longer billable, the codes that took its place."""
        new, retired = (unpack_json(self._arrays[name]) for name in ("new", "retired"))
        successors = defaultdict(list)
        for code in new:
            for earlier, via in self._predecessors(code):
                successors[earlier].append((code, via))
        current = SortedCodes(self.current_codes())
        for old in retired:
            if not successors[old] and (stand_in := current.stand_in(old)):
                successors[old].append((stand_in, PARENT))
        return {old: successors[old] for old in retired}

    @cached_property
    def _forward(self) -> Gem:
        return Gem(map(GemRow._make, unpack_json(self._arrays["forward"])))

    @cached_property
    def _backward(self) -> Gem:
        return Gem(map(GemRow._make, unpack_json(self._arrays["backward"])))

"""Maps codes between ICD-9-CM and ICD-10-CM. Its tables belong to no model, so that every release can use them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ..errors import NclError
from ..storage import Arrays, arrays_from_bytes, pack_json, unpack_json
from .conversions import Conversions, read_conversions
from .gems import Gem, GemRow, SortedCodes
from .spelling import dotted

FORMAT_VERSION = 1
TABLES = Path(__file__).with_name("crosswalk.safetensors")
OTHER_SYSTEM = {"icd10cm": "icd9cm", "icd9cm": "icd10cm"}
# From the surest way to the least sure.
_WAYS = GEMS, CONVERSION_TABLE, PARENT = "gems", "conversion_table", "parent"


class Equivalent(NamedTuple):
    """One way to say a code in the other system. It takes all of `codes`, which are several in a combination."""

    codes: tuple[str, ...]
    system: str
    approximate: bool
    combination: bool
    via: str


def pack_crosswalk(forward: Iterable[GemRow], backward: Iterable[GemRow], current: Iterable[str]) -> Arrays:
    """`forward` leads from ICD-9-CM. `current` has the billable codes of the newest ICD-10-CM, without dots."""
    rows, billable = list(backward), set(current)
    mapped = {row.source for row in rows}
    tables = {
        "forward": list(forward),
        "backward": rows,
        "new": sorted(billable - mapped),
        "retired": sorted(mapped - billable),
    }
    return {"format_version": pack_json(FORMAT_VERSION)} | {name: pack_json(each) for name, each in tables.items()}


def load_crosswalk(conversion_table: str | Path | None) -> "Crosswalk":
    path = None if conversion_table is None else Path(conversion_table).expanduser().absolute()
    return _load(path, path.stat().st_mtime_ns if path and path.exists() else 0)


@lru_cache(maxsize=2)
def _load(conversion_table: Path | None, modified: int) -> "Crosswalk":
    """`modified` is only there so that a table which has changed is read again."""
    try:
        arrays = arrays_from_bytes(TABLES.read_bytes())
        is_known = unpack_json(arrays["format_version"]) == FORMAT_VERSION
    except (OSError, ValueError, KeyError):
        is_known = False
    if not is_known:
        raise NclError(f"{TABLES} is missing, damaged or of another version; install spacy-ncl again.")
    return Crosswalk(arrays, read_conversions(conversion_table) if conversion_table else {})


class Crosswalk:
    def __init__(self, arrays: Arrays, conversions: Conversions) -> None:
        self._arrays, self._conversions = arrays, conversions

    def equivalents(self, code: str, system: str) -> tuple[Equivalent, ...]:
        plain = code.replace(".", "")
        found = self._to_icd9(plain) if system == "icd10cm" else self._to_icd10(plain)
        other, distinct = OTHER_SYSTEM[system], {}
        for codes, approximate, via in found:
            spelled = tuple(dotted(each, other) for each in codes)
            distinct[spelled] = Equivalent(spelled, other, approximate or via != GEMS, len(codes) > 1, via)
        return tuple(distinct.values())

    def _to_icd9(self, code: str) -> Iterator[tuple[tuple[str, ...], bool, str]]:
        for earlier, via in self._forerunners(code):
            for choices, approximate in self._backward.scenarios(earlier):
                yield from ((codes, approximate, via) for codes in product(*choices))

    def _to_icd10(self, code: str) -> Iterator[tuple[tuple[str, ...], bool, str]]:
        for choices, approximate in self._forward.scenarios(code):
            current = (
                [each for old in listed for each in self._successors.get(old, [(old, GEMS)])] for listed in choices
            )
            for picked in product(*current):
                codes, ways = zip(*picked, strict=True)
                yield codes, approximate, max(ways, key=_WAYS.index)

    def _forerunners(self, code: str, seen: frozenset[str] = frozenset()) -> list[tuple[str, str]]:
        """The codes of the GEMs that stand for an ICD-10-CM code, each with the way to it."""
        if code in self._backward:
            return [(code, GEMS)]
        if code not in self._conversions or code in seen:
            stand_in = self._backward.codes.stand_in(code)
            return [(stand_in, PARENT)] if stand_in else []
        runs = self._conversions[code]
        # An earlier code can itself be newer than the GEMs.
        earlier = (each for first, last in runs for each in self._backward.codes.between(first, last) or [first])
        found = (each for one in earlier for each in self._forerunners(one, seen | {code}))
        return [(each, max(via, CONVERSION_TABLE, key=_WAYS.index)) for each, via in found]

    @cached_property
    def _successors(self) -> dict[str, list[tuple[str, str]]]:
        """For each code of the GEMs that is no longer billable, the codes that took its place."""
        new, retired = (unpack_json(self._arrays[name]) for name in ("new", "retired"))
        heirs = defaultdict(list)
        for code in new:
            for earlier, via in self._forerunners(code):
                heirs[earlier].append((code, via))
        current = SortedCodes({*self._backward.rows, *new}.difference(retired))
        for old in retired:
            if not heirs[old] and (stand_in := current.stand_in(old)):
                heirs[old].append((stand_in, PARENT))
        return {old: heirs[old] for old in retired}

    @cached_property
    def _forward(self) -> Gem:
        return Gem(map(GemRow._make, unpack_json(self._arrays["forward"])))

    @cached_property
    def _backward(self) -> Gem:
        return Gem(map(GemRow._make, unpack_json(self._arrays["backward"])))

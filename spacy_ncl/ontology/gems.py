"""The General Equivalence Mappings (GEMs) of one year, and the files in which the CMS publishes them."""

import re
import zipfile
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..errors import NclError
from ..io.encoding import decode_lines

_CATEGORY = 3
_STEM = 6
# The flags: approximate, no map, combination, scenario and choice list.
_ROW = re.compile(r"(\w{3,7})\s+(\w{3,7})\s+([01])([01])[01](\d)(\d)")
_FILE_NAME = re.compile(r"(?:(20\d\d)\D*)?I(9|10)_?gem\.txt", re.IGNORECASE)
_ADVICE = "give the CMS's zip of the diagnosis GEMs, such as Dxgem_2018.zip, or the folder that it unpacks to"


class GemRow(NamedTuple):
    """`target` is empty where the GEMs say that there is none. `scenario` is 0 outside a combination."""

    source: str
    target: str
    approximate: bool
    scenario: int
    choice_list: int


class Scenario(NamedTuple):
    """One way to say a code in the other system: a code from each of the lists."""

    choices: list[list[str]]
    approximate: bool


class Gem:
    def __init__(self, rows: Iterable[GemRow]) -> None:
        self.rows: dict[str, list[GemRow]] = {}
        for row in rows:
            self.rows.setdefault(row.source, []).append(row)

    def __contains__(self, code: str) -> bool:
        return code in self.rows

    def scenarios(self, code: str) -> Iterator[Scenario]:
        """Single codes first, then combinations."""
        combinations: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for row in self.rows.get(code, ()):
            if row.scenario:
                combinations[row.scenario][row.choice_list].append(row.target)
            elif row.target:
                yield Scenario([[row.target]], row.approximate)
        for _, lists in sorted(combinations.items()):
            yield Scenario([choices for _, choices in sorted(lists.items())], True)

    @cached_property
    def codes(self) -> "SortedCodes":
        return SortedCodes(self.rows)


class SortedCodes:
    """The ICD-10-CM codes of one year."""

    def __init__(self, codes: Iterable[str]) -> None:
        self._codes = sorted(codes)

    def between(self, first: str, last: str) -> list[str]:
        """The codes from `first` to `last`, and those below `last`."""
        return self._codes[bisect_left(self._codes, first) : bisect_left(self._codes, last + "~")]

    def stand_in(self, code: str) -> str | None:
        """For a code of another year: its nearest ancestor here, or the residual code below that ancestor."""

        def fit(other: str) -> tuple[bool, bool, str]:
            # The last characters keep their meaning, as the intent of a poisoning does. Residual codes end in 9.
            return other[_STEM - 1 :] == code[_STEM - 1 :] != "", other[:_STEM][-1].isdigit(), other

        for length in range(min(len(code), _STEM), _CATEGORY - 1, -1):
            below = self.between(code[:length], code[:length])
            if matching := [each for each in below if each[_STEM:] in (code[_STEM:], "")]:
                return max(matching, key=fit)
        return None


def read_gems(path: Path) -> tuple[str, list[GemRow], list[GemRow]]:
    """Their name, the rows from ICD-9-CM and those from ICD-10-CM. One of the two text files stands for its folder."""
    if not path.exists():
        raise NclError(f"There is no file or folder {path}; {_ADVICE}.")
    try:
        files = {(match[1] or "", match[2]): (match.string, data) for match, data in _gem_files(path)}
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise NclError(f"{path} is damaged, or is no zip; {_ADVICE}.") from None
    year = max((year for year, _ in files), default="")
    if (year, "9") not in files or (year, "10") not in files:
        raise NclError(f"{path} does not give both I9gem.txt and I10gem.txt of one year; {_ADVICE}.")
    return f"FY{year} GEMs" if year else f"GEMs of {path.name}", _rows(*files[year, "9"]), _rows(*files[year, "10"])


def _gem_files(path: Path) -> Iterator[tuple[re.Match[str], bytes]]:
    if named := _FILE_NAME.fullmatch(path.name):
        beside = (_FILE_NAME.fullmatch(each.name) for each in path.parent.iterdir())
        yield from ((each, path.with_name(each.string).read_bytes()) for each in beside if each and each[1] == named[1])
    elif path.is_dir():
        yield from (
            (match, each.read_bytes()) for each in path.rglob("*") if (match := _FILE_NAME.fullmatch(each.name))
        )
    else:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            yield from (
                (match, archive.read(each)) for each in names if (match := _FILE_NAME.fullmatch(Path(each).name))
            )


def _rows(name: str, data: bytes) -> list[GemRow]:
    rows = []
    for number, line in enumerate(decode_lines([data], name), 1):
        if match := _ROW.fullmatch(line.strip()):
            target = "" if match[4] == "1" else match[2]
            rows.append(GemRow(match[1], target, match[3] == "1", int(match[5]), int(match[6])))
        elif line.strip():
            raise NclError(f"Line {number} of {name} is not two codes and five flags; download the GEMs again.")
    if not rows:
        raise NclError(f"{name} is empty; download the GEMs again.")
    return rows

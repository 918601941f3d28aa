"""A linker's figures on files of `text, code` rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..io.labelled import labelled_files, read_labelled
from ..link import Link
from .metrics import measure

POOLED = "all"
_COLUMNS = {
    "rows": "Rows",
    "accuracy": "Accuracy",
    "category_accuracy": "Category",
    "mrr": "MRR",
    "coverage": "Coverage",
    "answered": "Answered",
    "answered_accuracy": "Right when answered",
    "calibration_error": "Calibration error",
}


class Linked(NamedTuple):
    links: list[Link]
    accepted: list[tuple[str, ...]]


def link_files(link: Callable[[Iterable[str]], Iterator[Link]], paths: Sequence[Path]) -> dict[str, Linked]:
    """By file name, or by path where two files share a name."""
    files = labelled_files(paths)
    unique = len({path.stem for path in files} - {POOLED}) == len(files)
    tables = {path.stem if unique else str(path.absolute()): read_labelled(path) for path in files}
    return {
        name: Linked(list(link(row.text for row in rows)), [row.codes for row in rows]) for name, rows in tables.items()
    }


def concatenate(sets: Iterable[Linked]) -> Linked:
    pooled = Linked([], [])
    for links, accepted in sets:
        pooled.links.extend(links)
        pooled.accepted.extend(accepted)
    return pooled


def summarise(linked: Mapping[str, Linked]) -> dict[str, Any]:
    """The measures of all rows together, and under "files" those of each file."""
    return measure(*concatenate(linked.values())) | {"files": {name: measure(*each) for name, each in linked.items()}}


def summary_rows(summary: Mapping[str, Any], columns: Mapping[str, str] = _COLUMNS) -> list[list[str]]:
    """A header, and a row for each file."""
    sets = summary["files"] | ({POOLED: summary} if len(summary["files"]) > 1 else {})
    return [
        ["Set", *columns.values()],
        *([name, *(_cell(each[key]) for key in columns)] for name, each in sets.items()),
    ]


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"

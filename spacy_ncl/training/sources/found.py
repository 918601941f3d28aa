"""The record that the fetch step leaves for the collect step."""

import json
from pathlib import Path
from typing import NamedTuple

from ...arrays import replacing
from ...errors import NclError
from .cdc import CdcFile, find_cdc_file
from .index import Term, read_terms

FILE_NAME = "found.json"


class Found(NamedTuple):
    """A source at hand. `path` is a file, or a folder whose files match `pattern`."""

    path: str
    sha256: str | None
    version: str
    terms: str
    pattern: str = ""

    def files(self) -> list[Path]:
        # Hidden files are left by editors and by macOS, and are not data.
        return sorted(each for each in Path(self.path).glob(self.pattern) if not each.name.startswith("."))


def write_found(folder: Path, found: dict[str, Found]) -> None:
    with replacing(folder / FILE_NAME) as scratch:
        scratch.write_text(json.dumps({name: each._asdict() for name, each in found.items()}, indent=2) + "\n", "utf8")


def read_found(folder: Path) -> dict[str, Found]:
    path = folder / FILE_NAME
    try:
        found = {name: Found(**fields) for name, fields in json.loads(path.read_bytes()).items()}
        paths = [Path(each.path) for each in (found["tabular"], *found.values())]
    except (OSError, ValueError, TypeError, AttributeError, KeyError):
        raise NclError(f"{path} is missing or damaged; run the fetch step again.") from None
    for each in paths:
        if not each.exists():
            raise NclError(f"{each}, which {path} lists, is gone; run the fetch step again.")
    return found


def files_of(found: dict[str, Found], name: str) -> list[Path]:
    """No files for a source that is absent."""
    return found[name].files() if name in found else []


def cdc_file_of(found: dict[str, Found], kind: str) -> CdcFile:
    return find_cdc_file(Path(found[kind].path), kind)


def terms_of(found: dict[str, Found], kind: str) -> list[Term]:
    """No terms for an index or table that is absent."""
    return read_terms(cdc_file_of(found, kind).member) if kind in found else []

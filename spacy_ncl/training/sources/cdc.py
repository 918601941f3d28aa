"""Recognises the CDC's files by content, as their names change, and records the sources that a run has found."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...arrays import replacing
from ...errors import NclError
from .archive import Member, members
from .icd9_index import read_paragraphs
from .index import Term, read_terms

_ICD9_TITLES = {
    "icd9_index": "index to diseases and injuries",
    "icd9_external_cause": "index to external causes of injury",
    "icd9_drug_table": "table of drugs and chemicals",
}
KINDS = ("tabular", "index", "external_cause", "neoplasm_table", "drug_table", "order_file", *_ICD9_TITLES)
_ORDER_LINE = re.compile(r"\d{5} [A-Z][0-9A-Z ]{6} [01] ")
# The record that the fetch step leaves for the collect step.
FILE_NAME = "found.json"


class CdcFile(NamedTuple):
    kind: str
    release: str
    member: Member


def recognise(path: Path) -> Iterator[CdcFile]:
    """The CDC's files in a zip or wheel, or the loose file if it is one."""
    for member in members(path):
        if member.file_name.lower().endswith((".xml", ".txt")):
            start = member.read(4000).decode("utf-8-sig", "replace")
            if kind := _kind(start):
                yield CdcFile(kind, _release(start, member), member)
        elif member.file_name.lower().endswith(".rtf"):
            title = next((text.casefold() for _, text in read_paragraphs(member)), "")
            # These state their fiscal year only in their names, as in Dindex12.rtf.
            year = re.search(r"(\d\d)\.", member.file_name)
            kinds = (kind for kind, words in _ICD9_TITLES.items() if words in title)
            yield from (CdcFile(kind, f"20{year[1]}" if year else "0000", member) for kind in kinds)


def recognise_in_folder(folder: Path) -> list[CdcFile]:
    """At any depth, in the order of their paths. Hidden files are passed over."""
    return [file for path in sorted(folder.rglob("[!.]*")) if path.is_file() for file in recognise(path)]


def find_cdc_file(path: Path, kind: str) -> CdcFile:
    found = [each for each in recognise(path) if each.kind == kind]
    if not found:
        raise Member(path).damaged(f"it holds no {kind.replace('_', ' ')} file")
    return max(found, key=lambda each: each.release)


def _kind(start: str) -> str | None:
    if _ORDER_LINE.match(start):
        return "order_file"
    if re.search(r"<ICD10CM\.tabular[\s>]", start):
        return "tabular"
    if not re.search(r"<ICD10CM\.index[\s>]", start):
        return None
    heading = start.split("<letter")[0].casefold()
    if "<indexheading" in heading:
        return "drug_table" if "poisoning" in heading else "neoplasm_table" if "malignant" in heading else None
    return "external_cause" if "external cause" in heading else "index"


def _release(start: str, member: Member) -> str:
    """The fiscal year, and "-04" for its April update, which only the file's name shows."""
    names = f"{member.file_name} {member.path.name}"
    year = re.search(r"<version>\s*(\d{4})", start) or re.search(r"(20\d\d)", names)
    if year is None:
        return "0000"
    return year[1] + ("-04" if "april" in names.casefold() else "")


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

"""Tells the CDC's files apart by their content, since their names change with every release."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .archive import Member, members
from .rtf import read_paragraphs

_ICD9_TITLES = {
    "icd9_index": "index to diseases and injuries",
    "icd9_external_cause": "index to external causes of injury",
    "icd9_drug_table": "table of drugs and chemicals",
}
KINDS = ("tabular", "index", "external_cause", "neoplasm_table", "drug_table", "order_file", *_ICD9_TITLES)
_ORDER_LINE = re.compile(r"\d{5} [A-Z][0-9A-Z ]{6} [01] ")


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

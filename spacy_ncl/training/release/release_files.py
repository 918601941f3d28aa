"""A release of ICD-10-CM as the CDC publishes it: a zip of XML files, or the folder that it unpacks to."""

from pathlib import Path
from typing import NamedTuple

from ...errors import NclError
from ...ontology.periods import period_of
from ...ontology.tree import Ontology
from ..sources.alias import Alias
from ..sources.cdc import CdcFile, recognise, recognise_in_folder
from ..sources.codes import fit_code
from ..sources.drug_table import drug_aliases
from ..sources.index import read_terms
from ..sources.index_entries import index_aliases
from ..sources.neoplasm_table import neoplasm_aliases
from ..sources.tabular import read_tabular

_INDEX_READERS = {
    "index": lambda terms: index_aliases(terms, "index"),
    "neoplasm_table": neoplasm_aliases,
    "drug_table": drug_aliases,
    "external_cause": lambda terms: index_aliases(terms, "external_cause"),
}


class Release(NamedTuple):
    ontology: Ontology
    aliases: list[Alias]
    has_index: bool


def read_release(path: Path) -> Release:
    files = _newest_files(path)
    if "tabular" not in files:
        raise NclError(f"{path} holds no tabular list of ICD-10-CM in XML; use the CDC's zip of the tables and index.")
    if period_of("icd10cm", files["tabular"].release) is None:
        raise files["tabular"].member.damaged("it names no year")
    ontology, aliases = read_tabular(files["tabular"])
    for kind, read_aliases in _INDEX_READERS.items():
        if kind in files:
            aliases += read_aliases(read_terms(files[kind].member))
    fitted = ((alias, fit_code(ontology, alias.code, alias.text)) for alias in aliases)
    return Release(ontology, [alias._replace(code=code) for alias, code in fitted if code], "index" in files)


def _newest_files(path: Path) -> dict[str, CdcFile]:
    if not path.exists():
        raise NclError(f"There is no file or folder {path}; check the path.")
    found = recognise_in_folder(path) if path.is_dir() else recognise(path)
    return {file.kind: file for file in sorted(found, key=lambda file: file.release)}

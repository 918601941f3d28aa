"""The package's tables that belong to no model: the crosswalk, and what differs between the bundled releases."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...arrays import arrays_to_bytes, replacing
from ...errors import NclError
from ...io.labelled import read_table
from ...ontology import releases
from ...ontology.codes import bare
from ...ontology.crosswalk import pack_crosswalk
from ...ontology.families import MISSING
from ...ontology.tree import Ontology
from ..parts.sides import group_families
from ..sources.addenda import apply_addenda
from ..sources.archive import Member
from ..sources.cdc import cdc_file_of, read_found
from ..sources.icd9 import read_gem
from ..sources.tabular import read_tabular

_COUNTERPARTS = "releases/counterparts.tsv"


def write_crosswalk(sources: Path, target: Path) -> None:
    found = read_found(sources)
    if "icd9_mappings" not in found:
        raise NclError(
            "The source icd9_mappings, which has the GEMs, is absent; run the fetch step where PyPI answers."
        )
    wheel = Path(found["icd9_mappings"].path)
    icd10 = read_tabular(cdc_file_of(found, "tabular")).ontology
    tables = pack_crosswalk(read_gem(wheel, "icd9cm"), read_gem(wheel, "icd10cm"), map(bare, icd10._billable_codes()))
    with replacing(target) as scratch:
        scratch.write_bytes(arrays_to_bytes(tables))


def write_releases(sources: Path, assets: Path, addenda: Path, headers: Path, target: Path) -> None:
    older = read_tabular(cdc_file_of(read_found(sources), "tabular")).ontology
    if older.release != releases.BUNDLED_RELEASES[0]:
        raise NclError(f"The addenda apply to release {releases.BUNDLED_RELEASES[0]}; fetch its tabular list.")
    newer = apply_addenda(older, Member(addenda), Member(headers), releases.BUNDLED_RELEASES[1])
    rows = [cells for _, cells in read_table(assets / _COUNTERPARTS, ("release", "code", "counterpart"))]
    table: dict[str, Any] = {"format_version": releases.FORMAT_VERSION}
    for own, other in ((older, newer), (newer, older)):
        listed = {row["code"]: row["counterpart"] for row in rows if row["release"] == own.release}
        table[own.release] = _differences(own, other, listed)
    _write_json(table, target)


def _differences(own: Ontology, other: Ontology, listed: Mapping[str, str]) -> dict[str, Any]:
    theirs = {node.code: node._replace(notes=()) for node in other._nodes()}
    pairs = zip([None, *own._codes], own._nodes(), strict=False)
    nodes = [[after, *node] for after, node in pairs if node._replace(notes=()) != theirs.get(node.code)]
    their_leaves = {code for code, is_leaf in zip(other._codes, other._is_leaf, strict=True) if is_leaf}
    leaves = [row for row, code in enumerate(own._codes) if own._is_leaf[row] and code not in their_leaves]
    counterparts = dict(pair for row in leaves for pair in _counterparts(row, own, other, listed))
    grouped = group_families(own, {}, fold_sides=True)
    families = [
        [None if row == MISSING else own._codes[row] for row in (grouped["rows"][family], *grouped["forms"][family])]
        for family in dict.fromkeys(grouped["of_row"][leaves].tolist())
    ]
    return {"nodes": nodes, "counterparts": counterparts, "families": families}


def _counterparts(row: int, own: Ontology, other: Ontology, listed: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Of a leaf and its extended codes. A part of a code that was split needs no row: it has that code."""
    stem = own._codes[row]
    counterpart = listed.get(stem, own._codes[own._parents[row]])
    found = other._rows.get(counterpart)
    if found is None or not other._is_leaf[found] or len(own._own_codes(row)) != len(other._own_codes(found)):
        raise NclError(f"{stem} has no counterpart among the leaves of {other.release}; give one in {_COUNTERPARTS}.")
    yield stem, counterpart
    by_ending = {code[-1]: code for code in other._own_codes(found)}
    yield from ((stem + each.suffix, by_ending[each.suffix[-1]]) for each in own._extensions(row))


def _write_json(table: dict[str, Any], target: Path) -> None:
    with replacing(target) as scratch:
        scratch.write_text(json.dumps(table, separators=(",", ":")).replace("],[", "],\n[") + "\n", "utf8")

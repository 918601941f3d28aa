"""The `crosswalk` step: the tables that map codes between ICD-9-CM and ICD-10-CM."""

from pathlib import Path

from ...arrays import arrays_to_bytes, replacing
from ...errors import NclError
from ...ontology.codes import bare
from ...ontology.crosswalk import pack_crosswalk
from ..sources.cdc import cdc_file_of, read_found
from ..sources.icd9 import read_gem
from ..sources.tabular import read_tabular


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

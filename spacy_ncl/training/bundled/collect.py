"""The `collect` step for ICD-10-CM: which sources give aliases, in which order, and which may be bundled."""

from collections.abc import Iterator
from pathlib import Path

from ...io.labelled import read_labelled
from ...ontology.releases import convert, releases_of
from ...ontology.tree import Ontology
from ..sources import icd9
from ..sources.alias import Alias, LexiconEntry, nearest_code, read_lexicon
from ..sources.archive import find_member
from ..sources.cdc import Found, cdc_file_of, files_of, read_found, terms_of
from ..sources.diseases import attach, read_diseases
from ..sources.index import Term
from ..sources.index_aliases import index_aliases, see_aliases
from ..sources.index_tables import drug_aliases, neoplasm_aliases
from ..sources.moves import Moves
from ..sources.tabular import check_code_list, read_tabular, short_title_aliases
from ..sources.wording import variants
from .collected import AliasSet, write_collected


def collect(sources: Path, assets: Path, target: Path) -> None:
    """Read what `fetch_sources` found and the lexicon, and write the corpus files to `target`."""
    found = read_found(sources)
    collected, entries = collect_icd10(found, assets)
    shared = icd9.icd9_codes(Path(found["icd9_mappings"].path)) if "icd9_mappings" in found else []
    write_collected(collected, entries, found, shared, target)


def collect_icd10(found: dict[str, Found], assets: Path) -> tuple[AliasSet, list[LexiconEntry]]:
    tabular_path = Path(found["tabular"].path)
    ontology, tabular_aliases = read_tabular(cdc_file_of(found, "tabular"))
    if tabular_path.suffix == ".whl":
        check_code_list(ontology, find_member(tabular_path, "code-list*.txt"))
    earlier, ontology = ontology, convert(ontology, releases_of(ontology)[-1])
    print(f"ICD-10-CM {ontology.release}: {len(ontology):,} chapters, blocks and codes.", flush=True)
    entries = list(read_lexicon(assets / "lexicon", ontology))
    mappings = Path(found["icd9_mappings"].path) if "icd9_mappings" in found else None
    gems = icd9.read_gems(mappings, earlier) if mappings else {}
    index = terms_of(found, "index")

    collected = AliasSet(ontology, Moves(assets, ontology))
    # Titles go in first, so that a wording repeated elsewhere is still known as a title.
    collected.add(_titles(tabular_aliases, earlier, ontology), bundled=True)
    collected.add((Alias(text, entry.code, "lexicon") for entry in entries for text in entry.wordings), bundled=True)
    collected.add((alias for alias in tabular_aliases if alias.source == "inclusion"), bundled=True)
    collected.add_derived((alias for alias in tabular_aliases if alias.source == "cross_reference"), bundled=True)
    if mappings:
        collected.add_derived(icd9.icd9_title_aliases(mappings, gems), bundled=True)
    bundled = collected.aliases()
    _add_local_sources(collected, found, index, gems)
    if "disease_ontologies" in found:
        _add_disease_ontologies(collected, bundled, Path(found["disease_ontologies"].path), gems)
    return collected, entries


def _titles(tabular: list[Alias], earlier: Ontology, ontology: Ontology) -> Iterator[Alias]:
    """The tabular list's titles that still stand, and those that the newer release adds or rewords."""
    before = dict(zip(earlier._codes, earlier._titles, strict=True))
    changed = {
        code: title for code, title in zip(ontology._codes, ontology._titles, strict=True) if before.get(code) != title
    }
    yield from (alias for alias in tabular if alias.source == "title" and alias.code not in changed)
    for code, title in changed.items():
        yield from (Alias(text, code, "title") for text in (title, *variants(title)))


def _add_local_sources(collected: AliasSet, found: dict[str, Found], index: list[Term], gems: dict[str, str]) -> None:
    ontology, neoplasms, causes = (
        collected.ontology,
        terms_of(found, "neoplasm_table"),
        terms_of(found, "external_cause"),
    )
    collected.add(index_aliases(index, "index"), bundled=False)
    labelled = list(labelled_aliases(files_of(found, "labelled")))
    if unknown := sum(nearest_code(ontology, alias.code) is None for alias in labelled):
        print(f"Leaving out {unknown:,} labelled rows whose code is not of ICD-10-CM.")
    collected.add(labelled, bundled=False)
    collected.add(neoplasm_aliases(neoplasms), bundled=False)
    collected.add(drug_aliases(terms_of(found, "drug_table")), bundled=False)
    if "order_file" in found:
        collected.add(short_title_aliases(cdc_file_of(found, "order_file").member, ontology), bundled=False)
    derived = [
        *see_aliases(index, neoplasms, ontology),
        *index_aliases(causes, "external_cause"),
        *(alias._replace(source="external_cause") for alias in see_aliases(causes, [], ontology)),
        *_icd9_labelled(files_of(found, "icd9_labelled"), gems),
    ]
    collected.add_derived(derived, bundled=False)


def _add_disease_ontologies(collected: AliasSet, bundled: list[Alias], wheel: Path, gems: dict[str, str]) -> None:
    """Attach with every source, and again with those that may be bundled, to learn which links need the others."""
    diseases = read_diseases(wheel)
    attached = attach(diseases, collected.aliases(), gems, collected.ontology)
    independent = set(attach(diseases, bundled, gems, collected.ontology))
    collected.add((alias for alias in attached if alias in independent), bundled=True)
    collected.add(attached, bundled=False)


def labelled_aliases(paths: list[Path]) -> Iterator[Alias]:
    for path in paths:
        yield from (Alias(row.text, code, "labelled") for row in read_labelled(path) for code in row.codes)


def _icd9_labelled(paths: list[Path], gems: dict[str, str]) -> Iterator[Alias]:
    for text, old, _ in labelled_aliases(paths):
        if code := gems.get(old.upper().replace(".", "")):
            yield Alias(text, code, "icd9_labelled")

"""Moves a trained model to another release of its code set, from nothing but the model and the release's files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import NclError
from ...model.bundle import Bundle
from ...ontology.releases import period_of
from ...ontology.tree import Ontology
from ...text.normalise import Normaliser
from ..parts.indexing import index_parts
from ..parts.labelling import label_aliases
from ..parts.new_words import add_words
from ..parts.rehearsal import make_augmenter
from ..parts.sides import group_families
from ..sources.alias import Alias, fit_code
from ..sources.cdc import CdcFile, recognise, recognise_in_folder
from ..sources.index import read_terms
from ..sources.index_aliases import index_aliases
from ..sources.index_tables import drug_aliases, neoplasm_aliases
from ..sources.tabular import read_tabular
from .inheritance import Inheritance, carry_rules, listed_sides, stated_families
from .placement import PlacementSettings, fit_concepts, fit_words, starting_concepts
from .succession import Changes, Succession, compare

_INDEX_READERS = {
    "index": lambda terms: index_aliases(terms, "index"),
    "neoplasm_table": neoplasm_aliases,
    "drug_table": drug_aliases,
    "external_cause": lambda terms: index_aliases(terms, "external_cause"),
}
_SETTINGS = PlacementSettings()
_CREDIT = {"name": "release", "terms": "CDC National Center for Health Statistics; US government work"}


class ReleaseFiles(NamedTuple):
    ontology: Ontology
    aliases: list[Alias]
    has_index: bool


def read_release(path: Path) -> ReleaseFiles:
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
    return ReleaseFiles(ontology, [alias._replace(code=code) for alias, code in fitted if code], "index" in files)


def _newest_files(path: Path) -> dict[str, CdcFile]:
    if not path.exists():
        raise NclError(f"There is no file or folder {path}; check the path.")
    found = recognise_in_folder(path) if path.is_dir() else recognise(path)
    return {file.kind: file for file in sorted(found, key=lambda file: file.release)}


def move_to_release(
    base: Bundle, release: ReleaseFiles, seed: int, progress: Callable[[str], None]
) -> tuple[Bundle, Changes]:
    progress(f"Comparing release {release.ontology.release} with {base.ontology.release}")
    succession, normalise = Succession(base.ontology, release.ontology), Normaliser(base.vocabulary.abbreviations)
    families = group_families(release.ontology, listed_sides(base, succession), fold_sides=base.families.sided.any())
    parts = {"ontology": release.ontology._arrays, "families": families}
    outline = Bundle({}, {}).replace(parts)
    aliases = (alias._asdict() | {"bundled": True} for alias in release.aliases)
    of_release = label_aliases(aliases, normalise, outline, {})
    stated = stated_families(of_release)
    succession.follow_wordings(stated, outline.families, normalise)
    inheritance = Inheritance(base, outline.families, succession, stated)
    new_examples = inheritance.new_examples(of_release)
    examples = [*inheritance.inherited(), *new_examples]

    progress(f"Learning {len(new_examples):,} new wordings")
    # A release's words are no misspellings, so none is given a family whose aliases could say that it is one.
    grown = add_words(base, [example._replace(family=len(base.families)) for example in new_examples])
    parts |= {
        "rules": carry_rules(base, succession, new_examples),
        "profiles": {"commonness": inheritance.commonness(new_examples)},
    }
    if "disck" in base:
        parts["disck"] = inheritance.disck()
    new = grown.replace(parts, **_meta(base, release))
    new = _with_concepts(new, starting_concepts(base, new, inheritance, examples, _SETTINGS))
    augmenter = make_augmenter(new, examples, seed)
    new = new.replace({"vectors": fit_words(new, len(base.vocabulary), new_examples, augmenter, seed)})
    new = _with_concepts(new, fit_concepts(new, np.flatnonzero(inheritance.is_changed), augmenter, seed, _SETTINGS))
    progress("Indexing")
    return new.replace(index_parts(new, examples, [])), compare(succession)


def _with_concepts(bundle: Bundle, concepts: np.ndarray) -> Bundle:
    return bundle.replace({"vectors": bundle["vectors"] | {"concepts": concepts}})


def _meta(base: Bundle, release: ReleaseFiles) -> dict[str, Any]:
    name = release.ontology.release
    # The base's figures were not measured on this model.
    return {"release": name, "sources": [*base.meta["sources"], _CREDIT | {"version": name}], "metrics": None}

"""Moves a trained model to another release of its code set, from nothing but the model and the release's files."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...model.bundle import Bundle
from ...text.normalise import Normaliser
from ..parts.labelling import label_aliases
from ..parts.sides import group_families
from ..update.indexes import index_parts
from ..update.rehearsal import make_varier
from ..update.vocabulary import add_words
from .changes import Changes, compare
from .inheritance import Inheritance, stated_families
from .placement import PlacementSettings, fit_concepts, fit_words, starting_concepts
from .release_files import Release
from .rule_tables import carry_rules, listed_sides
from .succession import Succession

_SETTINGS = PlacementSettings()
_CREDIT = {"name": "release", "terms": "CDC National Center for Health Statistics; US government work"}


def move_to_release(
    base: Bundle, release: Release, seed: int, progress: Callable[[str], None]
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
    news = inheritance.news(of_release)
    examples = [*inheritance.inherited(), *news]

    progress(f"Learning {len(news):,} new wordings")
    # A release's words are no misspellings, so none is given a family whose aliases could say that it is one.
    grown = add_words(base, [example._replace(family=len(base.families)) for example in news])
    parts |= {"rules": carry_rules(base, succession, news), "profiles": {"commonness": inheritance.commonness(news)}}
    if "disck" in base:
        parts["disck"] = inheritance.disck()
    new = grown.replace(parts, **_meta(base, release))
    new = _with_concepts(new, starting_concepts(base, new, inheritance, examples, _SETTINGS))
    varier = make_varier(new, examples, seed)
    new = new.replace({"vectors": fit_words(new, len(base.vocabulary), news, varier, seed)})
    new = _with_concepts(new, fit_concepts(new, np.flatnonzero(inheritance.is_changed), varier, seed, _SETTINGS))
    progress("Indexing")
    return new.replace(index_parts(new, examples, [])), compare(succession)


def _with_concepts(bundle: Bundle, concepts: np.ndarray) -> Bundle:
    return bundle.replace({"vectors": bundle["vectors"] | {"concepts": concepts}})


def _meta(base: Bundle, release: Release) -> dict[str, Any]:
    name = release.ontology.release
    # The base's figures were not measured on this model.
    return {"release": name, "sources": [*base.meta["sources"], _CREDIT | {"version": name}], "metrics": None}

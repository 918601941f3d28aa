"""One `build --from`: reads and checks all its inputs, then makes the model and writes it with its card."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import NclError
from ...evaluation.report import model_card
from ...model.bundle import BUNDLED, Bundle, locate
from ...model.privacy import HOLDS_WORDING, holds_wording, owner_only
from ..parts.check import check_taught
from ..parts.teaching import missing_part, teach
from ..sources.unlabelled import read_unlabelled
from ..sources.user_aliases import check_umls_options
from .move import move_to_release, read_release
from .succession import Changes
from .wording import (
    add_shorthand,
    find_shorthand,
    read_tables,
    read_umls_strings,
    table_lessons,
    teach_synonyms,
    umls_lessons,
)

_SEED = 0
_CODES_SHOWN = 10
_UMLS_TERMS = "UMLS Metathesaurus, US National Library of Medicine; under its user's licence, which limits sharing"


class Additions(NamedTuple):
    release: Path | None
    aliases: Sequence[Path]
    text: Sequence[Path]
    umls: Path | None
    umls_source: str | None


def extend(name: str, additions: Additions, output: Path) -> None:
    """Prints what changed. Nothing that it prints quotes the user's wording."""
    model = _read_base(name, additions, output)
    release = read_release(additions.release) if additions.release else None
    ontology = release.ontology if release else model.ontology
    tables, sentences = read_tables(additions.aliases, ontology), list(read_unlabelled(additions.text))
    strings = read_umls_strings(additions.umls, additions.umls_source, ontology) if additions.umls else []

    origin, changes, shorthand = f"Made from a model of release {model.ontology.release}.", None, {}
    steps = []
    if release:
        if not release.has_index:
            _tell(f"Warning: {additions.release} holds no index, so new codes are learned from the tabular list alone.")
        model, changes = move_to_release(model, release, _SEED, _tell)
    if strings:
        synonyms = umls_lessons(model, strings)
        _tell(f"Learning {len(synonyms):,} strings of the UMLS")
        model = _credited(teach_synonyms(model, synonyms, _SEED), "umls", _UMLS_TERMS)
        steps.append(f"UMLS: {len(synonyms):,} of {len(strings):,} strings were new and unambiguous, and were learned.")
    if tables:
        lessons = table_lessons(model, tables)
        if not lessons:
            raise NclError("No row of the aliases can be learned, so no model was written; correct the lines above.")
        _tell(f"Learning {len(lessons):,} aliases")
        before, model = model, _credited(teach(model, lessons, _SEED), "aliases", "Its user's labelled rows")
        check = check_taught(before, model, lessons, _SEED)
        steps.append(
            f"Aliases: {len(lessons):,} learned. Of {check.rows:,} linked again, {check.before:,} were right before "
            f"and {check.after:,} are now."
        )
    if additions.text:
        _tell(f"Reading {len(sentences):,} sentences")
        if shorthand := find_shorthand(model, sentences, _SEED):
            model = _credited(add_shorthand(model, shorthand), "text", "Its user's unlabelled text")
            model = model.replace(shorthand_learned=model.meta.get("shorthand_learned", 0) + len(shorthand))
        steps.append(f"Text: {len(sentences):,} sentences gave {len(shorthand):,} short forms.")

    with owner_only(holds_wording(model.meta)):
        model.write(output, extended_card(model.meta, [origin, *steps], changes, shorthand))
    for line in [*([*changes.lines(_CODES_SHOWN), ""] if changes else []), *steps]:
        print(line)
    caution = f" {HOLDS_WORDING}" if holds_wording(model.meta) else ""
    print(f"Made a model of {ontology.system}, release {ontology.release}.{caution}")


def _read_base(name: str, additions: Additions, output: Path) -> Bundle:
    check_umls_options(additions.umls, additions.umls_source)
    if not any(additions):
        raise NclError("There is nothing to add to the model; give --release, --aliases, --umls or --text.")
    folder = locate(name)
    if output.resolve() == folder.resolve() or output.resolve().is_relative_to(BUNDLED.resolve()):
        raise NclError("--output would replace the model that --from names, or a bundled one; choose a new folder.")
    base = Bundle.read(folder)
    if base.ontology._is_custom:
        raise NclError(f"{name} is a model of your own vocabulary; build it again from that, with the new files.")
    if missing := missing_part(base):
        raise NclError(f"{name} has no '{missing}' part; start from a model that went through the whole workflow.")
    if additions.release and base.ontology.system != "icd10cm":
        raise NclError(f"--release takes releases of icd10cm, and {name} is of {base.ontology.system}; use another.")
    return base


def _credited(model: Bundle, name: str, terms: str) -> Bundle:
    """The base's figures were not measured on this model, so they go."""
    others = [source for source in model.meta["sources"] if source["name"] != name]
    return model.replace(sources=[*others, {"name": name, "version": "", "terms": terms}], metrics=None)


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def extended_card(
    meta: Mapping[str, Any], steps: Sequence[str], changes: Changes | None, shorthand: Mapping[str, str]
) -> str:
    title, _, body = model_card(meta).partition("\n\n")
    sections = [title, f"**{HOLDS_WORDING}**" if holds_wording(meta) else "", body.rstrip(), "## How it was made"]
    sections.append("\n".join(f"- {step}" for step in steps))
    if shorthand:
        sections += ["## Shorthand", "\n".join(f"- {short}: {long}" for short, long in sorted(shorthand.items()))]
    if changes:
        sections += ["## Changes", "\n".join(["```", *changes.lines(), "```"])]
    return "\n\n".join(filter(None, sections)) + "\n"

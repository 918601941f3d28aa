"""The `collect` step for ICD-9-CM: its own sources, then ICD-10-CM's aliases through the GEMs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...arrays import replacing
from ...errors import NclError
from ...io.labelled import read_labelled
from ...ontology.codes import bare
from ...ontology.gems import Gem
from ...ontology.tree import Ontology
from ..sources import icd9
from ..sources.alias import Alias, LexiconEntry
from ..sources.cdc import Found, cdc_file_of, files_of, read_found
from ..sources.diseases import match_key
from ..sources.icd9 import read_icd9_tree
from ..sources.icd9_index import read_icd9_drugs, read_icd9_index
from ..sources.index_aliases import index_aliases, see_aliases
from ..sources.index_tables import drug_aliases, neoplasm_aliases
from ..sources.wording import variants
from .assets import NOTE_WORDINGS, Assets
from .collect import collect_icd10, labelled_aliases
from .collected import AliasSet, write_collected
from .translation import Translator

# What each ICD-10-CM source counts as. The others have a counterpart in ICD-9-CM's own files.
_TRANSLATED = {
    "labelled": "icd10_labelled",
    "inclusion": "icd10_term",
    "cross_reference": "icd10_term",
    "title": "icd10_title",
    "index": "icd10_index",
    "index_see": "icd10_index",
    "ontology": "ontology",
    "ontology_child": "ontology_child",
}
# The sources that give a wording its code outright.
_STATING = ("title", "lexicon", "labelled", "index")
_SIDED = re.compile(r"\b(?:right|left)\b")


def collect_icd9(sources: Path, assets: Path, target: Path) -> None:
    found = read_found(sources)
    for name in ("icd9_mappings", "icd9_hierarchy"):
        if name not in found:
            raise NclError(f"ICD-9-CM needs the source {name}, which is absent; run the fetch step where PyPI answers.")
    wheel = Path(found["icd9_mappings"].path)
    ontology = read_icd9_tree(wheel, Path(found["icd9_hierarchy"].path))
    print(f"ICD-9-CM {ontology.release}: {len(ontology):,} chapters, blocks and codes.", flush=True)
    icd10, entries = collect_icd10(found, assets)
    backward, forward = (Gem(icd9.read_gem(wheel, source)) for source in ("icd10cm", "icd9cm"))
    translate = Translator(icd10.ontology, ontology, backward, forward, Assets(assets, ontology).normalise)

    collected = AliasSet(ontology)
    collected.add(_titles(ontology, wheel), bundled=True)
    _add_local_sources(collected, found)
    stated = _stated_codes(collected)
    for text, code, source in icd10.aliases():
        for own in stated.get(match_key(text), ()) if source in _STATING else ():
            translate.learn(text, code, own)
    entries = _add_lexicon(collected, entries, translate, stated)
    for bundled in (True, False):
        # ICD-10-CM's titles would take much room and add few words.
        aliases = (alias for alias, flag in icd10.rows.values() if bundled == (flag and alias.source != "title"))
        collected.add_derived(_translated(aliases, translate), bundled=bundled)

    shared = sorted({*map(bare, icd10.ontology._billable_codes())} & {*map(bare, ontology._billable_codes())})
    write_collected(collected, entries, found, shared, target)
    _write_note_wordings(assets / NOTE_WORDINGS, icd10.ontology, translate, target / NOTE_WORDINGS)


def _titles(ontology: Ontology, wheel: Path) -> Iterator[Alias]:
    for concept in map(ontology.__getitem__, ontology):
        # A subcategory's title is made up from those of its codes.
        if concept.billable or concept.code.isalnum():
            title = concept.description
            yield from (Alias(text, concept.code, "title") for text in (title, *variants(title)))
    yield from (Alias(title, code, "short_title") for code, title in icd9.short_titles(wheel))


def _add_local_sources(collected: AliasSet, found: dict[str, Found]) -> None:
    collected.add(labelled_aliases(files_of(found, "icd9_labelled")), bundled=False)
    if "icd9_index" in found:
        terms, neoplasms = read_icd9_index(cdc_file_of(found, "icd9_index").member)
        collected.add([*index_aliases(terms, "index"), *neoplasm_aliases(neoplasms)], bundled=False)
        collected.add_derived(see_aliases(terms, neoplasms, collected.ontology), bundled=False)
    if "icd9_drug_table" in found:
        collected.add_derived(
            drug_aliases(read_icd9_drugs(cdc_file_of(found, "icd9_drug_table").member)), bundled=False
        )
    if "icd9_external_cause" in found:
        causes = read_icd9_index(cdc_file_of(found, "icd9_external_cause").member).terms
        collected.add_derived(index_aliases(causes, "external_cause"), bundled=False)


def _stated_codes(collected: AliasSet) -> dict[str, list[str]]:
    stated = defaultdict(list)
    for text, code, source in collected.aliases():
        if source in _STATING:
            stated[match_key(text)].append(code)
    return stated


def _add_lexicon(
    collected: AliasSet, entries: list[LexiconEntry], translate: Translator, stated: dict[str, list[str]]
) -> list[LexiconEntry]:
    """Adds the wordings, and returns them with their ICD-9-CM codes. The code set's own word beats the GEMs'."""
    translated = []
    for entry in entries:
        for place, text in enumerate(entry.wordings):
            mapped, own = translate(text, entry.code), stated.get(match_key(text), [])
            agrees = mapped is not None and (not own or mapped.startswith(tuple(own)))
            chosen = mapped if agrees else next(iter(own), None)
            if chosen is not None:
                collected.add([Alias(text, chosen, "lexicon")], bundled=agrees)
                # The first wording is the usual one, and so the one that the frequency is about.
                translated.append(LexiconEntry(chosen, min(entry.frequency, 1) if place else entry.frequency, (text,)))
    return translated


def _translated(aliases: Iterable[Alias], translate: Translator) -> Iterator[Alias]:
    for text, code, source in aliases:
        # ICD-9-CM has no sides, so a title's right and left forms would only repeat it.
        is_wanted = source in _TRANSLATED and not (source == "title" and _SIDED.search(text))
        if is_wanted and (mapped := translate(text, code)):
            yield Alias(text, mapped, _TRANSLATED[source])


def _write_note_wordings(source: Path, icd10: Ontology, translate: Translator, target: Path) -> None:
    lines = []
    for row in read_labelled(source) if source.exists() else ():
        codes = dict.fromkeys(translate(row.text, code) for code in row.codes if code in icd10)
        if accepted := "|".join(filter(None, codes)):
            lines.append(f"{row.text}\t{accepted}\n")
    target.unlink(missing_ok=True)
    if lines:
        with replacing(target) as scratch:
            scratch.write_text("text\tcode\n" + "".join(lines), encoding="utf8")

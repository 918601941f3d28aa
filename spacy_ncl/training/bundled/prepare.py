"""The `prepare` step: from collected sources to training examples and a model that has only its indexes."""

import random
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import srsly

from ...arrays import arrays_from_bytes, pack_json, prefixed
from ...model.bundle import Bundle
from ...ontology.codes import bare
from ...ontology.families import distinguishing_tokens
from ...ontology.tree import Ontology
from ...text.cues import NEGATED, SIDE_WORDS, mark_negated
from ...text.normalise import Normaliser
from ..parts import corpus
from ..parts.draft import without_words_of
from ..parts.indexing import Indexer, build_vocabulary
from ..parts.labelling import label_aliases, wording_key
from ..parts.sides import group_families
from .assets import Assets

_UNTIDY_SOURCES = ("labelled", "icd9_labelled", "icd10_labelled", "other_name")
_HELD_OUT = 3000
_HELD_OUT_SOURCES = ("lexicon", "labelled", "inclusion", "ontology", "icd9_title")
# The share of each source's aliases that the draft does not see.
_DRAFT_LACKS = {"labelled": 0.3, "lexicon": 0.08, "inclusion": 0.06, "index": 0.02, "ontology": 0.02}


def prepare(
    collected: Path, asset_folder: Path, dev: Sequence[Path], target: Path, *, fold_sides: bool, seed: int
) -> None:
    """Without `dev` files, some aliases are kept from training to stand in for them."""
    rng = random.Random(seed)
    ontology = Ontology(arrays_from_bytes((collected / "ontology.safetensors").read_bytes()))
    assets = Assets(asset_folder, ontology)
    meta = {
        "system": ontology.system,
        "release": ontology.release,
        "sources": srsly.read_json(collected / "sources.json"),
    }
    families = group_families(ontology, assets.sides(), fold_sides=fold_sides)
    bundle = Bundle(meta, {}).replace({"ontology": ontology._arrays, "families": families})
    frequencies = _frequencies(collected, bundle)

    not_diagnoses = assets.not_diagnoses()
    rng.shuffle(not_diagnoses)
    for_ranker = len(not_diagnoses) // 8
    examples = label_aliases(_aliases(collected, not_diagnoses[for_ranker:]), assets.normalise, bundle, frequencies)
    held = [] if dev else _held_out(examples, rng)
    held_wordings = {frozenset(example.words) for example in held}
    examples = [example for example in examples if frozenset(example.words) not in held_wordings]

    sentences = list(map(assets.normalise, (collected / "unlabelled.txt").read_text("utf8").splitlines()))
    variation = assets.word_lists() | _abbreviation_lists(collected, assets.normalise)
    vocabulary = build_vocabulary(_count_words(examples, sentences, variation), assets.abbreviations)
    indexer = Indexer(bundle.replace({"vocabulary": vocabulary}), examples)
    parts = indexer.parts(frequencies) | {
        "vocabulary": vocabulary | prefixed("in", indexer.concept_words()),
        "rules": {"tables": pack_json(_rule_tables(collected, assets, ontology, examples))},
    }
    model = bundle.replace(parts)
    model.write(target / corpus.MODEL)

    corpus.write_examples(target, examples)
    srsly.write_json(target / corpus.HELD_FROM_DRAFT, _held_from_draft(examples, bundle, rng))
    kept, unseen = corpus.split_for_draft(target, examples)
    draft = without_words_of((each.words for each in unseen), [*(each.words for each in kept), *sentences], model)
    draft.replace(Indexer(draft, kept).parts(frequencies)).write(target / corpus.DRAFT)
    srsly.write_json(target / corpus.VARIATION, variation)
    (target / corpus.UNLABELLED).write_text("".join(" ".join(words) + "\n" for words in sentences), encoding="utf8")
    srsly.write_json(target / corpus.NOT_DIAGNOSES, not_diagnoses[:for_ranker])
    _write_dev(target / corpus.DEV, dev, held, bundle)
    print(f"{len(examples):,} examples of {len(bundle.families):,} code families")


def _frequencies(collected: Path, bundle: Bundle) -> dict[int, int]:
    """By family, the highest frequency that the lexicon gives any of its codes."""
    by_code = sorted(srsly.read_json(collected / "frequencies.json").items(), key=lambda item: item[1])
    return {family: value for code, value in by_code if (family := bundle.families.find(code)) is not None}


def _aliases(collected: Path, not_diagnoses: Sequence[str]) -> Iterator[dict[str, Any]]:
    yield from srsly.read_jsonl(collected / "aliases.jsonl")
    names = (collected / "not_diagnoses.txt").read_text("utf8").splitlines()
    for source, texts in (("not_a_diagnosis", not_diagnoses), ("other_name", names)):
        yield from ({"text": text, "code": None, "source": source, "bundled": False} for text in texts)


def _held_out(examples: Sequence[corpus.TrainingExample], rng: random.Random) -> list[corpus.TrainingExample]:
    eligible = [example for example in examples if example.source in _HELD_OUT_SOURCES]
    eligible.sort(key=lambda example: rng.expovariate(example.weight))
    return eligible[: min(_HELD_OUT, len(eligible) // 3)]


def _held_from_draft(examples: Sequence[corpus.TrainingExample], bundle: Bundle, rng: random.Random) -> list[int]:
    """Rows that differ only by side or encounter go together, or the draft would have seen them after all."""
    titles = (each.title for group in bundle.ontology._extension_sets for each in group)
    details = wording_key(sorted(distinguishing_tokens(titles) | SIDE_WORDS.keys()))
    draws: dict[tuple[int, frozenset[str]], float] = defaultdict(rng.random)
    return [
        at
        for at, each in enumerate(examples)
        if draws[each.family, wording_key(each.words) - details] < _DRAFT_LACKS.get(each.source, 0)
    ]


def _write_dev(folder: Path, files: Sequence[Path], held: Sequence[corpus.TrainingExample], bundle: Bundle) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path in files:
        shutil.copyfile(path, folder / path.name)
    if held:
        rows = (f"{' '.join(each.words)}\t{'|'.join(bundle.families.codes(each.family))}\n" for each in held)
        (folder / "held_out_aliases.tsv").write_text("text\tcode\n" + "".join(rows), encoding="utf8")


def _rule_tables(
    collected: Path, assets: Assets, ontology: Ontology, examples: Sequence[corpus.TrainingExample]
) -> dict[str, Any]:
    other_system = set(srsly.read_json(collected / "icd9_codes.json"))
    diagnoses = {wording_key(each.words) for each in examples if each.family != corpus.NOT_A_DIAGNOSIS}
    listed = (text for text in assets.not_diagnoses() if wording_key(assets.normalise(text)) not in diagnoses)
    return assets.rule_tables() | {
        "shared_with_other_system": [code for code in ontology if bare(code) in other_system],
        "not_diagnoses": sorted({text.lower() for text in listed}),
    }


def _abbreviation_lists(collected: Path, normalise: Normaliser) -> dict[str, Any]:
    """Long forms with the short ones that training puts in their place, and DiscK's dictionary."""
    senses = (sense for sense in srsly.read_jsonl(collected / "abbreviations.jsonl") if sense["share"] >= 0.3)
    pairs = ((" ".join(normalise(sense["long"])), normalise(sense["short"])) for sense in senses)
    dictionary: dict[str, list[str]] = defaultdict(list)
    for short, long in srsly.read_json(collected / "dictionary.json"):
        dictionary[short.lower()] += normalise(long)
    shortenings = [[long, short[0]] for long, short in pairs if len(short) == 1 and len(short[0]) > 1]
    return {"abbreviations": shortenings, "dictionary": dictionary}


def _count_words(
    examples: Sequence[corpus.TrainingExample], sentences: Sequence[list[str]], variation: dict[str, Any]
) -> Counter[str]:
    counts = Counter(token for example in examples for token in mark_negated(example.words))
    # A rare word of these sources is a name or a typing error. Left unknown, it takes no room and can be corrected.
    trusted = {token for each in examples if each.source not in _UNTIDY_SOURCES for token in mark_negated(each.words)}
    counts = Counter({word: count for word, count in counts.items() if word in trusted or count > 2})
    in_notes = Counter(word for words in sentences for word in mark_negated(words) if word.isalpha())
    counts.update({word: count for word, count in in_notes.items() if count > 1})
    phrases = [*variation["before"], *variation["after"], *variation["cause"]]
    phrases += [phrase for group in variation["synonyms"] for phrase in group]
    phrases += [short for long, short in variation["abbreviations"] if all(word in counts for word in long.split())]
    counts.update(token for phrase in phrases for token in mark_negated(phrase.split()) * 2)
    # So that a negated word is known as such even where no example negates it.
    counts.update(NEGATED + word for word, _ in counts.most_common(1500) if not word.startswith(NEGATED))
    return counts

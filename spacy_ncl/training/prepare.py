"""The `prepare` step: from collected sources to training examples and a model that has only its indexes."""

import random
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import srsly

from ..bundle import Bundle
from ..errors import NclError
from ..link import NIL
from ..ontology.ranges import bare
from ..ontology.tree import Ontology
from ..sources.table import read_table
from ..storage import arrays_from_bytes, pack_json, prefixed
from ..text.cues import NEGATED, mark_negated
from ..text.normalise import Normaliser
from . import corpus
from .indexing import Indexer, build_vocabulary
from .labelling import label_aliases, wording_key
from .sides import group_families

_UNTIDY_SOURCES = ("labelled", "icd9_labelled", "other_name")
_HELD_OUT = 3000
_HELD_OUT_SOURCES = ("lexicon", "labelled", "inclusion", "ontology", "icd9_title")


def prepare(collected: Path, assets: Path, dev: Sequence[Path], target: Path, *, fold_sides: bool, seed: int) -> None:
    """Without `dev` files, some aliases are kept from training to stand in for them."""
    rng = random.Random(seed)
    ontology = Ontology(arrays_from_bytes((collected / "ontology.safetensors").read_bytes()))
    bundle = Bundle(
        {
            "system": ontology.system,
            "release": ontology.release,
            "sources": srsly.read_json(collected / "sources.json"),
        },
        {},
    ).replace(
        {
            "ontology": ontology._arrays,
            "families": group_families(ontology, _listed_sides(ontology, assets / "sides.tsv"), fold_sides=fold_sides),
        }
    )
    tables = _rule_tables(ontology, collected, assets)
    abbreviations = dict(_rows(assets / "words/abbreviations.tsv", "short", "long"))
    normalise = Normaliser(abbreviations)
    frequencies: dict[int, int] = {}
    for code, frequency in sorted(srsly.read_json(collected / "frequencies.json").items(), key=lambda item: item[1]):
        family = bundle.families.find(code)
        if family is not None:
            frequencies[family] = frequency

    others = [text for (text,) in _rows(assets / "not_diagnoses.tsv", "text")]
    rng.shuffle(others)
    seen_others, held_others = others[len(others) // 8 :], others[: len(others) // 8]
    names = (collected / "not_diagnoses.txt").read_text(encoding="utf8").splitlines()
    aliases = [
        *srsly.read_jsonl(collected / "aliases.jsonl"),
        *({"text": text, "code": None, "source": "not_a_diagnosis", "bundled": False} for text in seen_others),
        *({"text": text, "code": None, "source": "other_name", "bundled": False} for text in names),
    ]
    examples = label_aliases(aliases, normalise, bundle, frequencies)
    held = [] if dev else _held_out(examples, rng)
    held_wordings = {frozenset(example.words) for example in held}
    examples = [example for example in examples if frozenset(example.words) not in held_wordings]

    sentences = [normalise(line) for line in (collected / "unlabelled.txt").read_text(encoding="utf8").splitlines()]
    variation = _variation(collected, assets, normalise)
    counts = _count_words(examples, sentences, variation)
    bundle = bundle.replace({"vocabulary": build_vocabulary(counts, abbreviations)})
    indexer = Indexer(bundle, examples)
    masks = {name: mask.astype("uint8") for name, mask in indexer.concept_words().items()}
    parts = indexer.parts(frequencies)
    diagnoses = {wording_key(each.words) for each in examples if each.family != corpus.NOT_A_DIAGNOSIS}
    listed = sorted({text.lower() for text in others if wording_key(normalise(text)) not in diagnoses})
    parts["rules"] = {"tables": pack_json(tables | {"not_diagnoses": listed})}
    parts["vocabulary"] = bundle["vocabulary"] | prefixed("in", masks)

    bundle.replace(parts).write(target / corpus.MODEL)
    corpus.write_examples(target, examples)
    srsly.write_json(target / corpus.VARIATION, variation)
    (target / corpus.UNLABELLED).write_text("".join(" ".join(words) + "\n" for words in sentences), encoding="utf8")
    shutil.rmtree(target / corpus.DEV, ignore_errors=True)
    (target / corpus.DEV).mkdir()
    for path in dev:
        shutil.copyfile(path, target / corpus.DEV / path.name)
    if held:
        rows = ((" ".join(each.words), "|".join(bundle.families.codes(each.family))) for each in held)
        _write_labelled(target / corpus.DEV / "held_out_aliases.tsv", rows)
    _write_labelled(target / corpus.NOT_DIAGNOSES, [("not applicable", NIL), *((text, NIL) for text in held_others)])
    print(f"{len(examples):,} examples of {len(bundle.families):,} code families, in {len(counts):,} words")


def _rows(path: Path, *columns: str) -> list[Any]:
    return (
        [tuple(row.cells[column] for column in columns) for row in read_table(path, columns)] if path.exists() else []
    )


def _write_labelled(path: Path, rows: Iterable[tuple[str, str]]) -> None:
    path.write_text("".join(f"{text}\t{code}\n" for text, code in [("text", "code"), *rows]), encoding="utf8")


def _held_out(examples: Sequence[corpus.Example], rng: random.Random) -> list[corpus.Example]:
    eligible = [example for example in examples if example.source in _HELD_OUT_SOURCES]
    eligible.sort(key=lambda example: rng.expovariate(example.weight))
    return eligible[: min(_HELD_OUT, len(eligible) // 3)]


def _listed_sides(ontology: Ontology, path: Path) -> dict[str, list[str]]:
    rows = _rows(path, "code", "right", "left", "bilateral")
    _check_codes(ontology, path, (code for row in rows for code in row))
    return {code: sides for code, *sides in rows}


def _rule_tables(ontology: Ontology, collected: Path, assets: Path) -> dict[str, Any]:
    history = _rows(assets / "history.tsv", "codes", "personal", "family")
    _check_codes(ontology, assets / "history.tsv", (code for _, *codes in history for code in codes))
    own = {
        codes: [group.split("|") for group in groups.split(";")]
        for codes, groups in _rows(assets / "companions.tsv", "codes", "companions")
    }
    _check_codes(ontology, assets / "companions.tsv", (c for groups in own.values() for group in groups for c in group))
    other_system = set(srsly.read_json(collected / "icd9_codes.json"))
    return {
        "history": history,
        "everyday_words": [word for (word,) in _rows(assets / "words/everyday.tsv", "word")],
        "companions": [[codes, *groups] for codes, groups in own.items()],
        "shared_with_other_system": [code for code in ontology if bare(code) in other_system],
    }


def _check_codes(ontology: Ontology, path: Path, codes: Iterator[str]) -> None:
    for code in codes:
        if code != "-" and not (code in ontology and ontology._is_leaf[ontology._require(code)[0]]):
            raise NclError(f"{path} names {code}, which is not billable in release {ontology.release}; correct it.")


def _variation(collected: Path, assets: Path, normalise: Normaliser) -> dict[str, Any]:
    """The word lists that training varies the examples with, normalised."""

    def phrases(joined: str) -> list[str]:
        return list(dict.fromkeys(filter(None, (" ".join(normalise(phrase)) for phrase in joined.split("|")))))

    variation: dict[str, Any] = {"before": [], "after": [], "cause": []}
    for place, words in _rows(assets / "words/filler.tsv", "place", "words"):
        variation[place] += phrases(words)
    variation["synonyms"] = [phrases(words) for (words,) in _rows(assets / "words/synonyms.tsv", "words")]
    senses = (sense for sense in srsly.read_jsonl(collected / "abbreviations.jsonl") if sense["share"] >= 0.3)
    pairs = ((" ".join(normalise(sense["long"])), normalise(sense["short"])) for sense in senses)
    variation["abbreviations"] = [[long, short[0]] for long, short in pairs if len(short) == 1 and len(short[0]) > 1]
    dictionary: dict[str, list[str]] = defaultdict(list)
    for short, long in srsly.read_json(collected / "dictionary.json"):
        dictionary[short.lower()] += normalise(long)
    variation["dictionary"] = dictionary
    return variation


def _count_words(
    examples: Sequence[corpus.Example], sentences: Sequence[list[str]], variation: dict[str, Any]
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

"""Trains a model on a user's vocabulary. Its ranker is fitted on a draft."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import NamedTuple

from thinc.api import fix_random_seed

from ...arrays import Arrays, pack_json, prefixed
from ...errors import NclError
from ...io.labelled import Labelled
from ...link import NIL
from ...model.bundle import Bundle
from ...text.cues import mark_negated
from ...text.normalise import BREAK
from ...text.vocabulary import ENGLISH, normaliser_for
from ..parts.comaid import NETWORK, pretrain_on, train_comaid
from ..parts.corpus import NOT_A_DIAGNOSIS, TrainingExample
from ..parts.draft import catching_up, without_words_of
from ..parts.indexing import Indexer, build_vocabulary
from ..parts.ranker import RankerSet, fit_ranker
from ..parts.sides import group_families
from ..parts.vectors import VectorSettings, VectorTrainer
from .augmentation import PlainAugmenter
from .examples import NormalisedAlias, contraries_of, examples_of, frequencies_of, hold_out, wordings_of
from .inputs import BuildInputs, Language

_VECTOR_EPOCHS = 8
_SEED = 0
_PRETRAIN_EPOCHS = 3
# From less text than this, all words come out alike, and rewriting one to its neighbour would be a guess.
_WORDS_FOR_REWRITING = 100_000
_CATCH_UP_SHARE = 0.3
_FEWEST_TO_CALIBRATE = 100
# The speller corrects a short word only to a common one. In so small a vocabulary, every word is to count as that.
_FEW_WORDS, _COMMON = 2000, 6


class Schedule(NamedTuple):
    """How long each part trains."""

    vector_steps: int
    vector_batch: int
    comaid_steps: int
    ranker_rows: int
    ranker_steps: int


def schedule_for(examples: int) -> Schedule:
    batch = _within(examples // 8, 64, 512)
    return Schedule(
        vector_steps=_within(_VECTOR_EPOCHS * examples // batch, 120, 8000),
        vector_batch=batch,
        comaid_steps=_within(examples // 400, 30, 1000),
        ranker_rows=_within(examples // 4, 600, 2000),
        ranker_steps=_within(examples // 20, 200, 800),
    )


def _within(value: int, lowest: int, highest: int) -> int:
    return max(lowest, min(value, highest))


def train_model(inputs: BuildInputs) -> Bundle:
    fix_random_seed(_SEED)
    normalise = normaliser_for(inputs.language.code, {})
    bundle = _start(inputs)
    wordings = wordings_of(inputs.names, inputs.labelled, normalise, bundle.families)
    kept, held = hold_out(wordings, random.Random(_SEED))
    contraries = contraries_of(wordings, is_english=inputs.language.code == ENGLISH)
    wordings, kept = wordings + contraries, kept + contraries
    examples, first_examples = examples_of(wordings), examples_of(kept)
    sentences, schedule = list(map(normalise, inputs.sentences)), schedule_for(len(examples))
    vocabulary = vocabulary_of(wordings, sentences, inputs.language)
    bundle = bundle.replace({"vocabulary": vocabulary, "rules": rules_of(bundle, examples, normalise)})
    if not bundle.vocabulary.term_count or all(example.family == NOT_A_DIAGNOSIS for example in first_examples):
        raise NclError(f"No title of {bundle.ontology.system} has a word to link by; check the title column.")
    whole = indexed(bundle, wordings, examples)
    unseen = without_words_of((each.words for each in held), (each.words for each in kept), bundle)
    first = indexed(unseen, kept, first_examples) if held else whole

    words = pretrain_on(whole, first_examples, sentences, width=NETWORK.width, epochs=_PRETRAIN_EPOCHS, seed=_SEED)
    parts = {"neighbours": words["neighbours"]} if sum(map(len, sentences)) >= _WORDS_FOR_REWRITING else {}
    augmenter = PlainAugmenter(first, first_examples, sentences, _SEED)
    trainer = VectorTrainer(whole, examples, VectorSettings(batch_size=schedule.vector_batch, seed=_SEED))
    parts["vectors"] = trainer.train(augmenter.stream(), schedule.vector_steps)
    stream = augmenter.stream(sort_by_length=True)
    parts["comaid"] = train_comaid(whole.replace(parts), words["embeddings"]["words"], stream, schedule.comaid_steps)
    sets = _ranker_sets(first, held, augmenter, schedule)
    ranked = fit_ranker(first.replace(parts), sets, seed=_SEED, steps=schedule.ranker_steps)

    if held:
        boosted = catching_up(examples, first_examples, _CATCH_UP_SHARE)
        stream = PlainAugmenter(whole, boosted, sentences, _SEED).stream()
        parts["vectors"] = trainer.train(stream, round(schedule.vector_steps * _CATCH_UP_SHARE))
    return whole.replace(parts | {"ranker": ranked["ranker"]}, **ranked.meta)


def _start(inputs: BuildInputs) -> Bundle:
    ontology = inputs.ontology
    meta = {
        "system": ontology.system,
        "release": ontology.release,
        "language": inputs.language.code,
        "sources": [{"name": name, "version": "", "terms": "The user's own"} for name in inputs.sources],
        "network": asdict(NETWORK),
    }
    families = group_families(ontology, {}, fold_sides=False)
    return Bundle(meta, {}).replace({"ontology": ontology._arrays, "families": families})


def _ranker_sets(
    bundle: Bundle, held: Sequence[NormalisedAlias], augmenter: PlainAugmenter, schedule: Schedule
) -> list[RankerSet]:
    accepted: dict[str, list[str]] = {}
    for example in examples_of(held):
        codes = [NIL] if example.family == NOT_A_DIAGNOSIS else bundle.families.codes(example.family)
        accepted.setdefault(" ".join(example.words), []).extend(codes)
    unseen = [Labelled(text, tuple(codes), 0) for text, codes in accepted.items()]
    size = schedule.ranker_rows
    return [
        RankerSet("held-out aliases", unseen),
        RankerSet("known names", augmenter.rows(size // 4, vary=False), weight=0.5),
        RankerSet("varied names", augmenter.rows(size, vary=True), 0.5, calibrates=len(unseen) < _FEWEST_TO_CALIBRATE),
        RankerSet("no code", augmenter.rows_without_code(300), weight=0.5, calibrates=False),
    ]


def vocabulary_of(wordings: Sequence[NormalisedAlias], sentences: Sequence[list[str]], language: Language) -> Arrays:
    counts = _count_tokens(wordings)
    if len(counts) < _FEW_WORDS:
        counts.update(dict.fromkeys(counts, _COMMON))
    in_text = Counter(token for words in sentences for token in mark_negated(words) if token.isalpha())
    counts.update({word: count for word, count in in_text.items() if count > 1})
    named = {"language": pack_json(language.code), "stemmer": pack_json(language.stemmer)}
    return build_vocabulary(counts, {}, language.stems) | named


def indexed(bundle: Bundle, wordings: Sequence[NormalisedAlias], examples: Sequence[TrainingExample]) -> Bundle:
    indexer = Indexer(bundle, examples)
    vocabulary = bundle["vocabulary"] | prefixed("in", indexer.concept_words())
    return bundle.replace(indexer.parts(frequencies_of(wordings)) | {"vocabulary": vocabulary})


def rules_of(bundle: Bundle, examples: Sequence[TrainingExample], normalise: Callable[[str], list[str]]) -> Arrays:
    """No coding rules. A code that is also another code's wording is read as that wording."""
    families = {" ".join(each.words): each.family for each in examples}
    codes = [
        code
        for code in bundle.ontology
        if (family := families.get(" ".join(normalise(code)))) is not None and family != bundle.families.find(code)
    ]
    without_code = (each.words for each in examples if each.family == NOT_A_DIAGNOSIS)
    tables = {
        **{name: [] for name in ("history", "companions", "shared_with_other_system", "everyday_words")},
        "not_diagnoses": sorted(" ".join(word for word in words if word != BREAK).lower() for words in without_code),
        "codes_that_are_words": codes,
    }
    return {"tables": pack_json(tables)}


def _count_tokens(wordings: Sequence[NormalisedAlias]) -> Counter[str]:
    return Counter(token for wording in wordings for token in mark_negated(wording.words))

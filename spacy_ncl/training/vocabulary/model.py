"""Trains a model on a user's vocabulary.

The ranker must be fitted on wordings that the other parts have not seen, and yet no alias may be lost. So those parts
first learn without some aliases, the ranker is fitted on these, and then the vectors and indexes take them in too.
"""

import random
from collections.abc import Sequence
from dataclasses import asdict

from thinc.api import fix_random_seed

from ...errors import NclError
from ...io.labelled import Labelled
from ...link import NIL
from ...model.bundle import Bundle
from ...text.vocabulary import ENGLISH, normaliser_for
from ..parts.corpus import NOT_A_DIAGNOSIS, Example
from ..parts.ranker import fit_ranker
from ..parts.ranker_sets import RankerSet
from ..parts.sides import group_families
from ..parts.vectors import VectorSettings, VectorTrainer
from ..parts.words import pretrain_on
from .comaid import NETWORK, train_comaid
from .contraries import contraries_of
from .examples import Wording, examples_of, hold_out, wordings_of
from .indexes import indexed, rules_of, vocabulary_of, without_words_of
from .inputs import Inputs
from .schedule import Schedule, schedule_for
from .variation import PlainVarier

_SEED = 0
_PRETRAIN_EPOCHS = 3
# From less text than this, all words come out alike, and rewriting one to its neighbour would be a guess.
_WORDS_FOR_REWRITING = 100_000
_CATCH_UP_SHARE = 0.3
_FEWEST_TO_CALIBRATE = 100


def train_model(inputs: Inputs) -> Bundle:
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
    first = indexed(without_words_of(held, kept, bundle), kept, first_examples) if held else whole

    words = pretrain_on(whole, first_examples, sentences, width=NETWORK.width, epochs=_PRETRAIN_EPOCHS, seed=_SEED)
    parts = {"neighbours": words["neighbours"]} if sum(map(len, sentences)) >= _WORDS_FOR_REWRITING else {}
    varier = PlainVarier(first, first_examples, sentences, _SEED)
    trainer = VectorTrainer(whole, examples, VectorSettings(batch_size=schedule.vector_batch, seed=_SEED))
    parts["vectors"] = trainer.train(varier.stream(), schedule.vector_steps)
    stream = varier.stream(sort_by_length=True)
    parts["comaid"] = train_comaid(whole.replace(parts), words["embeddings"]["words"], stream, schedule.comaid_steps)
    sets = _ranker_sets(first, held, varier, schedule)
    ranked = fit_ranker(first.replace(parts), sets, seed=_SEED, steps=schedule.ranker_steps)

    if held:
        stream = PlainVarier(whole, _catching_up(examples, first_examples), sentences, _SEED).stream()
        parts["vectors"] = trainer.train(stream, round(schedule.vector_steps * _CATCH_UP_SHARE))
    return whole.replace(parts | {"ranker": ranked["ranker"]}, **ranked.meta)


def _start(inputs: Inputs) -> Bundle:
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


def _ranker_sets(bundle: Bundle, held: Sequence[Wording], varier: PlainVarier, schedule: Schedule) -> list[RankerSet]:
    accepted: dict[str, list[str]] = {}
    for example in examples_of(held):
        codes = [NIL] if example.family == NOT_A_DIAGNOSIS else bundle.families.codes(example.family)
        accepted.setdefault(" ".join(example.words), []).extend(codes)
    unseen = [Labelled(text, tuple(codes), 0) for text, codes in accepted.items()]
    size = schedule.ranker_rows
    return [
        RankerSet("held-out aliases", unseen),
        RankerSet("known names", varier.rows(size // 4, vary=False), weight=0.5),
        RankerSet("varied names", varier.rows(size, vary=True), 0.5, calibrates=len(unseen) < _FEWEST_TO_CALIBRATE),
        RankerSet("no code", varier.rows_without_code(300), weight=0.5, calibrates=False),
    ]


def _catching_up(examples: Sequence[Example], seen: Sequence[Example]) -> list[Example]:
    """Weighted so that the held-out examples are shown as often, in all, as the others."""
    known = {(tuple(each.words), each.family, each.source) for each in seen}
    boost = 1 + 1 / _CATCH_UP_SHARE
    return [
        each if (tuple(each.words), each.family, each.source) in known else each._replace(weight=each.weight * boost)
        for each in examples
    ]

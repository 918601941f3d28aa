"""Teaches a model labelled wordings, from nothing but the model itself."""

import random
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from ..bundle import Bundle
from ..storage import Arrays, pack_json, unpack_json
from ..training.corpus import NOT_A_DIAGNOSIS, Example
from ..training.variation import Varier
from .examples import Answer, exposures, is_reserved, lessons_of, still_true
from .indexes import index_parts
from .vectors import Drill, Tuner, TuningSettings
from .vocabulary import add_words

_DRILLS_PER_LESSON = 20
_STEP_BOUNDS = (60, 800)
_FILLER = {
    "before": "mild|severe|chronic|acute|recurrent|persistent|stable|new|suspected|episode of|evidence of|her|his|"
    "patient with|presents with|follow up of|admitted for",
    "after": "mild|severe|stable|improving|worsening|unchanged|controlled|ongoing|at baseline|on medication|flare|today|"
    "follow up|since yesterday|on exam|of unclear etiology|seen on ct",
    "cause": "due to|secondary to|likely due to|after|in the setting of",
}


def teach(bundle: Bundle, answers: Sequence[Answer], *, seed: int = 0, settings=TuningSettings()) -> Bundle:
    """A new model that knows these wordings and their like. It holds their text."""
    lessons = lessons_of(bundle, answers)
    if not lessons:
        return bundle
    known = still_true(bundle, lessons)
    grown = add_words(bundle, lessons)
    parts = index_parts(grown, known, lessons)
    parts["vectors"] = _tuned_vectors(bundle, grown, known, lessons, seed, settings)
    parts["rules"] = _rules(bundle, answers)
    return grown.replace(parts, metrics=None, taught=bundle.meta.get("taught", 0) + len(lessons))


def _tuned_vectors(base: Bundle, grown: Bundle, known: list[Example], lessons: list[Example], seed: int, settings) -> Arrays:
    rng = random.Random(seed)
    steps = int(np.clip(len(lessons) * _DRILLS_PER_LESSON // settings.batch_size, *_STEP_BOUNDS))
    known = [example for example in known if not is_reserved(example)]
    exposure, weights = exposures(base, known, lessons), np.array([example.weight for example in known])
    chances = list(accumulate((2 * exposure / max(exposure.sum(), 1e-9) + weights / weights.sum()).tolist()))
    lists = {place: words.split("|") for place, words in _FILLER.items()} | {"synonyms": [], "abbreviations": []}
    varier = Varier(base, [*known, *lessons], lists, [], seed)

    def vary(example: Example) -> Drill:
        if example.family == NOT_A_DIAGNOSIS:
            return example.words, example.family
        # Only everyday wordings are given causes and "history of".
        return varier.vary(example._replace(source="lexicon") if example.source == "labelled" else example)

    tuner = Tuner(grown, lessons, len(base.vocabulary), settings)
    for step in range(steps):
        drills = rng.choices(lessons, k=settings.batch_size)
        rehearsed = rng.choices(known, cum_weights=chances, k=settings.rehearsed)
        tuner.step(list(map(vary, drills)), list(map(vary, rehearsed)), step / steps)
    return tuner.export()


def _rules(bundle: Bundle, answers: Sequence[Answer]) -> Arrays:
    """The list of non-diagnoses overrides every score, so it must agree with the answers."""
    tables = unpack_json(bundle["rules"]["tables"])
    coded = {text.strip(" .").lower() for text, code in answers if code is not None}
    uncoded = {text.strip(" .").lower() for text, code in answers if code is None}
    tables["not_diagnoses"] = sorted({*tables["not_diagnoses"], *uncoded} - coded)
    return bundle["rules"] | {"tables": pack_json(tables)}

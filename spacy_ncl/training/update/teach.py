"""Teaches a model labelled wordings, from nothing but the model itself."""

import random
from collections.abc import Mapping

from ...arrays import Arrays, pack_json, unpack_json
from ...model.bundle import Bundle
from ..parts.corpus import NOT_A_DIAGNOSIS, Example
from .indexes import index_parts
from .known import still_true
from .lessons import Answer
from .rehearsal import Rehearsal, make_varier
from .vectors import Drill, Tuner, TuningSettings
from .vocabulary import add_words

_SETTINGS = TuningSettings()
_NEEDED_PARTS = ("vectors", "ranker", "comaid", "aliases")


def missing_part(bundle: Bundle) -> str | None:
    """Only a model that lacks none can be taught."""
    return next((part for part in _NEEDED_PARTS if part not in bundle), None)


def teach(base: Bundle, taught: Mapping[Answer, Example], seed: int) -> Bundle:
    """A new model that knows these wordings and their like. It holds their text."""
    lessons = list(taught.values())
    if not lessons:
        return base
    known, grown = still_true(base, lessons), add_words(base, lessons)
    parts = index_parts(grown, known, lessons) | {
        "vectors": _tuned_vectors(base, grown, known, lessons, seed),
        "rules": _rules(base, taught),
    }
    # The base's figures were not measured on this model.
    return grown.replace(parts, metrics=None, answers_taught=base.meta.get("answers_taught", 0) + len(lessons))


def _tuned_vectors(base: Bundle, grown: Bundle, known: list[Example], lessons: list[Example], seed: int) -> Arrays:
    rng, rehearsal = random.Random(seed), Rehearsal(base, known, lessons, seed)
    varier = make_varier(base, [*known, *lessons], seed)

    def vary(example: Example) -> Drill:
        if example.family == NOT_A_DIAGNOSIS:
            return example.words, example.family
        # Only everyday wordings are given causes and "history of".
        return varier.vary(example._replace(source="lexicon") if example.source == "labelled" else example)

    tuner, steps = Tuner(grown, lessons, len(base.vocabulary), _SETTINGS), _SETTINGS.steps(len(lessons))
    for step in range(steps):
        drills, rehearsed = rng.choices(lessons, k=_SETTINGS.batch_size), rehearsal.draw(_SETTINGS.rehearsed)
        tuner.step(list(map(vary, drills)), list(map(vary, rehearsed)), step / steps)
    return tuner.export()


def _rules(bundle: Bundle, answers: Mapping[Answer, Example]) -> Arrays:
    """The list of non-diagnoses overrides every score, so it must agree with the answers."""
    tables = unpack_json(bundle["rules"]["tables"])
    coded = {text.strip(" .").lower() for text, code in answers if code is not None}
    uncoded = {text.strip(" .").lower() for text, code in answers if code is None}
    tables["not_diagnoses"] = sorted({*tables["not_diagnoses"], *uncoded} - coded)
    return bundle["rules"] | {"tables": pack_json(tables)}

"""The paper's pipeline timed by stage, against k and against the length of the query."""

import random
from collections import defaultdict, deque
from dataclasses import replace
from time import process_time

import numpy as np

from spacy_ncl.arrays import Arrays
from spacy_ncl.linking.linker import Linker
from spacy_ncl.text.query import Query

from ..stage_times import stage_times
from .ncl import KS, PAPER, reference_model
from .workspace import Icd9, Jobs

LENGTHS = range(1, 7)
_BATCHES = 20
_BATCH_SIZE = 32


def _time(workspace: Icd9) -> Arrays:
    """For each setting, a row of stage times for each batch."""
    bundle, texts, rng = reference_model(workspace), workspace.rows.texts, random.Random(workspace.seed)
    linker = Linker(bundle, PAPER)
    by_length = defaultdict(list)
    for text in texts:
        if isinstance(query := linker.parse(text), Query):
            by_length[len(query.ids)].append(text)

    def batches(pool: list[str]) -> list[list[str]]:
        return [rng.choices(pool, k=_BATCH_SIZE) for _ in range(_BATCHES)]

    mixed = batches(texts)
    cases = {f"time at k = {k}": (Linker(bundle, replace(PAPER, k=k)), mixed) for k in KS}
    cases |= {f"time at length {n}": (linker, batches(by_length[n])) for n in LENGTHS if by_length[n]}
    for timed, inputs in cases.values():  # Fills the caches of concept encodings and of spellings.
        deque(timed.link(text for batch in inputs for text in batch), 0)
    times = defaultdict(list)
    # In turns, so that a slow spell of the machine falls on every setting.
    for number in range(_BATCHES):
        for name, (timed, inputs) in cases.items():
            times[name].append(list(stage_times(timed, inputs[number], process_time).values()))
    return {name: np.array(rows) for name, rows in times.items()}


def jobs() -> Jobs:
    return {"timing": _time}

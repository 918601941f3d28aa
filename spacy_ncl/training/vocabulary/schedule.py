"""How long each part trains, by the number of examples."""

from typing import NamedTuple

_VECTOR_EPOCHS = 8


class Schedule(NamedTuple):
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

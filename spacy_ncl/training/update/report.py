"""A retraining's report: one HTML page with the check, and figure 10 of the COM-AID paper."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ...model.bundle import Bundle
from ..parts.check import Comparison
from ..parts.corpus import TrainingExample
from .movement import Move, concept_moves, nearest_concept, word_moves

_TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
_SIZE = np.array([720, 400])
_MARGIN = np.array([90, 30])
_LETTER_WIDTH, _LINE_HEIGHT = 7.0, 14.0
_MAX_LABEL_LENGTH = 24

# Left, top, right and bottom.
_Box = tuple[float, float, float, float]


class _Mark(NamedTuple):
    """One move in a plot, in pixels."""

    label: str
    is_landmark: bool
    from_x: int
    from_y: int
    x: int
    y: int
    label_left: int
    label_bottom: int
    label_edge: int


def render_report(
    headline: str, comparisons: Sequence[Comparison], base: Bundle, new: Bundle, lessons: Sequence[TrainingExample]
) -> str:
    words = word_moves(base, new, lessons)
    return _TEMPLATES.get_template("report.html").render(
        headline=headline,
        comparisons=comparisons,
        base=base,
        new=new,
        concepts=concept_moves(base, new, lessons),
        words=words,
        nearest_before=[nearest_concept(base, move.before) for move in words],
        nearest_after=[nearest_concept(new, move.after) for move in words],
        plot_moves=plot_moves,
    )


def plot_moves(title: str, moves: Sequence[Move], landmarks: Sequence[Move] = ()) -> Markup:
    """An SVG, projected by PCA. It is laid out here because the installed package has no plotting library."""
    everything = [*moves, *landmarks]
    places = _project(np.array([[move.before, move.after] for move in everything]))
    taken: list[_Box] = [(x - 5, y - 5, x + 5, y + 5) for x, y in places.reshape(-1, 2)]
    marks = []
    for number, (move, (start, (x, y))) in enumerate(zip(everything, places, strict=True)):
        label = move.label[:_MAX_LABEL_LENGTH]
        left, _, right, bottom = box = _free_box(x, y, len(label) * _LETTER_WIDTH, taken)
        taken.append(box)
        pixels = (*start, x, y, left, bottom, np.clip(x, left, right))
        marks.append(_Mark(label, number >= len(moves), *map(round, pixels)))
    return Markup(
        _TEMPLATES.get_template("moves.svg").render(title=title, marks=marks, width=_SIZE[0], height=_SIZE[1])
    )


def _project(vectors: np.ndarray) -> np.ndarray:
    """Onto the first two principal components, stretched to fill the picture."""
    centred = vectors - vectors.mean((0, 1))
    components = np.linalg.svd(centred.reshape(-1, centred.shape[-1]), full_matrices=False)[2][:2]
    points = centred @ components.T
    low, high = points.min((0, 1)), points.max((0, 1))
    return _SIZE / 2 + (points - (low + high) / 2) / np.maximum(high - low, 1e-3) * (_SIZE - 2 * _MARGIN)


def _free_box(x: float, y: float, width: float, taken: Sequence[_Box]) -> _Box:
    """The nearest place beside a point that is inside the picture and covers nothing."""
    tops = (y + (line - 0.5) * _LINE_HEIGHT for line in sorted(range(-12, 13), key=abs))
    boxes = [(left, top, left + width, top + _LINE_HEIGHT) for top in tops for left in (x + 9, x - 9 - width)]
    inside = [box for box in boxes if min(box) >= 0 and box[2] <= _SIZE[0] and box[3] <= _SIZE[1]]
    return min(inside, key=lambda box: sum(_overlap(box, other) for other in taken))


def _overlap(one: _Box, other: _Box) -> bool:
    return bool(one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3])

"""Moves as an SVG, projected by PCA. Drawn here because the installed package has no plotting library."""

from collections.abc import Sequence
from html import escape

import numpy as np

from .movement import Move

_SIZE = np.array([720, 400])
_MARGIN = np.array([90, 30])
_LETTER_WIDTH, _LINE_HEIGHT = 7.0, 14.0
_LONGEST_LABEL = 24
_BEFORE, _AFTER, _STILL = "#c0392b", "#1e8449", "#566573"

# Left, top, right and bottom.
_Box = tuple[float, float, float, float]


def plot_moves(title: str, moves: Sequence[Move], landmarks: Sequence[Move] = ()) -> str:
    """A red triangle where each was, a green dot where it is, and a grey square for each landmark."""
    everything = [*moves, *landmarks]
    places = _project(np.array([[move.before, move.after] for move in everything]))
    taken: list[_Box] = [(x - 5, y - 5, x + 5, y + 5) for x, y in places.reshape(-1, 2)]
    marks, labels = [], []
    for number, (move, ((from_x, from_y), (x, y))) in enumerate(zip(everything, places, strict=True)):
        if number < len(moves):
            marks += [
                f'<path d="M{from_x:.0f} {from_y:.0f}L{x:.0f} {y:.0f}" stroke="#aab"/>',
                f'<path d="M{from_x:.0f} {from_y - 5:.0f}l5 9h-10z" fill="{_BEFORE}"/>',
                f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4.5" fill="{_AFTER}"/>',
            ]
        else:
            marks.append(f'<rect x="{x - 4:.0f}" y="{y - 4:.0f}" width="8" height="8" fill="{_STILL}"/>')
        text, colour = move.label[:_LONGEST_LABEL], _AFTER if number < len(moves) else _STILL
        left, _, right, bottom = box = _free_box(x, y, len(text) * _LETTER_WIDTH, taken)
        taken.append(box)
        edge = np.clip(x, left, right)
        labels += [
            f'<path d="M{x:.0f} {y:.0f}L{edge:.0f} {bottom - 7:.0f}" stroke="{colour}" stroke-dasharray="1 2"/>',
            f'<text x="{left:.0f}" y="{bottom - 3:.0f}" fill="{colour}">{escape(text)}</text>',
        ]
    return (
        f'<svg viewBox="0 0 {_SIZE[0]} {_SIZE[1]}" role="img" aria-label="{escape(title)}" font-size="12">'
        f"{''.join(marks + labels)}</svg>"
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

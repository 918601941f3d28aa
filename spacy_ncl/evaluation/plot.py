"""The precision-against-abstention plot."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from .files import Linked
from .metrics import rank_of

_FEWEST_ANSWERS = 30


def plot_abstention(linked: Mapping[str, Linked], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, (links, accepted) in linked.items():
        confidences = np.array([link.confidence for link in links])
        right = np.array([rank_of(link, codes) == 1 for link, codes in zip(links, accepted, strict=True)])
        fewest = min(_FEWEST_ANSWERS, len(links))
        answered = [mask for threshold in np.unique(confidences) if (mask := confidences >= threshold).sum() >= fewest]
        (line,) = axes.plot(
            [1 - mask.mean() for mask in answered], [right[mask].mean() for mask in answered], label=name
        )
        default = np.array([link.code is not None for link in links])
        if default.any():
            axes.plot(1 - default.mean(), right[default].mean(), "o", color=line.get_color())
    axes.set(xlabel="Share of mentions abstained on", ylabel="Share of answers that are right", xlim=(-0.02, 1))
    axes.set_title("Precision as the threshold rises (dots: the default)")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)

"""A Markdown page, with its plots beside it."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from spacy_ncl.arrays import replacing

from .intervals import Estimate, Figures, coverage, reciprocal_rank

_MARKERS = "osD^v<>px*"


class Panel(NamedTuple):
    x_label: str
    y_label: str
    xs: Sequence[float]
    curves: Mapping[str, Sequence[Estimate]]
    log_x: bool = False


class Page:
    def __init__(self, path: Path, title: str, introduction: str) -> None:
        self._path = path
        self._blocks = [f"# {title}", f"Written by `spacy project run studies`. {introduction}"]

    def section(self, title: str, text: str = "") -> None:
        self._blocks += [f"## {title}", text] if text else [f"## {title}"]

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = ["| " + " | ".join(f"{cell}" for cell in row) + " |" for row in [header, *rows]]
        self._blocks.append("\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]))

    def comparison(self, figures: Figures, names: Sequence[str], reference: str) -> None:
        """Accuracy on dev and on each test set, then the pooled test figures."""
        sets = figures.rows.test_sets
        self.table(
            ["", "Dev", *(f"`{name}`" for name in sets), "Accuracy", f"Against {reference}", "MRR", "Coverage"],
            (
                [
                    name,
                    f"{figures.on_dev(name):.3f}",
                    *(f"{figures.of(name, where=mask).value:.3f}" for mask in sets.values()),
                    figures.of(name),
                    "" if name == reference else f"{figures.gain(name, reference):+.3f}",
                    figures.of(name, reciprocal_rank),
                    f"{figures.of(name, coverage).value:.3f}",
                ]
                for name in names
            ),
        )

    def curves(self, file: str, caption: str, panels: Sequence[Panel]) -> None:
        figure = Figure(figsize=(4.4 * len(panels), 3.5), layout="constrained")
        for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            for marker, (label, estimates) in zip(_MARKERS, panel.curves.items(), strict=False):
                values, low, high = np.array(estimates).T
                (line,) = axes.plot(panel.xs, values, marker=marker, markersize=4, label=label)
                axes.fill_between(panel.xs, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
            axes.set(xlabel=panel.x_label, ylabel=panel.y_label, xscale="log" if panel.log_x else "linear")
            if not panel.log_x:
                axes.set_xticks(panel.xs)
            if len(panel.curves) > 1 and (panel is panels[0] or list(panel.curves) != list(panels[0].curves)):
                axes.legend(fontsize=7)
        self._save(figure, file, caption)

    def bars(self, file: str, caption: str, estimates: Mapping[str, Estimate]) -> None:
        figure = Figure(figsize=(7, 0.9 + 0.27 * len(estimates)), layout="constrained")
        axes = figure.subplots()
        values, low, high = np.array(list(estimates.values())).T
        axes.barh(list(estimates), values, xerr=np.array([values - low, high - values]).clip(0), color="#8fb4d9")
        axes.set(xlabel=caption)
        axes.locator_params(axis="x", nbins=6)
        axes.invert_yaxis()
        self._save(figure, file, caption)

    def write(self) -> None:
        with replacing(self._path) as scratch:
            scratch.write_text("\n\n".join(self._blocks) + "\n", encoding="utf8")

    def _save(self, figure: Figure, file: str, caption: str) -> None:
        with replacing(self._path.with_name(f"{file}.png")) as scratch:
            figure.savefig(scratch, format="png", dpi=90)
        self._blocks.append(f"![{caption}]({file}.png)")

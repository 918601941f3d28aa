"""The page on DiscK."""

from functools import partial
from pathlib import Path

import numpy as np

from ..disck import ABLATIONS, DEPTHS, LISTS, MODELS, NO_AUGMENTATION, SHIPPED, WHOLE_LIST
from ..disck_scores import TEMPLATES
from .intervals import Figures, coverage, reciprocal_rank
from .page import Page, Panel

BASELINES = ["Exact match", "Partial match", "Character 4-grams", "BM25"]
PAPER_METHODS = [*BASELINES, "DiscK-1", "DiscK-1, binary", "DiscK-2", "DiscK-2, binary", "Combined"]
DEEP_COVERAGE = partial(coverage, depth=DEPTHS[-1])
DEEP_MRR = partial(reciprocal_rank, depth=DEPTHS[-1])


def write(figures: Figures, folder: Path) -> None:
    page = Page(
        folder / "disck.md",
        "DiscK",
        f"On the {figures.rows.test.sum():,} test rows of ICD-10-CM, pooled. See the [method](../studies.md#disck).",
    )
    panels = []
    for title, measure in [("Coverage", coverage), ("MRR", reciprocal_rank)]:
        curves = {
            name: [figures.of(name, partial(measure, depth=depth)) for depth in DEPTHS]
            for name in [*PAPER_METHODS, *SHIPPED]
        }
        page.section(title)
        page.table(["", *(f"At {depth:,}" for depth in DEPTHS)], ([name, *row] for name, row in curves.items()))
        panels.append(Panel("Candidates", title, DEPTHS, {name: curves[name] for name in PAPER_METHODS}, log_x=True))
    page.curves("disck_depth", "Coverage and MRR against the number of candidates", panels)
    _weights(page, figures)
    _ablation(page, figures)
    _list_sizes(page, figures)
    page.write()


def _weights(page: Page, figures: Figures) -> None:
    page.section("Weighted against binary", "The learned weights, and Wilcoxon's test on reciprocal ranks at 1,000.")
    page.table(
        ["", *(name.capitalize() for name in TEMPLATES), "Gain in MRR", "p"],
        (
            [
                name,
                *("-" if np.isnan(each) else f"{each:.2f}" for each in figures.results[f"weights of {name}"]),
                f"{figures.gain(name, f'{name}, binary', DEEP_MRR):+.3f}",
                f"{figures.wilcoxon(name, f'{name}, binary', DEEP_MRR):.1g}",
            ]
            for name in MODELS
        ),
    )


def _ablation(page: Page, figures: Figures) -> None:
    page.section("Feature ablation", "Each row is fitted anew, and shows its difference from DiscK-2 at 1,000.")
    page.table(
        ["", "Coverage", "MRR"],
        (
            [name, *(f"{figures.gain(name, 'DiscK-2', measure):+.3f}" for measure in (DEEP_COVERAGE, DEEP_MRR))]
            for name in [NO_AUGMENTATION, *ABLATIONS]
        ),
    )


def _list_sizes(page: Page, figures: Figures) -> None:
    page.section("Final accuracy", "The finished linker, allowed to choose only from the shipped DiscK's list.")
    names = list(LISTS)
    page.comparison(figures, [*names, WHOLE_LIST], WHOLE_LIST)
    curves = {"From the list": list(map(figures.of, names)), "From all": [figures.of(WHOLE_LIST)] * len(names)}
    panel = Panel("Size of the list", "Accuracy", list(LISTS.values()), curves, log_x=True)
    page.curves("disck_lists", "Final accuracy against the size of the list", [panel])

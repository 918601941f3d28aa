"""The page on COM-AID and its baselines."""

from pathlib import Path

import numpy as np

from spacy_ncl.comaid.scoring import SHARED_WORDS

from ...stage_times import STAGES
from ..baselines.run import LOGISTIC, METHODS
from ..ncl import BETAS, BY_BETA, BY_CONCEPTS, BY_K, BY_TEXT, BY_WIDTH, KS, READING, REFERENCE, SHARES, WIDTHS
from ..timing import LENGTHS
from .intervals import Figures, bootstrap, coverage
from .page import Page, Panel

BASELINES = [*METHODS, LOGISTIC]
_PARTS = [
    *("Another seed", "No structure attention", "No text attention", "Neither attention", "No pre-training"),
    *("Plain CBOW", "No rewriting", "Spelling correction only", "Phase I alone", "Subwords, copy gate and near misses"),
]


def write(figures: Figures, folder: Path) -> None:
    rows = figures.rows
    page = Page(
        folder / "ncl.md",
        "COM-AID and its baselines",
        f"On ICD-9-CM, with {(~rows.test).sum():,} dev and {rows.test.sum():,} test rows. "
        "See the [method](../studies.md#method).",
    )
    page.section("Parts")
    page.comparison(figures, [REFERENCE, *_PARTS], REFERENCE)
    page.bars("ncl_parts", "Accuracy against NCL", {name: figures.gain(name, REFERENCE) for name in _PARTS})
    page.section("Readings of shared-word removal", f"The other tables use `{READING}`.")
    page.comparison(figures, [f"`{each}`" for each in SHARED_WORDS], REFERENCE)
    _sizes(page, figures)
    _data(page, figures)
    _baselines(page, figures)
    _time(page, figures)
    page.write()


def _sizes(page: Page, figures: Figures) -> None:
    page.section("k, β and d")
    page.comparison(figures, [*BY_K, *BY_BETA, *BY_WIDTH], REFERENCE)
    by_k = {"Accuracy": list(map(figures.of, BY_K)), "Coverage": [figures.of(name, coverage) for name in BY_K]}
    panels = [
        Panel("k", "Share of rows", KS, by_k),
        Panel("β", "Accuracy", BETAS, {"": list(map(figures.of, BY_BETA))}),
        Panel("d", "Accuracy", WIDTHS, {"": list(map(figures.of, BY_WIDTH))}),
    ]
    page.curves("ncl_sizes", "Accuracy against k, β and d", panels)


def _data(page: Page, figures: Figures) -> None:
    page.section(
        "Shares of the data",
        "A share of the concepts is asked only about its own, and is compared with NCL on those rows.",
    )
    page.comparison(figures, [*BY_CONCEPTS, *BY_TEXT], REFERENCE)
    costs = [figures.results[f"cost of {name}"] for name in BY_CONCEPTS]
    page.table(
        ["", "Training pairs", "Pre-training, CPU seconds", "COM-AID, CPU seconds"],
        ([name, *(f"{each:,.0f}" for each in cost)] for name, cost in zip(BY_CONCEPTS, costs, strict=True)),
    )
    seconds = {label: [bootstrap(cost[at : at + 1]) for cost in costs] for at, label in [(1, "Words"), (2, "COM-AID")]}
    panels = [
        Panel("Share of the concepts", "Accuracy", SHARES, {"": list(map(figures.of, BY_CONCEPTS))}),
        Panel("Share of the unlabelled text", "Accuracy", SHARES, {"": list(map(figures.of, BY_TEXT))}),
        Panel("Share of the concepts", "Training, CPU seconds (one run)", SHARES, seconds),
    ]
    page.curves("ncl_data", "Accuracy and training time against shares of the data", panels)


def _baselines(page: Page, figures: Figures) -> None:
    page.section("Baselines", "The first group searches titles. The second searches aliases too.")
    over_aliases = [f"{name} over aliases" for name in (REFERENCE, "Phase I alone", *METHODS)]
    names = [REFERENCE, *BASELINES, *over_aliases]
    page.comparison(figures, names, REFERENCE)
    page.bars("ncl_baselines", "Accuracy", {name: figures.of(name) for name in names})


def _time(page: Page, figures: Figures) -> None:
    page.section("Time by stage", "CPU microseconds a mention, on one thread, with concept encodings cached.")
    panels = []
    for label, prefix, values in [("k", "time at k = ", KS), ("Words in the query", "time at length ", LENGTHS)]:
        times = {x: figures.results[f"{prefix}{x}"] for x in values if f"{prefix}{x}" in figures.results}
        curves = {stage: [bootstrap(each[:, at]) for each in times.values()] for at, stage in enumerate(STAGES)}
        columns = np.array([[f"{estimate:,.0f}" for estimate in curve] for curve in curves.values()])
        page.table([label, *STAGES], ([x, *cells] for x, cells in zip(times, columns.T, strict=True)))
        panels.append(Panel(label, "Microseconds a mention", list(times), curves))
    page.curves("ncl_time", "Time by stage against k and query length", panels)

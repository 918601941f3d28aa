"""The page on the default pipeline."""

from pathlib import Path

from spacy_ncl.evaluation.metrics import calibration_error
from spacy_ncl.link import CONFIDENT

from ..ours import ABLATIONS, DEFAULT, SCISPACY
from .intervals import Figures, accuracy
from .page import Page


def write(figures: Figures, folder: Path) -> None:
    results, test = figures.results, figures.rows.test
    page = Page(
        folder / "ours.md",
        "The default pipeline, less each stage",
        "On ICD-10-CM. See the [method](../studies.md#the-default-pipeline).",
    )
    others = [*ABLATIONS, SCISPACY] if SCISPACY in results else list(ABLATIONS)
    page.section("Accuracy")
    page.comparison(figures, [DEFAULT, *others], DEFAULT)
    page.bars("ours", "Accuracy against the default", {name: figures.gain(name, DEFAULT) for name in others})

    page.section("Confidence", f"A confident answer has {CONFIDENT} or more.")
    rows = []
    for name in [DEFAULT, *ABLATIONS]:
        if (confidences := results.get(f"confidence of {name}")) is not None:
            error = calibration_error(confidences[test], accuracy(results[name])[test])
            confident = figures.of(f"confidence of {name}", lambda each: each >= CONFIDENT)
            rows.append([name, f"{error:.3f}", confident, figures.of(name, where=test & (confidences >= CONFIDENT))])
    page.table(["", "Calibration error", "Confident", "Right when confident"], rows)
    page.write()

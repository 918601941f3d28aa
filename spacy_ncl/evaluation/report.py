"""What the workflow reports about a model: its card, and its plot of precision against coverage."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .files import Linked, summary_rows
from .metrics import REVIEW_LEVELS, is_right

_FEWEST_ANSWERS = 30
_OVERLAP_COLUMNS = {
    "equal_to_alias": "Equal to a training alias",
    "accuracy_without_aliases": "Accuracy on the other rows",
    "comaid_gain": "COM-AID's gain on those",
    "comaid_gain_margin": "Half-width of its 95% interval",
    "unflagged": "Unflagged",
    "unflagged_accuracy": "Right among those",
}
_CARD = """\
# Model card: {system}, release {release}

Links short English diagnosis and symptom wordings to billable codes.

**It assists coders and does not replace them.** It sees one mention and not the chart, and it does not sequence codes
or apply payers' rules. Have a qualified person check its codes before they are used for billing or care.

## Figures

{figures}

## Limits

- It was trained on release {release}. Check that the release in each result covers your dates of service.
- It gives one code for each mention. A mention that names several conditions gets one of them.
- A code names the concept even where the text denies or doubts it. Read `assertion` beside it.
- Confidence is calibrated on the dev files, with an allowance for their loose labels.
  On wording of another kind, measure it before relying on it.
- The project's lexicon, word lists, history and companion tables are model-labelled. Their codes are checked against
  the code set, but no professional coder has reviewed them.

## Sources

| Source | Version | Credit and terms |
|---|---|---|
{sources}
"""
_METHOD = """\
Measured on the test files by the workflow's `evaluate` step. Accuracy is top-1 with no abstention. Category counts the
first three characters. Coverage is the share of rows with an accepted code among 20 candidates. Answered is the share
at or above the default threshold, {threshold}. Calibration error is the expected one, over ten bins. A row equals an
alias if the two have the same words after normalisation, in any order. Unflagged rows have `needs_review` false. Each
set is coded in the release that its labels are of."""
_CURVES = "For each set, the share of rows with at least a given confidence, and the share of those that are right."


def plot_review_curves(linked: Mapping[str, Linked], path: Path) -> None:
    """For each set, precision against the share of rows that pass, as `review_below` falls."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, (links, accepted) in linked.items():
        confidences, right = np.array([link.confidence for link in links]), is_right(links, accepted)
        fewest = min(_FEWEST_ANSWERS, len(links))
        passing = [mask for level in np.unique(confidences) if (mask := confidences >= level).sum() >= fewest]
        (line,) = axes.plot([mask.mean() for mask in passing], [right[mask].mean() for mask in passing], label=name)
        default = np.array([not link.needs_review for link in links])
        if default.any():
            axes.plot(default.mean(), right[default].mean(), "o", color=line.get_color())
    axes.set(xlabel="Share of rows that need no review", ylabel="Share of those that match the label", xlim=(0, 1.02))
    axes.set_title("Precision against coverage (dots: the default)")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


def model_card(meta: Mapping[str, Any]) -> str:
    metrics = meta.get("metrics")
    figures = "No test files were at hand, so this model has not been measured."
    if metrics:
        tables = (_table(summary_rows(metrics)), _table(summary_rows(metrics, _OVERLAP_COLUMNS)))
        figures = "\n\n".join([_METHOD.format(threshold=meta["threshold"]), *tables, _CURVES, _curves(metrics)])
    names = defaultdict(list)
    for source in meta["sources"]:
        names[source["version"], source["terms"]].append(source["name"])
    sources = "\n".join(f"| {', '.join(each)} | {version} | {terms} |" for (version, terms), each in names.items())
    return _CARD.format(system=meta["system"], release=meta["release"], figures=figures, sources=sources)


def _curves(metrics: Mapping[str, Any]) -> str:
    rows = [["Set", *map(str, REVIEW_LEVELS)]]
    for name, measures in metrics["files"].items():
        points = measures["review_curve"]
        rows.append([name, *(f"{p['share']:.0%}, {p['precision']:.3f}" if p["share"] else "-" for p in points)])
    return _table(rows)


def _table(rows: list[list[str]]) -> str:
    header, *body = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])

"""What the workflow reports about a model: its card, and its plot of precision against coverage."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .files import Linked, summary_rows
from .metrics import rank_of

_FEWEST_ANSWERS = 30
_OVERLAP_COLUMNS = {
    "equal_to_alias": "Equal to a training alias",
    "accuracy_without_aliases": "Accuracy on the other rows",
    "confident": "Confidence of 0.9 or more",
    "confident_accuracy": "Right at 0.9 or more",
}
_CARD = """\
# Model card: {system}, release {release}

Links short English diagnosis and symptom wordings to billable codes.

**It assists coders and does not replace them.** It sees one mention and not the chart, and it does not sequence codes
or apply payers' rules. Have a qualified person check its codes before they are used for billing or care.

## Figures

{figures}

## Limits

- It knows the codes of release {release} only. Check that this release covers your dates of service.
- It gives one code for each mention. A mention that names several conditions gets one of them.
- A code names the concept even where the text denies or doubts it. Read `assertion` beside it.
- Confidence is calibrated on the dev files. On wording of another kind, measure it before relying on it.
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
alias if the two have the same words after normalisation, in any order."""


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


def model_card(meta: Mapping[str, Any]) -> str:
    metrics = meta.get("metrics")
    figures = "No test files were at hand, so this model has not been measured."
    if metrics:
        tables = (_table(summary_rows(metrics)), _table(summary_rows(metrics, _OVERLAP_COLUMNS)))
        figures = "\n\n".join([_METHOD.format(threshold=meta["threshold"]), *tables])
    names = defaultdict(list)
    for source in meta["sources"]:
        names[source["version"], source["terms"]].append(source["name"])
    sources = "\n".join(f"| {', '.join(each)} | {version} | {terms} |" for (version, terms), each in names.items())
    return _CARD.format(system=meta["system"], release=meta["release"], figures=figures, sources=sources)


def _table(rows: list[list[str]]) -> str:
    header, *body = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])

"""Accuracy on unreviewed rows against the number of answers: the table and plot of docs/guides/retraining.md.

    python benchmarks/feedback_curve.py DATA

Gold labels stand in for the reviewer. Every point is a retraining from the original model, as in the product.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from spacy_ncl.evaluation.metrics import rank_of
from spacy_ncl.feedback.wording import wording_key
from spacy_ncl.io.labelled import Labelled, read_labelled
from spacy_ncl.link import CONFIDENT
from spacy_ncl.linking.linker import Linker, Settings
from spacy_ncl.model.bundle import Bundle, locate
from spacy_ncl.training.parts.teaching import Answer, teach, teachable
from spacy_ncl.training.update.run import retrain

PLOT = Path(__file__).parent.parent / "docs/images/feedback_curve.png"
UNCERTAIN, RANDOM = "uncertain first", "random"


class Fold(NamedTuple):
    pool: list[Labelled]
    # Never offered for review, so that both orders are judged on the same rows.
    unreviewed: list[Labelled]


class Study(NamedTuple):
    name: str
    folds: list[Fold]
    counts: tuple[int, ...]


class Score(NamedTuple):
    rows: int
    right: int
    confident: int
    confident_right: int
    va_forms: float


# By number of answers, a score for each fold and seed.
Curve = dict[int, list[Score]]


def answerable(path: Path, base: Bundle) -> dict[str, Labelled]:
    """By wording, the rows that have a billable code, which is all that a reviewer may give."""
    ontology, rows = base.ontology, {}
    for row in read_labelled(path):
        if codes := tuple(code for code in row.codes if code in ontology and ontology[code].billable):
            rows.setdefault(wording_key(row.text, base.rules), row._replace(codes=codes))
    return rows


def studies(data: Path, split: str, base: Bundle) -> list[Study]:
    pool, spanish = (answerable(data / f"codiesp/{name}.tsv", base) for name in ("train", split))
    codiesp = Fold(list(pool.values()), [row for key, row in spanish.items() if key not in pool])
    eicu = list(answerable(data / f"icd10cm/{split}/eicu.tsv", base).values())
    random.Random(0).shuffle(eicu)
    halves = [Fold(eicu[::2], eicu[1::2]), Fold(eicu[1::2], eicu[::2])]
    return [Study("CodiEsp", [codiesp], (100, 400, 1000, 2000)), Study("eICU", halves, (50, 100))]


def answers_to(rows: Sequence[Labelled]) -> list[Answer]:
    return [(row.text, row.codes[0]) for row in rows]


def review(base: Bundle, fold: Fold, counts: Sequence[int], order: str, seed: int) -> Iterator[tuple[int, Linker]]:
    """The linker after each round. What is uncertain is judged by the latest model, as in a pool that is relinked."""
    waiting, reviewed = random.Random(seed).sample(fold.pool, len(fold.pool)), []
    linker = Linker(base, Settings())
    for count in counts:
        if order == UNCERTAIN:
            confidences = [link.confidence for link in linker.link(row.text for row in waiting)]
            waiting = [waiting[at] for at in np.argsort(confidences, kind="stable")]
        more = count - len(reviewed)
        reviewed, waiting = reviewed + waiting[:more], waiting[more:]
        linker = Linker(teach(base, teachable(base, answers_to(reviewed)), seed), Settings())
        yield count, linker


def judge(linker: Linker, rows: Sequence[Labelled]) -> tuple[np.ndarray, np.ndarray]:
    """For each row, whether the first candidate is right, and whether the link is confident."""
    links = list(linker.link(row.text for row in rows))
    right = [rank_of(link, row.codes) == 1 for link, row in zip(links, rows, strict=True)]
    return np.array(right), np.array([link.confidence >= CONFIDENT for link in links])


def score(linker: Linker, fold: Fold, va_forms: Sequence[Labelled]) -> Score:
    right, confident = judge(linker, fold.unreviewed)
    return Score(len(right), right.sum(), confident.sum(), right[confident].sum(), judge(linker, va_forms)[0].mean())


def run_study(base: Bundle, study: Study, va_forms: Sequence[Labelled], seeds: int) -> dict[str, Curve]:
    untaught = [score(Linker(base, Settings()), fold, va_forms) for fold in study.folds]
    curves: dict[str, Curve] = {order: {0: untaught} for order in (UNCERTAIN, RANDOM)}
    for order, curve in curves.items():
        for seed in range(seeds):
            for fold in study.folds:
                for count, linker in review(base, fold, study.counts, order, seed):
                    curve.setdefault(count, []).append(score(linker, fold, va_forms))
                    print(f"{study.name}, {order}, {count} answers", file=sys.stderr)
    return curves


def accuracy(scores: Sequence[Score]) -> float:
    return sum(each.right for each in scores) / sum(each.rows for each in scores)


def lowest_va_forms(scores: Sequence[Score]) -> float:
    return min(each.va_forms for each in scores)


def print_table(results: dict[str, dict[str, Curve]]) -> None:
    print("| Rows | Answers | Uncertain first | Random | Right at 0.9 or more | `va_forms`, lowest |")
    print("|---" * 6 + "|")
    for name, curves in results.items():
        rows = sum(each.rows for each in curves[RANDOM][0])
        for count, uncertain in curves[UNCERTAIN].items():
            both = uncertain + curves[RANDOM][count]
            sure = sum(each.confident_right for each in both) / max(1, sum(each.confident for each in both))
            figures = accuracy(uncertain), accuracy(curves[RANDOM][count]), sure, lowest_va_forms(both)
            label = "" if count else f"{name}, {rows:,}"
            print(f"| {label} | {count:,} | " + " | ".join(f"{each:.3f}" for each in figures) + " |")


def plot(results: dict[str, dict[str, Curve]], path: Path) -> None:
    figure = Figure(figsize=(8, 5), layout="constrained")
    columns = figure.subplots(2, len(results), sharex="col", height_ratios=[5, 2]).T
    for (learning, forgetting), (name, curves) in zip(columns, results.items(), strict=True):
        for (order, curve), marker in zip(curves.items(), "os", strict=True):
            learning.plot(list(curve), list(map(accuracy, curve.values())), marker=marker, label=order)
            forgetting.plot(list(curve), list(map(lowest_va_forms, curve.values())), marker=marker)
        start = lowest_va_forms(curves[RANDOM][0])
        forgetting.axhline(start - 0.01, color="grey", linestyle="--", label="one point lower")
        learning.set(title=name, ylabel="Accuracy on unreviewed rows")
        forgetting.set(xlabel="Answers", ylabel="va_forms accuracy")
        forgetting.update_datalim([(0, start - 0.02), (0, start + 0.01)])
        forgetting.autoscale_view()
        for axes in (learning, forgetting):
            axes.grid(alpha=0.3)
            axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def time_retraining(model: Path, rows: Sequence[Labelled]) -> None:
    """A whole retraining, with its trial run, check and report, from a model that has nothing cached."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        outcome = retrain(Bundle.read(model), answers_to(rows), Path(folder), seed=0, progress=lambda _: None)
        print(f"\n{time.process_time() - start:.0f} CPU seconds. {outcome.summary}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the data folder, with codiesp/ and icd10cm/")
    parser.add_argument("--model", default="icd10cm")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="choose settings on dev")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--plot", type=Path, default=PLOT)
    arguments = parser.parse_args()
    model = locate(arguments.model)
    base = Bundle.read(model)
    va_forms = read_labelled(arguments.data / f"icd10cm/{arguments.split}/va_forms.tsv")
    chosen = studies(arguments.data, arguments.split, base)
    results = {study.name: run_study(base, study, va_forms, arguments.seeds) for study in chosen}
    print_table(results)
    plot(results, arguments.plot)
    pool = chosen[0].folds[0].pool
    time_retraining(model, random.Random(0).sample(pool, 100))
    # More answers than the steps are bounded at. The model knows the forms already, so only the time tells anything.
    time_retraining(model, [*pool, *answerable(arguments.data / "icd10cm/train/va_forms.tsv", base).values()])


if __name__ == "__main__":
    main()

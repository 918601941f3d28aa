"""Each claim of the two papers, beside what was measured."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from spacy_ncl.comaid.scoring import SHARED_WORDS

from ...stage_times import STAGES
from ..disck import MODELS, NO_AUGMENTATION, WHOLE_LIST
from ..ncl import BY_CONCEPTS, REFERENCE, SHARES
from . import disck, ncl
from .intervals import Figures, coverage
from .page import Page
from .verdicts import NOT_SHOWN, REVERSED, SLIGHT, SMALLER, Claim, fact, gain, slight

_LINEAR = 0.98


def write(claims: Mapping[str, list[Claim]], folder: Path) -> None:
    page = Page(
        folder / "claims.md",
        "The papers' claims",
        "A figure is a difference in test accuracy, unless the claim names another measure, with its 95% interval. "
        "The papers used other data, so a claim that fails here may hold there. "
        "See the [method and its limits](../studies.md).\n\n"
        f"- **{SMALLER}:** the whole interval is above zero and below the paper's figure.\n"
        f"- **{NOT_SHOWN}:** the interval allows either answer. Between two networks, it must clear the seeds' gap.\n"
        f"- **{REVERSED}:** the whole interval is below zero.\n"
        f'- "Slightly" is taken as within {SLIGHT}. "The best" rival is chosen on dev.',
    )
    for paper, rows in claims.items():
        page.section(paper)
        page.table(["Claim", "Paper", "Measured", "Verdict"], rows)
    page.write()


def of_ncl(figures: Figures) -> Iterator[Claim]:
    over = partial(figures.gain, REFERENCE)
    retrained = partial(gain, noise=abs(over("Another seed").value))
    yield retrained("Structure attention helps", over("No structure attention"), 0.08)
    yield retrained("Text attention helps", over("No text attention"), 0.1)
    yield retrained("The two together help", over("Neither attention"), 0.2)
    yield retrained("Pre-training helps", over("No pre-training"), 0.1)
    yield retrained("Pre-training with concept ids beats plain CBOW", over("Plain CBOW"))
    yield gain("Rewriting helps", over("No rewriting"))
    yield gain("Its nearest-word step helps, beyond spelling correction", over("Spelling correction only"))
    removal = figures.best_on_dev([f"`{each}`" for each in SHARED_WORDS if each != "keep"])
    yield gain(f"Removing shared words helps (the best reading, {removal})", figures.gain(removal, "`keep`"))
    yield gain("COM-AID improves on TF-IDF's order", over("Phase I alone"))
    yield gain(
        "The same, where TF-IDF searches aliases", figures.gain("NCL over aliases", "Phase I alone over aliases")
    )
    yield gain("Coverage grows with k (50 against 10)", figures.gain("k = 50", "k = 10", coverage))
    yield gain("Accuracy grows up to k = 20 (against 10)", over("k = 10"))
    yield gain("Accuracy falls beyond k = 20 (20 against 50)", over("k = 50"))
    yield retrained("β = 2 beats β = 1", over("β = 1"))
    yield retrained("β = 2 beats β = 4", over("β = 4"))
    yield retrained("Accuracy grows up to d = 150 (against 50)", figures.gain("d = 150", "d = 50"))
    yield from _against_baselines(figures)
    yield retrained("Fewer concepts are easier (a quarter against all)", figures.gain("25% of concepts", REFERENCE))
    yield slight("Their number matters only slightly", figures.gain("25% of concepts", REFERENCE))
    yield retrained("More unlabelled text helps (all against a quarter)", over("25% of unlabelled text"))
    yield slight("Its amount matters only slightly", over("25% of unlabelled text"))
    yield from _of_time(figures)


def _against_baselines(figures: Figures) -> Iterator[Claim]:
    for name in ncl.BASELINES:
        yield gain(f"NCL beats the baseline: {name}", figures.gain(REFERENCE, name))
    rival = figures.best_on_dev([name for name in ncl.BASELINES if name != "pkduck"])
    yield gain(f"pkduck beats the best other baseline, {rival}", figures.gain("pkduck", rival))
    rival = figures.best_on_dev([f"{name} over aliases" for name in ncl.METHODS])
    yield gain(f"NCL beats the best baseline that has its training aliases, {rival}", figures.gain(REFERENCE, rival))


def _of_time(figures: Figures) -> Iterator[Claim]:
    results, stage = figures.results, STAGES.index("Encode-decode")
    growth = results["time at k = 50"].mean(0) - results["time at k = 10"].mean(0)
    measured = f"{growth.sum():+,.0f} µs from 10 to 50, {growth[stage]:+,.0f} of them there"
    yield fact("Time grows with k, mostly in encode-decode", measured, growth[stage] > growth.sum() / 2 > 0)
    lengths = sorted(name for name in results if name.startswith("time at length"))
    growth = results[lengths[-1]].mean(0) - results[lengths[0]].mean(0)
    measured = f"{growth.sum():+,.0f} µs from {lengths[0][-1]} to {lengths[-1][-1]} words"
    yield fact("Time grows with the query's length", measured, growth.sum() > 0)
    fit = np.corrcoef(SHARES, [results[f"cost of {name}"][2] for name in BY_CONCEPTS])[0, 1]
    yield fact(f"Training time is about linear in the concepts (r over {_LINEAR})", f"r = {fit:.3f}", fit > _LINEAR)


def of_disck(figures: Figures) -> Iterator[Claim]:
    mrr, covered = partial(figures.gain, measure=disck.DEEP_MRR), partial(figures.gain, measure=disck.DEEP_COVERAGE)
    rival = figures.best_on_dev(disck.BASELINES, disck.DEEP_MRR)
    yield gain(f"DiscK-1 has a higher MRR than the best baseline, {rival}", mrr("DiscK-1", rival), 0.18)
    yield gain("Learned weights have a higher MRR than binary ones", mrr("DiscK-1", "DiscK-1, binary"), 0.09)
    for name, paper in zip(MODELS, ("2e-08", "0.002"), strict=True):
        p = figures.wilcoxon(name, f"{name}, binary", disck.DEEP_MRR)
        yield fact(
            f"{name} ranks otherwise than its binary form (Wilcoxon's p under 0.01)", f"{p:.1g}", p < 0.01, paper
        )
    yield gain("DiscK-1 has a higher MRR than DiscK-2", mrr("DiscK-1", "DiscK-2"), 0.083)
    yield gain("DiscK-2 covers more at 1,000 than DiscK-1", covered("DiscK-2", "DiscK-1"), 0.028)
    for name, depth, paper, rivals in [
        ("DiscK-1", 1, 0.212, disck.BASELINES),
        ("DiscK-1", 10, 0.139, disck.BASELINES),
        ("Character 4-grams", 100, 0.003, disck.PAPER_METHODS),
        ("Combined", 1000, 0.017, disck.PAPER_METHODS),
    ]:
        measure = partial(coverage, depth=depth)
        kind = "baseline" if rivals is disck.BASELINES else "other method"
        rival = figures.best_on_dev([each for each in rivals if each != name], measure)
        yield gain(
            f"At {depth:,}, {name} covers more than the best {kind}, {rival}", figures.gain(name, rival, measure), paper
        )
    yield gain("DiscK-1 has a higher MRR than Combined", mrr("DiscK-1", "Combined"), 0.202)
    yield gain("Synonym augmentation adds coverage", covered("DiscK-2", NO_AUGMENTATION), 0.086)
    yield gain("Words, lemmas and grams carry coverage", covered("DiscK-2", "No partial match, lemmas or grams"), 0.491)
    yield gain("Exact match adds MRR", mrr("DiscK-2", "No exact match"), 0.145)
    yield gain("Definitions add coverage", covered("DiscK-2", "No definition"), 0.014)
    yield gain("Abbreviations add coverage", covered("DiscK-2", "No abbreviations"), 0.007)
    yield gain("Character grams add coverage", covered("DiscK-2", "No character grams"), 0.03)
    yield gain("Leaving them out raises MRR", mrr("No character grams", "DiscK-2"), 0.028)
    yield slight(
        "A list of 5,000 lowers final accuracy only slightly", figures.gain("List of 5,000", WHOLE_LIST), -0.029
    )
    yield gain(
        "A longer list gives a higher final accuracy (all against 50)", figures.gain(WHOLE_LIST, "List of 50"), 0.129
    )

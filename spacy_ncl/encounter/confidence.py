"""The probability that a coder would report a code: a logistic model over how the note gave it.

`python -m benchmarks.encounters DATA --fit` writes its weights, from the training notes.
"""

import math
from functools import cache

from .claim import Claim, Problem, Standing
from .tables import table
from .titles import details_of, is_vague

# Below the first a code needs review, and below the second it is not reported.
REVIEW_BELOW, REPORT_FROM = 0.93, 0.4


def confidence_of(claim: Claim, problem: Problem) -> float:
    weights = _weights()
    score = sum(weights.get(name, 0.0) * value for name, value in features_of(claim, problem).items())
    # Unlike a linear term, the cap holds for any weights: no code is much surer than the link behind it.
    return round(min(1 / (1 + math.exp(-score)), 0.5 + problem.confidence / 2), 3)


def features_of(claim: Claim, problem: Problem) -> dict[str, float]:
    note, title = claim.note, claim.title(problem.code)
    linked = min(max(problem.confidence, 0.02), 0.98)
    features = {
        "bias": 1.0,
        problem.standing.name.lower(): 1.0,
        "link": math.log(linked / (1 - linked)) / 2,
        "mentions": math.log(1 + min(len(problem.spans), 4)),
        **dict.fromkeys(problem.marks, 1.0),
        **{
            name: 1.0
            for name in ("symptom", "supplementary", "lasting", "injury", "neoplasm", "obstetric")
            if claim.is_in(name, problem.code)
        },
    }
    if problem.standing is Standing.STATED and problem.spans:
        details, near = details_of(title), claim.near(problem)
        stated = claim.stems_in(*near)
        loose = claim.stems_in(*near, without=note.spans_in(*near))
        features["unexplained words"] = min(len(loose - details), 4) / 2
        features["unsupported title"] = len(details - stated) / max(len(details), 1)
    if problem.spans and "later" in problem.marks:
        first = problem.spans[0]
        features["one word"] = float(" " not in first.words)
        features["in brackets"] = float(note.text[first.start - 1] == "(")
    is_common = claim.is_in("lasting", problem.code)
    features["unspecified"] = float(is_vague(title) and not is_common)
    features["other"] = float(title.startswith("Other") or " other " in title)
    features["in a report"] = float(note.is_report)
    if problem.standing in (Standing.ASSESSED, Standing.NARRATED, Standing.REASON):
        features["in the reason"] = float(any(note.is_reason(span.start) for span in problem.spans))
    return features


@cache
def _weights() -> dict[str, float]:
    return {row["feature"]: float(row["weight"]) for row in table("confidence")}

"""The `ranker` and `refit` steps: the final ranker, COM-AID's weight in it, calibration and the threshold."""

from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np
import torch
from scipy.optimize import minimize

from ...arrays import Arrays, pack_lines
from ...candidates.combined import Combined
from ...candidates.protocol import EMPTY
from ...comaid.scoring import ComAidScorer
from ...errors import NclError
from ...io.labelled import Labelled
from ...link import CONFIDENT, NIL
from ...linking.stages import GENERATORS
from ...model.bundle import Bundle, default_rewriter
from ...ontology.codes import bare
from ...ranking import learned
from ...ranking.confidence import OFFSET_FEATURES, Confidence, calibrate, logit, offset_features, offset_weights
from ...ranking.features import FEATURES, Features
from ...ranking.protocol import merge_answers, reweigh
from ...text.query import Batch, Query
from .calibration import Calibration, fit_calibration, label_noise

_FOLDS = 5
_HIDDEN = 32
_STEPS = 1500
# With the draft's rows there are more to learn from, and less decay does better.
_DECAY, _DECAY_WITH_DRAFT = 6e-5, 1.5e-5
# The power of the network's probability, and the weight of the "vector" feature, chosen for accuracy on dev.
# Fitted by likelihood, the network leans towards the vague codes that loose labels reward.
_BLEND = (0.65, 4.0)
# COM-AID rescores this many candidates, where the second has this share of the first's probability.
_RESCORING = (4, 0.1)
_FEWEST_ROWS = 10
# The threshold abstains on this share of text that is no diagnosis, as long as it stays within the bounds.
_NIL_SHARE = 0.93
_THRESHOLD_BOUNDS = (0.2, 0.4)
# The draft's rows teach the ranker to trust a guess, which then lets scraps of prose through a low threshold.
_THRESHOLD_BOUNDS_WITH_DRAFT = (0.35, 0.4)
_NIL_WEIGHT = 0.5
# A confidence of 1 is kept for a typed code and a reviewer's answer.
_CEILING = 0.998
# Where a new calibration starts. Loose labels cannot tell 0.95 from 0.99, and held-out aliases never match exactly, so
# the rows say little about an unambiguous alias, which is right by definition.
_PRIOR = Calibration(1, 0, 2.0 * (np.array(OFFSET_FEATURES) == "unambiguous_alias"))


class RankerSet(NamedTuple):
    name: str
    rows: Sequence[Labelled]
    weight: float = 1.0
    # False for rows that are easier than real input, which would make the model sure of itself.
    calibrates: bool = True
    # The share of the model's errors on this set in which an audit found the answer acceptable and the label loose.
    acceptable_errors: float = 0.0
    # For aliases of the model itself: the draft that has not seen them, which links them in its place.
    draft: Bundle | None = None


class _Pools:
    """Labelled mentions with their candidates."""

    def __init__(self, bundle: Bundle, sets: Sequence[RankerSet]) -> None:
        self._bundle, self.names = bundle, [each.name for each in sets]
        self.acceptable_errors = [each.acceptable_errors for each in sets]
        parsed, found = [], []
        for at, each in enumerate(sets):
            model = each.draft or bundle
            rewriter = model.stage(default_rewriter)
            own = [(at, row, query) for row in each.rows if (query := rewriter(rewriter.normalise(row.text))).ids]
            parsed += own
            found += [_candidates(model, [query for _, _, query in own])] if own else []
        self.sets = np.array([at for at, _, _ in parsed], np.int64)
        self.is_nil = np.array([NIL in row.codes for _, row, _ in parsed], bool)
        self.calibrates = np.array([each.calibrates for each in sets], bool)[self.sets] & ~self.is_nil
        if self.calibrates.sum() < _FEWEST_ROWS:
            raise NclError(f"The ranker needs {_FEWEST_ROWS} or more labelled rows; give it more dev files.")
        self.is_drafted = np.array([each.draft is not None for each in sets], bool)[self.sets]
        self.weights = np.array([each.weight for each in sets])[self.sets]
        self.batch = Batch([query for _, _, query in parsed], bundle.vocabulary)
        self.families = np.concatenate([families for families, _ in found])
        self.features = np.concatenate([features for _, features in found], 1)
        self.answers = np.where(self.families == EMPTY, EMPTY, bundle.coder.answers(self.batch, self.families))
        is_custom = bundle.ontology._is_custom
        spell = str if is_custom else bare
        self.right = np.array(
            [
                [answer != EMPTY and spell(bundle.coder.spell(answer)[0]) in accepted for answer in answers]
                for answers, accepted in zip(
                    self.answers.tolist(), (set(map(spell, p[1].codes)) for p in parsed), strict=True
                )
            ]
        )
        # Rows of one category stay in one fold, since near-copies of a row would flatter the estimate.
        groups = (row.text if NIL in row.codes else row.codes[0][: None if is_custom else 3] for _, row, _ in parsed)
        self.folds = np.array([crc32(each.encode()) % _FOLDS for each in groups])

    def probabilities(self, weights: Arrays, rows: np.ndarray) -> np.ndarray:
        return learned.first_probabilities(weights, self.features[:, rows], self.families[rows])

    def losses(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        concepts = self._bundle.families.rows[self.families[rows[:, None], columns]]
        return self._bundle.stage(ComAidScorer).losses([self.batch.queries[row].ids for row in rows], concepts)

    def best(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """The best code's probability, whether it is right, and its cell in the pool."""
        _, merged, order = merge_answers(self.answers, probabilities)
        cells = np.arange(len(order)), order[:, 0]
        return merged[cells], self.right[cells], cells

    def confidences(self, ranker: Arrays, probabilities: np.ndarray) -> np.ndarray:
        best, _, cells = self.best(probabilities)
        confidence = Confidence(ranker, self._bundle.vocabulary)
        offsets = confidence.offsets(self.batch, self.features, probabilities)[cells]
        scales = confidence.scales(self.batch, self.features)
        return calibrate(best[:, None], offsets, *ranker["calibration"])[:, 0] * scales

    def report(self, title: str, probabilities: np.ndarray) -> None:
        right = self.best(probabilities)[1]
        print(f"{title}: " + ", ".join(f"{name} {right[mask].mean():.3f}" for name, mask in self._coded_rows()))

    def report_unflagged(self, unflagged: np.ndarray, probabilities: np.ndarray) -> None:
        right = self.best(probabilities)[1]
        cells = (
            f"{name} {unflagged[mask].mean():.1%} and {right[mask & unflagged].mean():.3f}"
            for name, mask in self._coded_rows()
            if unflagged[mask].any()
        )
        print("Unflagged, and right among those: " + ", ".join(cells))

    def _coded_rows(self) -> list[tuple[str, np.ndarray]]:
        masks = ((name, (self.sets == at) & ~self.is_nil) for at, name in enumerate(self.names))
        return [(name, mask) for name, mask in masks if mask.any()]


def _candidates(bundle: Bundle, queries: Sequence[Query]) -> tuple[np.ndarray, np.ndarray]:
    batch = Batch(queries, bundle.vocabulary)
    generator = Combined(bundle, np.ones(len(bundle.families), bool), generators=GENERATORS)
    families = generator.propose(batch, learned.POOL).families
    return families, bundle.stage(Features)(batch, families)


def fit_ranker(
    bundle: Bundle, sets: Sequence[RankerSet], *, seed: int, steps: int = _STEPS, ambiguous: Sequence[str] = ()
) -> Bundle:
    """What follows the network is fitted on its cross-validated output, and the accuracies printed are of that too."""
    pools = _Pools(bundle, sets)
    probabilities = np.zeros(pools.families.shape)
    for fold in range(_FOLDS):
        held = pools.folds == fold
        probabilities[held] = pools.probabilities(_fit_network(pools, ~held, seed, steps), held)
    network = _fit_network(pools, np.ones(len(probabilities), bool), seed, steps)
    network |= {"ambiguous": pack_lines(ambiguous), "threshold": np.array(_THRESHOLD_BOUNDS[:1])}
    return _finish(bundle, pools, network, probabilities, _PRIOR)


def refit_ranker(bundle: Bundle, sets: Sequence[RankerSet]) -> Bundle:
    """After fine-tuning. The network does not read COM-AID, so it is kept, and a small dev set is enough."""
    pools, network = _Pools(bundle, sets), bundle["ranker"]
    probabilities = pools.probabilities(network, np.ones(len(pools.sets), bool))
    slope, intercept, _ = network["calibration"]
    return _finish(bundle, pools, network, probabilities, Calibration(slope, intercept, offset_weights(network)))


def _finish(bundle: Bundle, pools: _Pools, network: Arrays, probabilities: np.ndarray, start: Calibration) -> Bundle:
    pools.report("Accuracy without COM-AID", probabilities)
    rows, columns = learned.close_calls(network, probabilities, every_row=bool(bundle.meta.get("fine_tuned")))
    # COM-AID has trained on what the draft has not seen.
    rows, columns = rows[~pools.is_drafted[rows]], columns[~pools.is_drafted[rows]]
    comaid = np.array([1.0, 0.0])
    if len(rows):
        cells, losses = (rows[:, None], columns), pools.losses(rows, columns)
        # COM-AID has trained on the varied aliases, so they would overrate it.
        unseen = pools.calibrates[rows, None]
        comaid = _fit_comaid(probabilities[cells], losses, pools.right[cells] & unseen)
        probabilities[cells] = reweigh(probabilities[cells], -comaid[1] * losses, comaid[0])
    pools.report("Accuracy with COM-AID", probabilities)

    ranker = network | {"comaid": comaid} | _calibrated(pools, probabilities, start)
    confidences = pools.confidences(ranker, probabilities)
    threshold = float(network["threshold"][0])
    if pools.is_nil.any():
        bounds = _THRESHOLD_BOUNDS_WITH_DRAFT if pools.is_drafted.any() else _THRESHOLD_BOUNDS
        threshold = round(float(np.clip(np.quantile(confidences[pools.is_nil], _NIL_SHARE), *bounds)), 2)
    share = len(rows) / (~pools.is_drafted).sum()
    print(f"COM-AID ran on {share:.0%} of rows, with weight {comaid[1]:.2f}; threshold {threshold}")
    pools.report_unflagged(confidences >= CONFIDENT, probabilities)
    ranker["threshold"] = np.array([threshold])
    return bundle.replace({"ranker": ranker}, stale=False, threshold=threshold, metrics=None)


def _calibrated(pools: _Pools, probabilities: np.ndarray, start: Calibration) -> Arrays:
    best, right, cells = pools.best(probabilities)
    features = offset_features(pools.features, probabilities)[:, cells[0], cells[1]]
    noise = [label_noise(right[pools.sets == at], share) for at, share in enumerate(pools.acceptable_errors)]
    weights = pools.calibrates * pools.weights + _NIL_WEIGHT * pools.is_nil
    fitted = fit_calibration(
        logit(best), features.T, right, weights, np.array(noise)[pools.sets] * ~pools.is_nil, start
    )
    return {"calibration": np.array([fitted.slope, fitted.intercept, _CEILING]), "evidence": fitted.offsets}


def _fit_network(pools: _Pools, rows: np.ndarray, seed: int, steps: int) -> Arrays:
    """A softmax over the candidates and "none of them", whose logit is 0."""
    generator = torch.Generator().manual_seed(seed)
    features = torch.from_numpy(pools.features[:, rows].transpose(1, 2, 0).astype(np.float32, order="C"))
    empty, right = torch.from_numpy(pools.families[rows] == EMPTY), torch.from_numpy(pools.right[rows])
    right = torch.cat([right, ~right.any(1, keepdim=True)], 1)
    importance = torch.from_numpy(pools.weights[rows]).float()
    decay = _DECAY_WITH_DRAFT if pools.is_drafted.any() else _DECAY
    weights = {
        "hidden": torch.randn(len(FEATURES), _HIDDEN, generator=generator) * 0.1,
        "hidden_bias": torch.zeros(_HIDDEN),
        "output": torch.randn(_HIDDEN, generator=generator) * 0.1,
        "direct": torch.zeros(len(FEATURES)),
        "bias": torch.zeros(1),
    }
    optimiser = torch.optim.Adam([each.requires_grad_() for each in weights.values()], lr=0.03)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.03 * (1 - step / steps)
        chosen = torch.randint(len(features), (256,), generator=generator)
        x = features[chosen]
        logits = torch.relu(x @ weights["hidden"] + weights["hidden_bias"]) @ weights["output"]
        logits = (logits + x @ weights["direct"] + weights["bias"]).masked_fill(empty[chosen], -1e4)
        log_shares = torch.nn.functional.pad(logits, (0, 1)).log_softmax(1)
        loss = -(log_shares.masked_fill(~right[chosen], -1e4).logsumexp(1) * importance[chosen]).mean()
        penalty = 10 * (weights["hidden"].square().sum() + weights["output"].square().sum())
        optimiser.zero_grad()
        (loss + decay * (penalty + weights["direct"].square().sum())).backward()
        optimiser.step()
    settings = {"blend": np.array(_BLEND), "rescoring": np.array(_RESCORING)}
    return {name: each.detach().double().numpy() for name, each in weights.items()} | settings


def _fit_comaid(probabilities: np.ndarray, losses: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The power of the network's probability, and the weight of COM-AID's loss."""
    winnable = right.any(1)

    def cost(parameters: np.ndarray) -> float:
        mixed = reweigh(probabilities[winnable], -parameters[1] * losses[winnable], parameters[0])
        drift = (parameters[0] - 1) ** 2 + parameters[1] ** 2
        return float(drift - np.log((mixed * right[winnable]).sum(1).clip(1e-9)).sum())

    return minimize(cost, np.array([1.0, 0.1]), bounds=[(0.05, 3), (0, 3)]).x

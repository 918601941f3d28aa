"""The experiments of the DiscK paper, on ICD-10-CM. A candidate is a family."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression

from spacy_ncl.arrays import Arrays
from spacy_ncl.candidates.disck import DiscK
from spacy_ncl.candidates.protocol import EMPTY, Proposals
from spacy_ncl.candidates.vectors import LearnedVectors, VectorSpace
from spacy_ncl.io.labelled import labelled_files, read_labelled
from spacy_ncl.linking.linker import Linker, Settings
from spacy_ncl.model.bundle import Bundle
from spacy_ncl.text.cues import drop_filler, mark_negated
from spacy_ncl.text.query import Batch
from spacy_ncl.training.parts.disck import NEGATIVES, lasso, with_negatives

from .disck_scores import TEMPLATES, Scores
from .stand_ins import NO_REWRITING
from .workspace import Icd10, Jobs

DEPTHS = (1, 10, 100, 1000)
LISTS = {f"List of {size:,}": size for size in (1, 10, 50, 100, 250, 500, 1000, 2000, 5000)}
WHOLE_LIST = "List of all"
MODELS = {"DiscK-1": [name for name in TEMPLATES if name not in ("grams", "acronym")], "DiscK-2": list(TEMPLATES)}
NO_AUGMENTATION = "No synonym augmentation"
ABLATIONS = {
    "No exact match": ["exact"],
    "No partial match": ["partial"],
    "No lemmas": ["lemma"],
    "No partial match or lemmas": ["partial", "lemma"],
    "No character grams": ["grams"],
    "No partial match, lemmas or grams": ["partial", "lemma", "grams"],
    "No definition": ["definition"],
    "No abbreviations": ["abbreviation", "acronym"],
}
SHIPPED = {"DiscK as shipped": DiscK, "Learned vectors": LearnedVectors}
_R = 0.4
_CHUNK = 128
Mention = tuple[list[str], int]


def _words(bundle: Bundle, text: str) -> list[str]:
    return drop_filler(bundle.vocabulary.normalise(text))


def _training_mentions(workspace: Icd10) -> tuple[list[Mention], list[Mention]]:
    """Two random halves, since a mention that is among the names would always match itself."""
    bundle = workspace.model
    rows = (row for path in labelled_files([workspace.sets / "train"]) for row in read_labelled(path))
    found = ((_words(bundle, row.text), bundle.families.find(row.codes[0])) for row in rows)
    mentions = [
        (list(words), family) for words, family in sorted({(tuple(w), f) for w, f in found if w and f is not None})
    ]
    order = np.random.default_rng(workspace.seed).permutation(len(mentions))
    return [mentions[each] for each in order[::2]], [mentions[each] for each in order[1::2]]


def _pairs(scores: Scores, mentions: Sequence[Mention], seed: int) -> dict[str, np.ndarray]:
    """Each template's score for a mention's negatives, and lastly for its own family."""
    rng, columns = np.random.default_rng(seed), defaultdict(list)
    for start in range(0, len(mentions), _CHUNK):
        words, gold = zip(*mentions[start : start + _CHUNK], strict=True)
        families = with_negatives(gold, scores.count, rng)
        for name, each in scores.by_template(list(map(mark_negated, words))).items():
            columns[name].append(np.take_along_axis(each, families, 1))
    return {name: np.concatenate(each) for name, each in columns.items()}


def _fit(pairs: Mapping[str, np.ndarray], templates: Sequence[str]) -> dict[str, float]:
    features = np.stack([pairs[name].ravel() for name in templates], 1)
    model = LogisticRegression(C=_R, solver="liblinear", random_state=0, **lasso())
    model.fit(features, np.arange(len(features)) % (NEGATIVES + 1) == NEGATIVES)
    return dict(zip(templates, model.coef_[0].tolist(), strict=True))


def place_of_best(scores: np.ndarray, accepted: Sequence[int], lots: np.ndarray) -> float:
    """A family with no score is not retrieved. As in the paper, ties are broken at random, here by `lots`."""
    score, lot = max(((scores[each], lots[each]) for each in accepted), default=(0, 0))
    if score <= 0:
        return np.inf
    return 1 + np.count_nonzero(scores > score) + np.count_nonzero((scores == score) & (lots > lot))


def _methods(
    scores: Scores, queries: list[list[str]], weights: Mapping[str, Mapping[str, float]]
) -> Iterator[tuple[str, np.ndarray]]:
    by_template, baselines = scores.by_template(queries), scores.baselines(queries)
    yield "Exact match", by_template["exact"]
    yield from baselines.items()
    for name, own in weights.items():
        total = sum(weight * by_template[template] for template, weight in own.items())
        yield name, total
        if name == "DiscK-1":
            # The lowest score of a list is that of a family with nothing in common, so min-max is a division.
            yield "Combined", np.maximum(total / total.max(1, keepdims=True).clip(1e-9), baselines["Character 4-grams"])


def _places(workspace: Icd10, scores: Scores, weights: Mapping[str, Mapping[str, float]]) -> Arrays:
    queries = [mark_negated(_words(workspace.model, text)) for text in workspace.rows.texts]
    accepted = workspace.rows.accepted_families(workspace.model.families)
    rng, places = np.random.default_rng(workspace.seed), defaultdict(list)
    for start in range(0, len(queries), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        lots = rng.random((len(queries[chunk]), scores.count))
        for name, rows in _methods(scores, queries[chunk], weights):
            places[name] += map(place_of_best, rows, accepted[chunk], lots)
    return {name: np.array(each, float) for name, each in places.items()}


def _compare(workspace: Icd10) -> Arrays:
    bundle, (named, asked) = workspace.model, _training_mentions(workspace)
    pairs = _pairs(Scores(bundle, named), asked, workspace.seed)
    weights = {name: _fit(pairs, templates) for name, templates in MODELS.items()}
    weights |= {f"{name}, binary": {t: 1.0 for t, weight in weights[name].items() if weight} for name in MODELS}
    weights |= {name: _fit(pairs, [t for t in TEMPLATES if t not in dropped]) for name, dropped in ABLATIONS.items()}
    results = _places(workspace, Scores(bundle, named + asked), weights)
    plain = Scores(bundle, [])
    alone = _places(workspace, plain, {NO_AUGMENTATION: _fit(_pairs(plain, asked, workspace.seed), list(TEMPLATES))})
    learned = {f"weights of {name}": np.array([weights[name].get(t, np.nan) for t in TEMPLATES]) for name in MODELS}
    return results | learned | {NO_AUGMENTATION: alone[NO_AUGMENTATION]}


def _shipped(workspace: Icd10) -> Arrays:
    bundle, results = workspace.model, {}
    accepted = workspace.rows.accepted_families(bundle.families)
    rewriter = NO_REWRITING(bundle)
    queries = [rewriter(rewriter.normalise(text)) for text in workspace.rows.texts]
    asked = [row for row, query in enumerate(queries) if query.ids]
    for name, make in SHIPPED.items():
        generator = make(bundle, np.ones(len(bundle.families), bool))
        lists = generator.propose(Batch([queries[row] for row in asked], bundle.vocabulary), DEPTHS[-1]).families
        results[name] = np.full(len(queries), np.inf)
        for row, families in zip(asked, lists, strict=True):
            results[name][row] = min(np.flatnonzero(np.isin(families, accepted[row])) + 1, default=np.inf)
    return results


class _FromList:
    """The learned vectors, which stand where the paper has DNorm, allowed to choose only from DiscK's list."""

    def __init__(self, bundle: Bundle, allowed: np.ndarray, *, size: int) -> None:
        self._disck, self._space, self._size = DiscK(bundle, allowed), bundle.stage(VectorSpace), size
        self._concepts = self._space.concepts.astype(np.float32)

    def propose(self, batch: Batch, depth: int) -> Proposals:
        listed = np.full((len(batch), max(self._size, depth)), EMPTY)
        listed[:, : self._size] = self._disck.propose(batch, self._size).families
        products = np.take_along_axis(self._space.encode(batch)[0] @ self._concepts.T, listed, 1)
        order = np.where(listed == EMPTY, np.inf, -products).argsort(1, kind="stable")[:, :depth]
        return Proposals(np.take_along_axis(listed, order, 1), np.take_along_axis(products, order, 1))


def _list_sizes(workspace: Icd10) -> Arrays:
    generators = {name: partial(_FromList, size=size) for name, size in LISTS.items()}
    rows = workspace.rows
    return {
        name: rows.ranks(Linker(workspace.model, Settings(candidates=generator)).link(rows.texts))
        for name, generator in (generators | {WHOLE_LIST: LearnedVectors}).items()
    }


def jobs() -> Jobs:
    return {"DiscK and baselines": _compare, "DiscK as shipped": _shipped, "list sizes": _list_sizes}

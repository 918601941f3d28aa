"""The `disck` step: a log-linear model of each training mention against its own family and 50 wrong ones."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import srsly
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from ...arrays import Arrays, look_up, pack_json
from ...candidates.disck import MATCHES, ConceptFeatures, Feature, pack_mention_words
from ...model.bundle import Bundle, default_rewriter
from . import corpus
from .augmentation import PreparedAugmenter

NEGATIVES = 50
_PAIR_MIN_COUNT = 3


def train_disck(prepared: Path, *, mentions: int, regularisation: float, seed: int) -> Arrays:
    bundle = Bundle.read(prepared / corpus.MODEL)
    variation = PreparedAugmenter(prepared, bundle, seed)
    linked = [example for example in variation.examples if example.source == "labelled"]
    # Mentions that were added to their concept's words would always match, so training sees only half of them added.
    bundle = bundle.replace({"disck": _dictionaries(bundle, prepared, linked[::2])})
    others = [each for each in variation.examples if not each.bundled and each.source != "labelled"]
    # A few names are among the mentions, for the full match to be learned from.
    variation.examples = linked[1::2] + others + [each for each in variation.examples if each.bundled][::5]
    stream = (pair for pair in variation.stream() if pair[1] != corpus.NOT_A_DIAGNOSIS)
    rewriter = default_rewriter(bundle)
    queries, gold = zip(
        *((rewriter(words), family) for _, (words, family) in zip(range(mentions), stream, strict=False)), strict=True
    )

    families = with_negatives(gold, len(bundle.families), np.random.default_rng(seed))
    features = bundle.stage(ConceptFeatures)
    pairs = _Pairs(features, [features.of_query(query.tokens) for query in queries], families)
    labels = np.tile(np.arange(NEGATIVES + 1) == NEGATIVES, len(queries))
    print(f"Fitting DiscK on {len(labels):,} pairs", flush=True)
    model = LogisticRegression(C=1 / regularisation, solver="liblinear", tol=1e-3, random_state=seed, **lasso())
    weights = model.fit(pairs.matrix(), labels).coef_[0].round(3).tolist()
    by_lemma: dict[str, dict[str, float]] = defaultdict(dict)
    for (own, other), weight in zip(pairs.lemma_pairs, weights[len(MATCHES) :], strict=True):
        if weight:
            by_lemma[own][other] = weight
    learned = {"matches": weights[: len(MATCHES)], "pairs": by_lemma}
    return _dictionaries(bundle, prepared, linked) | {"weights": pack_json(learned)}


def with_negatives(gold: Sequence[int], family_count: int, rng: np.random.Generator) -> np.ndarray:
    """For each mention, random wrong families and lastly its own.

    Near misses as negatives teach large weights for pairs of lemmas, which then mislead a search of all families.
    """
    offsets = rng.integers(1, family_count, (len(gold), NEGATIVES + 1))
    offsets[:, -1] = 0
    return (np.array(gold)[:, None] + offsets) % family_count


def lasso() -> dict[str, object]:
    """scikit-learn 1.8 replaced `penalty` by `l1_ratio`."""
    return {"penalty": "l1"} if LogisticRegression().get_params().get("penalty") == "l2" else {"l1_ratio": 1}


def _dictionaries(bundle: Bundle, prepared: Path, linked: Sequence[corpus.TrainingExample]) -> Arrays:
    """The abbreviation dictionary, and synonym augmentation: the words that linked mentions add to each family."""
    words: list[set[int]] = [set() for _ in range(len(bundle.families))]
    for example in linked:
        words[example.family].update(each for each in bundle.vocabulary.encode(example.words) if each >= 0)
    expansions = pack_json(srsly.read_json(prepared / corpus.VARIATION)["dictionary"])
    return {"expansions": expansions} | pack_mention_words(words)


class _Pairs:
    """The Cartesian product of each query's features with those of its families, as far as it has parameters."""

    def __init__(
        self, features: ConceptFeatures, queries: Sequence[dict[Feature, float]], families: np.ndarray
    ) -> None:
        self._ids, self._queries, self._families = features.ids, queries, families
        owners = np.arange(len(features.starts) - 1).repeat(np.diff(features.starts))
        self._held = np.sort(owners * len(self._ids) + features.columns)
        names = list(features.ids)
        counts: Counter[tuple[str, str]] = Counter()
        for query, family in zip(queries, families[:, -1], strict=True):
            own = [names[each] for each in features.columns[features.starts[family] : features.starts[family + 1]]]
            lemmas = [value for template, value in own if template == "lemma"]
            unmatched = [value for template, value in query if template == "lemma" and value not in lemmas]
            counts.update((one, other) for one in unmatched for other in lemmas)
        # Only lemmas that go together far more often than chance are given a parameter.
        seen = Counter(value for query in queries for template, value in query if template == "lemma")
        self.lemma_pairs = [
            (one, other)
            for (one, other), count in sorted(counts.items())
            if count >= _PAIR_MIN_COUNT
            and count / seen[one] > 10 * features.frequencies[self._ids["lemma", other]] / len(features.starts)
        ]

    def matrix(self) -> sparse.csr_matrix:
        partners = defaultdict(list)
        for column, (one, other) in enumerate(self.lemma_pairs, len(MATCHES)):
            partners["lemma", one].append((column, ("lemma", other)))
        blocks: list[tuple[np.ndarray, ...]] = []
        for query, families in zip(self._queries, self._families, strict=True):
            entries = [
                (column, self._ids[partner], weight)
                for (template, value), weight in query.items()
                for column, partner in [
                    *((column, (other, value)) for column, (own, other) in enumerate(MATCHES) if own == template),
                    *partners.get((template, value), ()),
                ]
                if partner in self._ids
            ]
            columns, wanted, weights = np.array(entries).reshape(-1, 3).T
            row, entry = look_up(self._held, families[:, None] * len(self._ids) + wanted.astype(np.int64))[1].nonzero()
            blocks.append((row + len(blocks) * len(families), columns[entry].astype(np.int32), weights[entry]))
        rows, columns, weights = map(np.concatenate, zip(*blocks, strict=True))
        return sparse.csr_matrix(
            (weights, (rows, columns)), (self._families.size, len(MATCHES) + len(self.lemma_pairs))
        )

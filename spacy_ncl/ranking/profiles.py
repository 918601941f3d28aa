"""How a query's terms meet a candidate's aliases and titles."""

import numpy as np

from ..arrays import Arrays, expand, look_up, run_starts, starts_of, sum_runs
from ..model.bundle import Bundle
from ..text.query import Batch

IN_TITLE = 1
IN_ANCESTORS = 2
_FIELD = 21
_UNIT = 256

# What a code may assume and a text may state. A mismatch either way is a ranking feature.
CONTEXTS = {
    "pregnancy": "pregnancy pregnant gestational gestation trimester childbirth puerperium puerperal postpartum "
    "antepartum peripartum maternal obstetric labor delivery abortion prenatal antenatal",
    "newborn": "newborn neonatal neonate perinatal infant baby fetal fetus birth prematurity preterm",
    "congenital": "congenital malformation malformations anomaly hereditary inherited familial",
    "procedure": "postprocedural postoperative postsurgical intraoperative procedure surgery surgical prosthesis "
    "prosthetic device graft implant transplant catheter",
    "history": "history status old previous prior former presence",
    "family": "family",
    "visit": "screening examination counseling encounter exposure",
    "drug": "poisoning overdose adverse toxic toxicity underdosing induced drug drugs medication",
    "injury": "injury injuries traumatic trauma fracture wound laceration contusion sprain strain burn dislocation",
    "malignant": "malignant cancer carcinoma adenocarcinoma malignancy sarcoma lymphoma leukemia melanoma metastatic",
    "secondary": "secondary metastatic metastasis metastases",
    "acute": "acute",
    "chronic": "chronic",
    "complication": "with complicating complicated",
    "other": "other specified nec",
    "unspecified": "unspecified nos",
    "elsewhere": "elsewhere underlying",
}

TERM_FEATURES = (
    "covered",
    "head_covered",
    "lead_covered",
    "in_title",
    "in_titles",
    "uncovered_terms",
    "term_likelihood",
    "title_stated",
    "title_unstated",
    "usual_unstated",
    "opposed",
    "details_stated",
)
ALIAS_FEATURES = (
    "cosine",
    "head_cosine",
    "trusted_cosine",
    "contained",
    "head_contained",
    "lead_contained",
    "exact",
    "near_aliases",
)
# The cosine of the nearest alias that two sources agree on and none disputes, that many agree on, that one disputes,
# and that is in the lexicon.
SOURCE_FEATURES = ("agreed_cosine", "attested_cosine", "disputed_cosine", "everyday_cosine")
MANY_SOURCES = 4


def alias_sources(profiles: Arrays) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each alias: how many sources agree on it, whether one disputes it, and whether it is in the lexicon."""
    if "alias_support" not in profiles:  # An earlier model.
        count = len(profiles["alias_mass"])
        return np.ones(count, np.uint8), np.zeros(count, bool), np.zeros(count, bool)
    return profiles["alias_support"], profiles["alias_disputed"] > 0, profiles["alias_everyday"] > 0


class Profiles:
    def __init__(self, bundle: Bundle) -> None:
        self.arrays = arrays = bundle["profiles"]
        self.term_count = bundle.vocabulary.term_count
        self.idf = arrays["idf"].astype(np.float64)
        self.holder_starts = starts_of(arrays["counts"]).astype(np.int32)
        self.sizes = arrays["family_sizes"].astype(np.int64)
        self.alias_starts = starts_of(self.sizes)
        support, disputed, everyday = alias_sources(arrays)
        kinds = [arrays["alias_trusted"], (support > 1) & ~disputed, support >= MANY_SOURCES, disputed, everyday]
        self.alias_kinds = np.array(kinds, bool)

    def match(self, batch: Batch, pool: np.ndarray) -> "Match":
        return Match(self, batch, pool)


class Match:
    """A batch's terms against its pool of families. Arrays here have a row for each term of each query."""

    def __init__(self, profiles: Profiles, batch: Batch, pool: np.ndarray) -> None:
        self._profiles, self._pool, arrays = profiles, pool, profiles.arrays
        self._rows, self._terms, in_head, in_lead = batch.terms
        # Whether each term is in the whole query, in its head and in its lead.
        self._spans = np.array([np.ones_like(in_head), in_head, in_lead])
        self._families = pool[self._rows]
        self._keys, self._found = look_up(arrays["keys"], self._families * profiles.term_count + self._terms[:, None])
        self._counts = arrays["counts"][self._keys] * self._found
        self._idf = profiles.idf[self._terms][:, None]
        is_detail = (arrays["term_details"][self._terms][:, None] & arrays["family_details"][self._families]) != 0
        # A side or an encounter is chosen later, so it need not be matched here.
        self._is_detail = is_detail & (self._counts == 0)
        self._weights = self._idf * ~self._is_detail
        self._lengths = np.bincount(self._rows, minlength=len(pool))
        self._starts = self._lengths.cumsum() - self._lengths

    def term_features(self) -> np.ndarray:
        """TERM_FEATURES, each shaped like the pool."""
        arrays, weights = self._profiles.arrays, self._weights
        flags = arrays["flags"][self._keys] * self._found
        in_title = flags & IN_TITLE
        shares = self._counts / (self._profiles.sizes[self._families] + 1)
        by_span = weights * self._spans[..., None]
        totals = self._sum(by_span) + 1e-6
        titled, lineage, uncovered, likelihood, usual, opposed, details = self._sum(
            np.array(
                [
                    weights * in_title,
                    weights * (flags > 0),
                    ~(self._found | self._is_detail),
                    weights * np.log(shares + 0.01),
                    self._idf * shares**2,
                    self._opposed() & (in_title == 0),
                    self._is_detail,
                ]
            )
        )
        title = arrays["title_mass"][self._pool] + 1e-6
        return np.array(
            [
                *(self._sum(by_span * self._found) / totals),
                titled / totals[0],
                lineage / totals[0],
                np.minimum(uncovered, 4) / 2,
                likelihood / totals[0] / 2,
                titled / title,
                np.log1p(np.maximum(title - titled, 0) / 8),
                np.log1p(np.maximum(arrays["usual_mass"][self._pool] - usual, 0) / 2),
                np.minimum(opposed, 2),
                np.minimum(details, 3) / 2,
            ]
        )

    def alias_features(self) -> np.ndarray:
        """ALIAS_FEATURES and then SOURCE_FEATURES, each shaped like the pool."""
        features = np.zeros((len(ALIAS_FEATURES) + len(SOURCE_FEATURES), self._pool.size))
        pairs, aliases, shared = self._shared_mass()
        if len(pairs):
            masses = self._sum(self._weights**2 * self._spans[..., None]).reshape(3, -1) + 1e-6
            own = self._profiles.arrays["alias_mass"][aliases]
            # Divided by the query's mass only once the best alias is known, as there are far fewer pairs than aliases.
            projections = shared[:2] / np.sqrt(own)
            by_kind = projections[0] * self._profiles.alias_kinds.take(aliases, 1)
            first = run_starts(pairs)
            best = np.maximum.reduceat(np.vstack([shared * (shared > 0.998 * own), projections, by_kind]), first, 1)
            crowd = np.add.reduceat(np.square(np.square(projections[0])), first)
            masses = masses[:, pairs[first]]
            cosines = best[3:] / np.sqrt(masses[[0, 1] + [0] * len(by_kind)])
            found = [*cosines[:3], *(best[:3] / masses), cosines[0] > 0.998, np.log1p(crowd / masses[0] ** 2)]
            features[:, pairs[first]] = [*found, *cosines[3:]]
        return features.reshape(-1, *self._pool.shape)

    def nearest_aliases(self) -> dict[int, int]:
        """By position in the flattened pool, the number of the alias nearest to the query."""
        pairs, aliases, shared = self._shared_mass()
        order = (shared[0] / np.sqrt(self._profiles.arrays["alias_mass"][aliases])).argsort(kind="stable")
        return dict(zip(pairs[order].tolist(), aliases[order].tolist(), strict=True))

    def _shared_mass(self) -> tuple[np.ndarray, ...]:
        """For each alias that shares a term: its place in the pool, its number, and the mass shared in each span."""
        profiles = self._profiles
        term, column = self._counts.nonzero()
        counts = self._counts[term, column].astype(np.int64)
        holders = profiles.arrays["holders"][expand(profiles.holder_starts[self._keys[term, column]], counts)]
        # The three sums lie side by side in one integer, and take one pass.
        squares = np.rint(self._idf[:, 0] ** 2 * _UNIT).astype(np.int64)
        packed = squares * (self._spans * (1 << _FIELD * np.arange(3))[:, None]).sum(0)
        sizes = profiles.sizes[self._pool].ravel()
        offsets = starts_of(sizes)
        sums = np.zeros(offsets[-1], np.int64)
        cells = offsets[self._rows[term] * self._pool.shape[1] + column].repeat(counts) + holders
        np.add.at(sums, cells, packed[term].repeat(counts))
        touched = (sums != 0).nonzero()[0]
        pairs = np.arange(len(sizes), dtype=np.int32).repeat(sizes)[touched]
        aliases = touched + (profiles.alias_starts[self._pool].ravel() - offsets[:-1])[pairs]
        return pairs, aliases, (sums[touched] >> _FIELD * np.arange(3)[:, None] & (1 << _FIELD) - 1) / _UNIT

    def _opposed(self) -> np.ndarray:
        """Where the title holds the opposite of a term."""
        arrays = self._profiles.arrays
        opposite = arrays["opposite"][self._terms]
        polar = (opposite >= 0).nonzero()[0]
        keys, found = look_up(arrays["keys"], self._families[polar] * self._profiles.term_count + opposite[polar, None])
        opposed = np.zeros(self._families.shape, bool)
        opposed[polar] = found & (arrays["flags"][keys] & IN_TITLE > 0)
        return opposed

    def _sum(self, by_term: np.ndarray) -> np.ndarray:
        """Sums over each query's terms. A query may have none."""
        return sum_runs(np.ascontiguousarray(by_term.swapaxes(0, 1)), self._starts, self._lengths).swapaxes(0, 1)

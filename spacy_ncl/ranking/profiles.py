"""How a query's terms meet a candidate's aliases and titles."""

import numpy as np

from ..bundle import Bundle
from ..ragged import expand, look_up, run_starts, starts_of
from ..text.query import Batch

IN_TITLE = 1
IN_ANCESTORS = 2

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
    "other": "other specified",
    "unspecified": "unspecified nos",
    "elsewhere": "elsewhere underlying",
}

TERM_FEATURES = (
    "covered",
    "head_covered",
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
ALIAS_FEATURES = ("cosine", "trusted_cosine", "head_cosine", "contained", "head_contained", "exact", "near_aliases")


class Profiles:
    def __init__(self, bundle: Bundle) -> None:
        self.arrays = arrays = bundle["profiles"]
        self._term_count = bundle.vocabulary.term_count
        self._idf = arrays["idf"].astype(np.float64)
        self._holder_starts = starts_of(arrays["counts"]).astype(np.int32)
        self._sizes = arrays["family_sizes"].astype(np.int64)
        self.alias_starts = starts_of(self._sizes)

    def match(self, batch: Batch, pool: np.ndarray) -> "Match":
        return Match(self, batch, pool)


class Match:
    """A batch's terms against its pool of families. Arrays here have a row for each term of each query."""

    def __init__(self, profiles: Profiles, batch: Batch, pool: np.ndarray) -> None:
        self._profiles, self._pool, arrays = profiles, pool, profiles.arrays
        self._rows, self._terms, in_head = batch.terms
        self._in_head = in_head[:, None]
        self._families = pool[self._rows]
        self._keys, self._found = look_up(arrays["keys"], self._families * profiles._term_count + self._terms[:, None])
        self._counts = arrays["counts"][self._keys] * self._found
        self._idf = profiles._idf[self._terms][:, None]
        is_detail = (arrays["term_details"][self._terms][:, None] & arrays["family_details"][self._families]) != 0
        # A side or an encounter is chosen later, so it need not be matched here.
        self._is_detail = is_detail & (self._counts == 0)
        self._weights = self._idf * ~self._is_detail
        self._first_terms = run_starts(self._rows)

    def term_features(self) -> np.ndarray:
        """TERM_FEATURES, each shaped like the pool."""
        arrays, weights = self._profiles.arrays, self._weights
        flags = arrays["flags"][self._keys] * self._found
        in_title = flags & IN_TITLE
        covered = weights * self._found
        shares = self._counts / (self._profiles._sizes[self._families] + 1)
        total, head, covered, head_covered, titled, lineage, uncovered, likelihood, usual, opposed, details = self._sum(
            weights,
            weights * self._in_head,
            covered,
            covered * self._in_head,
            weights * in_title,
            weights * (flags > 0),
            ~(self._found | self._is_detail),
            weights * np.log(shares + 0.01),
            self._idf * shares**2,
            self._opposed() & (in_title == 0),
            self._is_detail,
        )
        total, title = total + 1e-6, arrays["title_mass"][self._pool] + 1e-6
        return np.array(
            [
                covered / total,
                head_covered / (head + 1e-6),
                titled / total,
                lineage / total,
                uncovered.clip(0, 4) / 2,
                likelihood / total / 2,
                titled / title,
                np.log1p((title - titled).clip(0) / 8),
                np.log1p((arrays["usual_mass"][self._pool] - usual).clip(0) / 2),
                opposed.clip(0, 2),
                details.clip(0, 3) / 2,
            ]
        )

    def alias_features(self) -> np.ndarray:
        """ALIAS_FEATURES, each shaped like the pool."""
        features = np.zeros((len(ALIAS_FEATURES), self._pool.size))
        pairs, aliases, shared, head_shared = self._shared_mass()
        if len(pairs):
            squares = self._weights**2
            whole, head = (mass.ravel()[pairs] + 1e-6 for mass in self._sum(squares, squares * self._in_head))
            own = self._profiles.arrays["alias_mass"][aliases]
            cosine = shared / np.sqrt(own * whole)
            first = run_starts(pairs)
            best = np.maximum.reduceat(
                [
                    cosine,
                    cosine * self._profiles.arrays["alias_trusted"][aliases],
                    head_shared / np.sqrt(own * head),
                    shared / whole * (shared > 0.999 * own),
                    head_shared / head * (head_shared > 0.999 * own),
                ],
                first,
                axis=1,
            )
            features[:, pairs[first]] = [*best, best[0] > 0.999, np.log1p(np.add.reduceat(cosine**4, first))]
        return features.reshape(-1, *self._pool.shape)

    def nearest_aliases(self) -> dict[int, int]:
        """By position in the flattened pool, the number of the alias nearest to the query."""
        pairs, aliases, shared, _ = self._shared_mass()
        order = (shared / np.sqrt(self._profiles.arrays["alias_mass"][aliases])).argsort(kind="stable")
        return dict(zip(pairs[order].tolist(), aliases[order].tolist(), strict=True))

    def _shared_mass(self) -> tuple[np.ndarray, ...]:
        """For each alias that shares a term: its place in the pool, its number, and the squared weights shared."""
        profiles = self._profiles
        term, column = self._counts.nonzero()
        counts = self._counts[term, column].astype(np.int64)
        holders = profiles.arrays["holders"][expand(profiles._holder_starts[self._keys[term, column]], counts)]
        sizes = profiles._sizes[self._pool].ravel()
        offsets = starts_of(sizes)
        cells = offsets[self._rows[term] * self._pool.shape[1] + column].repeat(counts) + holders
        squares = self._idf[term, 0] ** 2
        shared = np.bincount(cells, squares.repeat(counts), offsets[-1])
        touched = (shared > 0).nonzero()[0]
        head_shared = np.bincount(cells, (squares * self._in_head[term, 0]).repeat(counts), offsets[-1])
        pairs = np.arange(len(sizes)).repeat(sizes)[touched]
        aliases = touched + (profiles.alias_starts[self._pool].ravel() - offsets[:-1])[pairs]
        return pairs, aliases, shared[touched], head_shared[touched]

    def _opposed(self) -> np.ndarray:
        """Where the title holds the opposite of a term."""
        arrays = self._profiles.arrays
        opposite = arrays["opposite"][self._terms]
        polar = (opposite >= 0).nonzero()[0]
        keys, found = look_up(
            arrays["keys"], self._families[polar] * self._profiles._term_count + opposite[polar, None]
        )
        opposed = np.zeros(self._families.shape, bool)
        opposed[polar] = found & (arrays["flags"][keys] & IN_TITLE > 0)
        return opposed

    def _sum(self, *by_term: np.ndarray) -> np.ndarray:
        """Sums over each query's terms. A query may have none."""
        sums = np.zeros((len(by_term), *self._pool.shape))
        if len(self._rows):
            sums[:, self._rows[self._first_terms]] = np.add.reduceat(by_term, self._first_terms, axis=1)
        return sums

import numpy as np
import pytest
import torch
from conftest import link_one, make_linker
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from spacy_ncl.arrays import first_occurrence, unpack_lines
from spacy_ncl.candidates.clusters import ClusterIndex
from spacy_ncl.candidates.disck import ConceptFeatures, DiscK, Templates
from spacy_ncl.candidates.protocol import EMPTY
from spacy_ncl.candidates.tfidf import TfIdf
from spacy_ncl.candidates.vectors import VectorSpace, quantise_unit
from spacy_ncl.model.bundle import Bundle, default_rewriter, locate
from spacy_ncl.text.cues import mark_negated
from spacy_ncl.text.query import Batch
from spacy_ncl.training.parts import nearest

TFIDF = {"@misc": "spacy_ncl.TfIdfCandidates.v1"}
DISCK = {"@misc": "spacy_ncl.DiscKCandidates.v1"}
VECTORS = {"@misc": "spacy_ncl.VectorCandidates.v1"}
COMBINED = {"@misc": "spacy_ncl.CombinedCandidates.v1", "generators": {"a": DISCK, "b": TFIDF}}


def batch_of(bundle, texts):
    rewriter = default_rewriter(bundle)
    return Batch([rewriter(rewriter.normalise(text)) for text in texts], bundle.vocabulary)


@pytest.mark.parametrize("candidates", [TFIDF, TFIDF | {"aliases": False}, DISCK, VECTORS, COMBINED])
def test_each_generator_finds_the_code(candidates):
    linker = make_linker(candidates=candidates)
    assert [link.code for link in linker.link(["ckd 5", "calculus of ureter"])] == ["N18.5", "N20.1"]


def test_the_projected_score_equals_the_pairwise_score():
    bundle = Bundle.read(locate("icd10cm"))
    disck = DiscK(bundle, np.ones(len(bundle.families), bool))
    batch = batch_of(bundle, ["renal stone", "MS", "pain in tummy", "chronic kidney disease stage 5"])
    proposals = disck.propose(batch, 30)
    wanted = set(proposals.families.ravel().tolist())
    concepts = {at: each for at, each in enumerate(Templates(bundle).of_concepts()) if at in wanted}

    def parameter(own, other):
        if own[1] == other[1]:
            return disck.match_weights.get((own[0], other[0]), 0.0)
        return disck.pair_weights.get(own[1], {}).get(other[1], 0.0) if own[0] == other[0] == "lemma" else 0.0

    assert disck.pair_weights
    for query, families, scores in zip(batch.queries, *proposals, strict=True):
        features = bundle.stage(ConceptFeatures).of_query(query.tokens)
        pairwise = [
            sum(weight * parameter(own, other) for own, weight in features.items() for other in concepts[family])
            for family in families
        ]
        assert pairwise[0] > 0
        assert scores == pytest.approx(pairwise, abs=0.01)


def test_title_scores_are_scikit_learns_cosines(toy_model):
    bundle = Bundle.read(toy_model)
    normalise, vocabulary = default_rewriter(bundle).normalise, bundle.vocabulary

    def terms(text):
        tokens = [token for token in mark_negated(normalise(text)) if token not in ("right", "left")]
        return [term for term in vocabulary.terms[vocabulary.encode(tokens)].tolist() if term >= 0]

    vectoriser = TfidfVectorizer(analyzer=terms, binary=True)
    titles = vectoriser.fit_transform([bundle.ontology._titles[row] for row in bundle.families.rows])
    cosines = (vectoriser.transform(["chronic anemia"]) @ titles.T).toarray()[0]
    generator = TfIdf(bundle, np.ones(len(bundle.families), bool), aliases=False)
    families, scores = generator.propose(batch_of(bundle, ["chronic anemia"]), 5)
    assert scores[0] == pytest.approx(np.sort(cosines)[::-1][:5], abs=0.003)
    assert scores[0] == pytest.approx(cosines[families[0]], abs=0.003)


@pytest.mark.parametrize("count", [3, 64, 1001])
@pytest.mark.parametrize("integer", {False, nearest._has_fast_int8()})
def test_the_search_for_hard_negatives_is_exact(count, integer, monkeypatch):
    monkeypatch.setattr(nearest, "_has_fast_int8", lambda: integer)
    vectors, queries = (np.random.default_rng(n).integers(-127, 128, (n, 48), np.int8) for n in (count, 130))
    rows, products = nearest.NearestNeighbours(vectors, torch.device("cpu")).search(queries, 3)
    exact = queries.astype(int) @ vectors.astype(int).T
    assert (products == np.sort(exact, 1)[:, :-4:-1]).all()
    assert (products == np.take_along_axis(exact, rows, 1)).all()


@pytest.mark.parametrize("count", [0, 2, 1001, 5000])
def test_the_search_is_exact_for_few_or_unrelated_vectors(count):
    vectors = quantise_unit(np.random.default_rng(0).normal(size=(count, 192)))
    queries = quantise_unit(np.random.default_rng(1).normal(size=(130, 192)))
    queries[7] = 0
    rows, products = ClusterIndex(vectors).search(queries, 3)
    exact = np.delete(queries, 7, 0).astype(int) @ vectors.astype(int).T
    assert (rows[7] == EMPTY).all() and (rows[:, count:] == EMPTY).all()
    assert (np.delete(rows, 7, 0)[:, :count] == (-exact).argsort(1, kind="stable")[:, :3]).all()
    assert (np.delete(products, 7, 0)[:, :count] == np.sort(exact, 1)[:, :-4:-1]).all()


def test_the_clusters_hold_the_nearest_concept_in_any_batch():
    bundle = Bundle.read(locate("icd10cm"))
    space = bundle.stage(VectorSpace)
    queries = space.encode(batch_of(bundle, unpack_lines(bundle["aliases"]["texts"])[::300]))[0]
    index = ClusterIndex(space.concepts)
    rows, products = index.search(queries, 24)
    exact = queries.astype(np.float32) @ space.concepts.astype(np.float32).T
    assert (products == np.take_along_axis(exact, rows, 1)).all()
    assert (products[:, 0] == exact.max(1)).mean() > 0.99
    assert (rows == np.concatenate([index.search(query[None], 24)[0] for query in queries])).all()


@given(st.lists(st.integers(-1, 5), min_size=1, max_size=12))
def test_first_occurrence(row):
    assert first_occurrence(np.array([row]))[0].tolist() == [row.index(value) for value in row]


def test_the_papers_form_ranks_k_title_matches_by_loss():
    linker = make_linker(
        k=7,
        rewriter={"@misc": "spacy_ncl.NearestWordRewriter.v1"},
        candidates=TFIDF | {"aliases": False},
        ranker={"@misc": "spacy_ncl.LikelihoodRanker.v1"},
    )
    link = link_one(linker, "dm 1 with neuropaty")
    losses = [candidate.loss for candidate in link.candidates]
    assert link.rewritten == "diabetes mellitus 1 with neuropathy"
    assert len(losses) == 7 and losses == sorted(losses)
    titles = " ".join(linker.ontology._titles).lower()
    assert "tummy" not in titles
    rewritten = link_one(linker, "tummy").rewritten
    assert rewritten != "tummy" and rewritten[:4] in titles

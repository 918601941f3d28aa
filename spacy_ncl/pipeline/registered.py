"""The functions that a config can name. Arguments are typed Any where spaCy's validation would be less clear."""

from collections.abc import Callable
from functools import partial
from typing import Any

from spacy import registry
from thinc.api import Model

from ..candidates.combined import Combined
from ..candidates.disck import DiscK
from ..candidates.protocol import GeneratorFactory
from ..candidates.tfidf import TfIdf
from ..candidates.vectors import LearnedVectors
from ..comaid.scoring import SHARED_WORDS
from ..comaid.wrapper import wrap
from ..errors import NclError
from ..model.bundle import Bundle, default_rewriter
from ..ranking.likelihood import LikelihoodRanker
from ..ranking.prior import CountPrior, check_counts
from ..ranking.protocol import RankerFactory
from ..text.rewrite import Rewriter
from .checks import check_integer, check_number, check_registered, check_switch
from .scorer import score_links


@registry.architectures("spacy_ncl.ComAid.v1")
def comaid(
    width: Any = None,
    beta: Any = None,
    text_attention: Any = None,
    structure_attention: Any = None,
    vocabulary_size: Any = None,
    subwords: Any = None,
    copy_gate: Any = None,
    factored_softmax: Any = None,
    negatives: Any = 0,
) -> Model:
    """A null is the loaded model's own value, or the paper's for a new model. `negatives` only affects training."""
    sizes = {"width": width, "beta": beta, "vocabulary_size": vocabulary_size}
    switches = {
        "text_attention": text_attention,
        "structure_attention": structure_attention,
        "subwords": subwords,
        "copy_gate": copy_gate,
        "factored_softmax": factored_softmax,
    }
    requested = {name: value for name, value in (sizes | switches).items() if value is not None}
    for name, value in requested.items():
        if name in sizes:
            check_integer(f"model.{name}", value, 1)
        else:
            check_switch(f"model.{name}", value)
    check_integer("model.negatives", negatives, 0, 100)
    if copy_gate and text_attention is False:
        raise NclError("The setting model.copy_gate copies through the text attention; switch on both or neither.")
    return wrap(requested, negatives)


@registry.misc("spacy_ncl.NearestWordRewriter.v1")
def nearest_word_rewriter(aliases: Any = False, min_similarity: Any = -1.0) -> Callable[[Bundle], Rewriter]:
    """The defaults are the paper's: every word that no title uses is replaced, however far the nearest one is."""
    check_switch("rewriter.aliases", aliases)
    check_number("rewriter.min_similarity", min_similarity, -1, 1)
    return partial(default_rewriter, aliases=aliases, min_similarity=min_similarity)


@registry.misc("spacy_ncl.TfIdfCandidates.v1")
def tfidf_candidates(aliases: Any = True) -> GeneratorFactory:
    check_switch("candidates.aliases", aliases)
    return partial(TfIdf, aliases=aliases)


@registry.misc("spacy_ncl.DiscKCandidates.v1")
def disck_candidates() -> GeneratorFactory:
    return DiscK


@registry.misc("spacy_ncl.VectorCandidates.v1")
def vector_candidates() -> GeneratorFactory:
    return LearnedVectors


@registry.misc("spacy_ncl.CombinedCandidates.v1")
def combined_candidates(generators: Any) -> GeneratorFactory:
    if not isinstance(generators, dict) or not generators:
        raise NclError("The setting candidates.generators must give one or more generators, each under a name.")
    for name, generator in generators.items():
        check_registered(f"candidates.generators.{name}", generator or name, "spacy_ncl.TfIdfCandidates.v1")
    # In name order, because saving a config sorts its sections.
    return partial(Combined, generators=[generators[name] for name in sorted(generators)])


@registry.misc("spacy_ncl.LikelihoodRanker.v1")
def likelihood_ranker(shared_words: Any = "keep", retrieval_weight: Any = 0.0) -> RankerFactory:
    if shared_words not in SHARED_WORDS:
        raise NclError(f"The setting ranker.shared_words is {shared_words!r}; choose from {', '.join(SHARED_WORDS)}.")
    check_number("ranker.retrieval_weight", retrieval_weight, 0)
    return partial(LikelihoodRanker, shared_words=shared_words, retrieval_weight=retrieval_weight)


@registry.misc("spacy_ncl.CountPrior.v1")
def count_prior(counts: Any, weight: Any = 1.0, smoothing: Any = 1.0) -> CountPrior:
    """The counts are part of the config, so that they travel with a saved pipeline."""
    check_counts(counts)
    check_number("prior.weight", weight, 0)
    check_number("prior.smoothing", smoothing, 1e-9)
    return CountPrior(dict(counts), weight, smoothing)


@registry.scorers("spacy_ncl.LinkScorer.v1")
def link_scorer() -> Callable[..., dict[str, Any]]:
    return score_links

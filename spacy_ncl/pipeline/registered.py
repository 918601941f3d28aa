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
    easy_share: Any = 1.0,
) -> Model:
    """COM-AID's network. None is the loaded model's own value, or the paper's for a new model.

    width (int | None): The paper's d. It must equal the width of pre-training.
    beta (int | None): How many ancestors the decoder attends to.
    text_attention (bool | None): Whether it attends to the title's words.
    structure_attention (bool | None): Whether it attends to the ancestors.
    vocabulary_size (int | None): How many words have an embedding of their own. Rarer ones share one.
    subwords (bool | None): Whether to add hashed prefixes and suffixes to the embeddings.
    copy_gate (bool | None): Whether the decoder may copy a word of the title. It needs `text_attention`.
    factored_softmax (bool | None): Whether to predict a class of words first, and then the word.
    negatives (int): How many near misses each example is trained against. It is not stored in the model.
    easy_share (float): With `negatives`, the share to keep of the training mentions that retrieval finds easy.
    RETURNS (Model): For the setting `model`.
    """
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
    check_number("model.easy_share", easy_share, 0.01, 1)
    if copy_gate and text_attention is False:
        raise NclError("The setting model.copy_gate copies through the text attention; switch on both or neither.")
    return wrap(requested, negatives, easy_share)


@registry.misc("spacy_ncl.NearestWordRewriter.v1")
def nearest_word_rewriter(aliases: Any = False, min_similarity: Any = -1.0) -> Callable[[Bundle], Rewriter]:
    """Replaces unknown words with their nearest known ones. The defaults are the paper's.

    aliases (bool): Whether to keep words that any alias uses, and not only those of titles.
    min_similarity (float): Replace a word only if its neighbour's cosine is at least this.
    RETURNS (Callable): For the setting `rewriter`.
    """
    check_switch("rewriter.aliases", aliases)
    check_number("rewriter.min_similarity", min_similarity, -1, 1)
    return partial(default_rewriter, aliases=aliases, min_similarity=min_similarity)


@registry.misc("spacy_ncl.TfIdfCandidates.v1")
def tfidf_candidates(aliases: Any = True) -> GeneratorFactory:
    """Proposes codes by word TF-IDF.

    aliases (bool): Whether to search the aliases as well as the titles.
    RETURNS (Callable): For the setting `candidates`.
    """
    check_switch("candidates.aliases", aliases)
    return partial(TfIdf, aliases=aliases)


@registry.misc("spacy_ncl.DiscKCandidates.v1")
def disck_candidates() -> GeneratorFactory:
    """Proposes codes by DiscK, whose index is built on first use. For the setting `candidates`."""
    return DiscK


@registry.misc("spacy_ncl.VectorCandidates.v1")
def vector_candidates() -> GeneratorFactory:
    """Proposes codes by the model's learned vectors. For the setting `candidates`."""
    return LearnedVectors


@registry.misc("spacy_ncl.CombinedCandidates.v1")
def combined_candidates(generators: Any) -> GeneratorFactory:
    """Proposes codes from several generators.

    generators (dict[str, Callable]): Registered generators, taken from in turn, in the order of their names.
    RETURNS (Callable): For the setting `candidates`.
    """
    if not isinstance(generators, dict) or not generators:
        raise NclError("The setting candidates.generators must give one or more generators, each under a name.")
    for name, generator in generators.items():
        check_registered(f"candidates.generators.{name}", generator or name, "spacy_ncl.TfIdfCandidates.v1")
    # In name order, because saving a config sorts its sections.
    return partial(Combined, generators=[generators[name] for name in sorted(generators)])


@registry.misc("spacy_ncl.LikelihoodRanker.v1")
def likelihood_ranker(shared_words: Any = "keep", retrieval_weight: Any = 0.0) -> RankerFactory:
    """Ranks by COM-AID's loss, as the paper does. Its confidence is not calibrated.

    shared_words (str): What to do with words that the mention and the title share: "keep", "skip_loss",
        "remove_from_query" or "remove_from_both".
    retrieval_weight (float): The weight of the generator's score beside the loss.
    RETURNS (Callable): For the setting `ranker`.
    """
    if shared_words not in SHARED_WORDS:
        raise NclError(f"The setting ranker.shared_words is {shared_words!r}; choose from {', '.join(SHARED_WORDS)}.")
    check_number("ranker.retrieval_weight", retrieval_weight, 0)
    return partial(LikelihoodRanker, shared_words=shared_words, retrieval_weight=retrieval_weight)


@registry.misc("spacy_ncl.CountPrior.v1")
def count_prior(counts: Any, weight: Any = 1.0, smoothing: Any = 1.0) -> CountPrior:
    """Shifts probability to the codes that you use most.

    counts (dict[str, float]): How often each code is used. They are in the config, and so in a saved pipeline.
    weight (float): The weight of the log counts beside the ranker's scores.
    smoothing (float): What is added to every count.
    RETURNS (CountPrior): For the setting `prior`.
    """
    check_counts(counts)
    check_number("prior.weight", weight, 0)
    check_number("prior.smoothing", smoothing, 1e-9)
    return CountPrior(dict(counts), weight, smoothing)


@registry.scorers("spacy_ncl.LinkScorer.v1")
def link_scorer() -> Callable[..., dict[str, Any]]:
    """Scores links against gold spans, and end to end. For the setting `scorer`."""
    return score_links

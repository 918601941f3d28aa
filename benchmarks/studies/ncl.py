"""The experiments of the COM-AID paper on its own method."""

from dataclasses import replace
from functools import partial

import numpy as np

from spacy_ncl.arrays import Arrays
from spacy_ncl.candidates.tfidf import TfIdf
from spacy_ncl.comaid.scoring import SHARED_WORDS, SharedWords
from spacy_ncl.linking.linker import Linker, Settings
from spacy_ncl.model.bundle import Bundle, default_rewriter
from spacy_ncl.ranking.likelihood import LikelihoodRanker

from .stand_ins import NO_REWRITING, KeepOrder, rewriter_without
from .variants import Variant, Words, kept_concepts, trained
from .workspace import Icd9, Jobs

REFERENCE = "NCL"
# On dev, keeping shared words beats every reading of their removal.
READING: SharedWords = "keep"
KS = (10, 20, 30, 40, 50)
BETAS = (1, 2, 3, 4)
WIDTHS = (50, 100, 150, 200)
SHARES = (0.25, 0.5, 0.75, 1.0)
# The points of each curve, by name.
BY_K = {f"k = {k}": k for k in KS}
BY_WIDTH = {f"d = {width}": Variant(Words(width=width)) for width in WIDTHS}
BY_BETA = {f"β = {beta}": Variant(beta=beta) for beta in BETAS}
BY_TEXT = {f"{share:.0%} of unlabelled text": Variant(Words(unlabelled_share=share)) for share in SHARES}
BY_CONCEPTS = {f"{share:.0%} of concepts": Variant(Words(concept_share=share)) for share in SHARES}
VARIANTS = {
    REFERENCE: Variant(),
    "Plain CBOW": Variant(Words(concept_ids=False)),
    "No structure attention": Variant(structure_attention=False),
    "No text attention": Variant(text_attention=False),
    "Neither attention": Variant(text_attention=False, structure_attention=False),
    "No pre-training": Variant(pretrained=False),
    "Another seed": Variant(seed_offset=1),
    "Subwords, copy gate and near misses": Variant(additions=True),
    **BY_WIDTH,
    **BY_BETA,
    **BY_TEXT,
    **BY_CONCEPTS,
}
PAPER = Settings(
    cache_size=0,
    rewriter=partial(default_rewriter, aliases=False, min_similarity=-1.0),
    candidates=partial(TfIdf, aliases=False),
    ranker=partial(LikelihoodRanker, shared_words=READING),
)
OVER_ALIASES = replace(PAPER, rewriter=partial(default_rewriter, min_similarity=-1.0), candidates=TfIdf)
# Other ways to link with the reference network.
LINKINGS = {
    "No rewriting": replace(PAPER, rewriter=NO_REWRITING),
    "Spelling correction only": replace(PAPER, rewriter=rewriter_without(neighbours=True)),
    "Phase I alone": replace(PAPER, ranker=KeepOrder),
    "NCL over aliases": OVER_ALIASES,
    "Phase I alone over aliases": replace(OVER_ALIASES, ranker=KeepOrder),
    **{name: replace(PAPER, k=k) for name, k in BY_K.items()},
    **{f"`{each}`": replace(PAPER, ranker=partial(LikelihoodRanker, shared_words=each)) for each in SHARED_WORDS},
}


def reference_model(workspace: Icd9) -> Bundle:
    return trained(workspace, REFERENCE, VARIANTS[REFERENCE])[0]


def _names_of(variant: Variant) -> list[str]:
    """A point that lies on several curves is trained once, under its first name."""
    return [name for name, each in VARIANTS.items() if each == variant]


def _train_and_link(name: str, workspace: Icd9) -> Arrays:
    variant, rows = VARIANTS[name], workspace.rows
    bundle, cost = trained(workspace, name, variant)
    kept = kept_concepts(workspace, variant.words.concept_share)
    settings = replace(PAPER, candidates=lambda bundle, allowed: TfIdf(bundle, allowed & kept, aliases=False))
    ranks = rows.ranks(Linker(bundle, settings).link(rows.texts))
    if not kept.all():
        # As in the paper, a share of the concepts is asked only about its own.
        ranks[[not kept[each].any() for each in rows.accepted_families(bundle.families)]] = np.nan
    names = _names_of(variant)
    return dict.fromkeys(names, ranks) | {f"cost of {other}": cost for other in names}


def _link(workspace: Icd9) -> Arrays:
    bundle, rows = reference_model(workspace), workspace.rows
    return {name: rows.ranks(Linker(bundle, settings).link(rows.texts)) for name, settings in LINKINGS.items()}


def jobs() -> Jobs:
    firsts = [name for name, variant in VARIANTS.items() if name == _names_of(variant)[0]]
    return {name: partial(_train_and_link, name) for name in firsts} | {"linkings": _link}

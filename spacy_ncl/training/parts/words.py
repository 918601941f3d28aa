"""The `pretrain` step."""

import random
from pathlib import Path

from ...arrays import Arrays, prefixed, section
from ...comaid.pretraining import nearest_concept_words, pretrain, weave
from ...model.bundle import Bundle
from ...text.cues import mark_negated
from . import corpus


def pretrain_words(prepared: Path, *, width: int, epochs: int, seed: int) -> dict[str, Arrays]:
    """The embeddings that COM-AID starts from, and the table that queries are rewritten by."""
    bundle = Bundle.read(prepared / corpus.MODEL)
    unlabelled = corpus.read_unlabelled(prepared)
    return pretrain_on(bundle, corpus.read_examples(prepared), unlabelled, width=width, epochs=epochs, seed=seed)


def pretrain_on(
    bundle: Bundle,
    examples: list[corpus.Example],
    unlabelled: list[list[str]],
    *,
    width: int,
    epochs: int,
    seed: int,
    concept_ids: bool = True,
) -> dict[str, Arrays]:
    sentences = list(map(mark_negated, unlabelled))
    for example in examples:
        tokens = mark_negated(example.words)
        sentences.append(weave(tokens, f"#{example.family}") if concept_ids else tokens)
    random.Random(seed).shuffle(sentences)
    print(f"Pre-training words on {len(sentences):,} snippets", flush=True)
    embeddings = pretrain(sentences, bundle.vocabulary, width=width, epochs=epochs, seed=seed)
    neighbours: Arrays = {}
    for index, mask in section("in", bundle["vocabulary"]).items():
        neighbours |= prefixed(index, nearest_concept_words(embeddings, bundle.vocabulary, mask.astype(bool)))
    return {"embeddings": {"words": embeddings}, "neighbours": neighbours}

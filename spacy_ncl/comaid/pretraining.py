"""Word pre-training (section 4.2 of the COM-AID paper), and the nearest concept words that follow from it."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import Arrays
from ..text.spelling import may_replace
from ..text.vocabulary import UNKNOWN, Vocabulary

_CHUNK = 1024
_TRIES = 4


def weave(words: Sequence[str], concept: str) -> list[str]:
    """Puts the concept's id before each word, which steers apart words that only ever share their neighbours."""
    return [token for word in words for token in (concept, word)]


def pretrain(
    sentences: Iterable[list[str]], vocabulary: Vocabulary, *, width: int, epochs: int, seed: int
) -> np.ndarray:
    """A CBOW embedding for each word of the vocabulary; zero for a word that no sentence has."""
    from gensim.models import Word2Vec

    # More than one worker would make the result depend on thread timing.
    model = Word2Vec(
        sentences, vector_size=width, sg=0, window=10, negative=10, alpha=0.05, min_count=1, epochs=epochs,
        seed=seed, workers=1,
    )  # fmt: skip
    absent = np.zeros(width, np.float32)
    return np.stack([model.wv[word] if word in model.wv.key_to_index else absent for word in vocabulary.words])


def nearest_concept_words(embeddings: np.ndarray, vocabulary: Vocabulary, is_concept_word: np.ndarray) -> Arrays:
    """Equation 13 for every word outside the concepts' vocabulary, passing over its opposites."""
    units = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-9)
    inside = np.flatnonzero(is_concept_word & (vocabulary.terms[:-1] >= 0))
    outside = np.flatnonzero(~is_concept_word & units.any(1))
    nearest, similarity = np.full(len(units), UNKNOWN, np.int32), np.zeros(len(units), np.float16)
    for start in range(0, len(outside), _CHUNK):
        chunk = outside[start : start + _CHUNK]
        for word, cosines in zip(chunk, units[chunk] @ units[inside].T, strict=True):
            for _ in range(_TRIES):
                best = cosines.argmax()
                if may_replace(vocabulary.words[word], vocabulary.words[inside[best]]):
                    nearest[word], similarity[word] = inside[best], cosines[best]
                    break
                cosines[best] = -1
    return {"nearest": nearest, "similarity": similarity}

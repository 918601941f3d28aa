"""Learns a user's own shorthand from their unlabelled text."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...arrays import pack_json
from ...comaid.pretraining import pretrain
from ...model.bundle import Bundle
from ...text.normalise import BREAK
from ...text.opposites import may_replace
from ...text.vocabulary import Vocabulary
from ..parts.indexing import build_vocabulary

_FEWEST_USES = 5
_WIDTH = 64
_EPOCHS = 10
_NEAREST = 5
# Among few words, some are near each other by chance.
_FEWEST_WORDS = 200


def find_shorthand(bundle: Bundle, sentences: Sequence[str], seed: int) -> dict[str, str]:
    """Unknown words, each with the word of an alias that it is short for.

    The text must use the two alike. That alone would also pair opposites and names, so the letters must agree too.
    """
    known = bundle.vocabulary
    texts = [[word for word in known.normalise(sentence) if word != BREAK] for sentence in sentences]
    uses = Counter(word for words in texts for word in words)
    common = Vocabulary(build_vocabulary(Counter({w: n for w, n in uses.items() if n >= _FEWEST_USES}), {}))
    unknown = [word for word in common.words if word not in known.ids and word.isalpha()]
    if not unknown or len(common) < _FEWEST_WORDS:
        return {}
    vectors = pretrain(texts, common, width=_WIDTH, epochs=_EPOCHS, seed=seed)
    # Little text leaves all vectors pointing much the same way.
    vectors -= vectors.mean(0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    is_in_alias = np.append(bundle["vocabulary"]["in.aliases"], 0)[known.encode(common.words)]
    shorthand = {}
    for word in unknown:
        nearest = (-vectors @ vectors[common.ids[word]]).argsort(kind="stable")[1 : 1 + _NEAREST]
        longer = [common.words[each] for each in nearest if is_in_alias[each]]
        if long := next((each for each in longer if _is_short_for(word, each)), None):
            shorthand[word] = long
    return shorthand


def add_shorthand(bundle: Bundle, shorthand: dict[str, str]) -> Bundle:
    """No alias holds these words, so the indexes stay as they are."""
    abbreviations = pack_json(bundle.vocabulary.abbreviations | shorthand)
    return bundle.replace({"vocabulary": bundle["vocabulary"] | {"abbreviations": abbreviations}})


def _is_short_for(short: str, long: str) -> bool:
    """It has the first letter, and then some of the others in order."""
    return bool(re.match(".*".join(short), long)) and may_replace(short, long)

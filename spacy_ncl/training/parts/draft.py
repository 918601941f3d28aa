"""The draft: a model that has not seen some aliases, so that the ranker can learn from wordings that are new to it.

No alias is lost by it. The vectors go on from the draft and catch up on those aliases; the indexes are made whole.
"""

from collections.abc import Iterable, Sequence

from ...arrays import pack_lines
from ...model.bundle import Bundle
from ...text.cues import mark_negated
from .corpus import TrainingExample


def without_words_of(held: Iterable[Sequence[str]], kept: Iterable[Sequence[str]], bundle: Bundle) -> Bundle:
    """Makes unknown the words that only held-out rows have, as new words will be. Every word keeps its number."""
    unseen = _tokens(held) - _tokens(kept)
    # No word of a text starts with a space.
    words = (f" {word}" if word in unseen else word for word in bundle.vocabulary.words)
    return bundle.replace({"vocabulary": bundle["vocabulary"] | {"words": pack_lines(words)}})


def catching_up(
    examples: Sequence[TrainingExample], seen: Sequence[TrainingExample], share_of_steps: float
) -> list[TrainingExample]:
    """Weighted so that the held-out examples are shown as often, in all, as the others."""
    known = {(tuple(each.words), each.family, each.source) for each in seen}
    boost = 1 + 1 / share_of_steps
    return [
        each if (tuple(each.words), each.family, each.source) in known else each._replace(weight=each.weight * boost)
        for each in examples
    ]


def _tokens(texts: Iterable[Sequence[str]]) -> set[str]:
    return {token for words in texts for token in mark_negated(words)}

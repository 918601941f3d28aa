"""Splits tokens that hold more than a mention, such as "DM2,HTN" and "1.Asthma"."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from spacy.tokens import Doc

# Each split takes time in proportion to the Doc's length.
_MOST_SPLITS = 500


def split_tokens(doc: Doc, offsets: Sequence[int]) -> None:
    """Leaves a Doc alone if it has a parse or span groups, which a split would put out of step."""
    if not offsets or doc.has_annotation("DEP") or any(doc.spans.values()):
        return
    starts = [token.idx for token in doc]
    cuts = defaultdict(set)
    for offset in offsets:
        token = doc[bisect_right(starts, offset) - 1]
        if token.idx < offset < token.idx + len(token) and not token.ent_type:
            cuts[token.i].add(offset - token.idx)
    if not cuts:
        return
    with doc.retokenize() as retokenizer:
        for at in sorted(cuts)[:_MOST_SPLITS]:
            token = doc[at]
            parts = [token.text[start:end] for start, end in pairwise([0, *sorted(cuts[at]), len(token)])]
            retokenizer.split(token, parts, heads=[(token, part) for part in range(len(parts))])

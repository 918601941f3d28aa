"""Choosing among codes that differ in a detail, without stating more than the text did."""

import re
from collections.abc import Iterable, Sequence, Set
from functools import lru_cache

from ..text.cues import NEGATED, mark_negated
from ..text.normalise import Normaliser

# Words that a title may hold without the text having said them. The second row is the coding guidelines' defaults.
_FREE = frozenset(
    ["of", "the", "and", "or", "in", "for", "to", "without", "not", "no", "uncomplicated", "encounter", "type", "stage"]
    + ["initial", "closed", "displaced", "routine", "accidental", "unintentional"]
)
# Finding these in the text is no sign that a title is the right one.
_WEAK = frozenset(
    ["of", "the", "and", "or", "in", "for", "to", "with", "encounter", "type", "stage", "fracture", "eye"]
)
_COSTLY = {"other": 1.5, "sequela": 2.5, "with": 0.25}
_normalise = Normaliser({})


@lru_cache(maxsize=4096)
def _title_tokens(title: str) -> frozenset[str]:
    title = re.sub(r"\[.*?\]|not applicable or", "", title)
    # One token, so that "1 fetus or more" does not state "fetus 1".
    return frozenset(mark_negated(_normalise(re.sub(r"(fetus) (\d)$|(other) (fetus)$", r"\1\2\3\4", title))))


def _fit(title: Iterable[str], stated: Set[str]) -> float:
    fit = 0.0
    for token in title:
        if token == "unspecified":
            fit += 0.5
        elif token in stated:
            fit += 0.1 if token in _WEAK else 4.0
        elif token.startswith(NEGATED):
            fit -= 4.0 if token[1:] in stated else 0.0
        elif token not in _FREE:
            fit -= _COSTLY.get(token, 1.0)
    return fit


def best_title(titles: Sequence[str], stated: Set[str]) -> int:
    """The position of the title that says most of what was stated and least else. The first wins a tie."""
    tokens = [_title_tokens(title) for title in titles]
    shared = frozenset.intersection(*tokens)
    return max(range(len(titles)), key=lambda position: round(_fit(tokens[position] - shared, stated), 3))


def tells_apart(titles: Sequence[str], stated: Set[str]) -> bool:
    """Whether anything stated speaks for some of the titles and not for all."""
    tokens = [_title_tokens(title) for title in titles]
    telling = frozenset.union(*tokens) - frozenset.intersection(*tokens) - _WEAK - {"unspecified", "without", "other"}
    return not telling.isdisjoint(stated)


def fully_stated(titles: Sequence[str], stated: Set[str]) -> int:
    """The position of the title that adds most to the first one, with all that it adds stated; otherwise 0."""
    tokens = [_title_tokens(re.sub(r"\(.*?\)|without .*", "", title)) for title in titles]
    added = [each - tokens[0] - _FREE - {"unspecified", "other", "with", "combined", "on"} for each in tokens]
    return max(range(len(titles)), key=lambda position: len(added[position]) * (added[position] <= stated))


def distinguishing_tokens(titles: Iterable[str]) -> frozenset[str]:
    """The only tokens that can change what `best_title` picks among these titles."""
    tokens = frozenset().union(*map(_title_tokens, titles))
    return tokens | {token.lstrip(NEGATED) for token in tokens}

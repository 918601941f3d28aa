"""Mentions that borrow words from their neighbour: the "hip" of "hip and knee pain", the "C" of "hepatitis B and C"."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .word_lists import ARTICLES, SHARING, SIDES, SITES, is_listed
from .words import Word

_JOINTS = frozenset(["and", "or"])
_MOST_CONJUNCTS = 5


class Conjunct(NamedTuple):
    """The words from `first` up to `last`, and the whole wording that they stand for."""

    first: int
    last: int
    wording: str


def has_joint(words: Sequence[Word], first: int, last: int) -> bool:
    """Without one beside it, a mention has no conjuncts, and neither has a mention of one word."""
    is_before = words[first - 1].lower in _JOINTS or "/" in words[first].gap
    return last - first > 1 and (is_before or last < len(words) and words[last].lower in _JOINTS)


def before_head(words: Sequence[Word], free: Sequence[bool], first: int, last: int) -> Iterator[Conjunct]:
    """The conjuncts before a mention, nearest first: each takes the words that follow the mention's own site."""
    head = next((at for at in range(first, last - 1) if not _is_part(words[at])), last - 1)
    is_side_only = all(word.lower in SIDES for word in words[first:head])
    if head == first or words[head].lower in ("of", "in"):
        return
    shared, end = " ".join(word.text for word in words[head:last]), first
    for count in range(_MOST_CONJUNCTS):
        is_joint = end > 0 and words[end - 1].lower in _JOINTS and words[end].joined
        if not is_joint and words[end].gap.strip() != "/" and not (count and words[end].gap.strip() == ","):
            return
        end -= is_joint
        start = end
        while start > max(end - 4, 0) and free[start - 1] and _is_part(words[start - 1]):
            start -= 1
            if not words[start].joined:
                break
        own = words[start:end]
        # "Pain in the back and knee swelling" and "came back and chest pain" share nothing.
        if not own or own[-1].lower in SIDES and not is_side_only or _is_adverb(words, start):
            return
        yield Conjunct(start, end, " ".join([*(word.text for word in own), shared]))
        end = start


def after_head(words: Sequence[Word], free: Sequence[bool], first: int, last: int) -> Iterator[Conjunct]:
    """The conjunct after a mention that ends in its site or its letter: "pain in the left hip and knee"."""
    if last + 1 >= len(words) or last - first < 2 or words[last].lower not in _JOINTS or not words[last + 1].joined:
        return
    start = end = last + 1 + (words[last + 1].lower in ARTICLES and len(words[last - 1].text) > 1)
    if (
        words[last - 2].lower in ("hepatitis", "hep", "influenza")
        and start < len(words)
        and len(words[start].text) == 1
    ):
        yield Conjunct(start, start + 1, f"{words[last - 2].text} {words[start].text}")
        return
    while end < len(words) and free[end] and words[end].joined and _is_place(words[end]):
        end += 1
    joint = next((at for at in range(first + 1, last) if words[at].lower in ("of", "in", "to", "on")), None)
    goes_on = end < len(words) and words[end].joined and not words[end].is_plain and words[end].lower not in _CLOSING
    if joint is None or end == start or goes_on or words[end - 1].lower in SIDES or not _is_place(words[last - 1]):
        return
    own = words[start:end]
    side = [word for word in words[joint:last] if word.lower in SIDES and SIDES.isdisjoint(each.lower for each in own)]
    yield Conjunct(start, end, " ".join(word.text for word in (*words[first : joint + 1], *side, *own)))


_CLOSING = _JOINTS | {"for", "since", "with", "after", "x"}


def _is_place(word: Word) -> bool:
    return word.lower in SIDES or is_listed(word.lower, SITES)


def _is_part(word: Word) -> bool:
    return _is_place(word) or word.lower in SHARING


def _is_adverb(words: Sequence[Word], start: int) -> bool:
    before = [word.lower for word in words[max(start - 2, 0) : start]]
    return bool(before) and (
        before[-1] in ARTICLES - {"a"}
        and before[0] in ("in", "on", "to", "over", "at")
        or before[-1] in ("came", "come", "went", "is", "on", "to", "in")
    )

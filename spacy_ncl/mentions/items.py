"""The items of a problem list, and of a list of allergies."""

from collections.abc import Iterator, Sequence

from .words import Word

_LONGEST = 9
# These start what is said about an item, and are no part of its name.
_COMMENT = frozenset(
    "is was are were has had have will would should likely possibly probably due secondary from which who but on for "
    "since after improving improved stable resolved controlled well continue currently x vs versus or and".split()
)
_OPENERS = frozenset(
    "and or a an the also significant notable remarkable positive for includes include including history hx h/o of "
    "possible probable likely suspected presumed r/o rule out known newly diagnosed new to he she patient has had is "
    "allergic allergy".split()
)
_NO_ITEM = frozenset(
    "no none nil not denies negative nkda nka noncontributory non-contributory unremarkable otherwise as see please i "
    "we it this there they his her reviewed unchanged unknown continue start stop advised".split()
)


def list_items(words: Sequence[Word]) -> Iterator[tuple[int, int]]:
    """The short phrases of a sentence, each without its number, its opening words or the comment that follows."""
    starts = [at for at, word in enumerate(words) if not word.joined or word.lower == "and"]
    for first, end in zip(starts, [*starts[1:], len(words)], strict=False):
        while first < end and (words[first].lower in _OPENERS or words[first].lower.isdigit()):
            first += 1
        if first == end or words[first].lower in _NO_ITEM | _COMMENT:
            continue
        last = next((at for at in range(first, end) if _starts_comment(words, at)), end)
        if last - first <= _LONGEST and _NO_ITEM.isdisjoint(word.lower for word in words[first:last]):
            yield first, last


def _starts_comment(words: Sequence[Word], at: int) -> bool:
    return words[at].lower in _COMMENT and (words[at - 1].lower, words[at].lower) != ("acute", "on")

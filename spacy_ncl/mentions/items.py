"""The items of a problem list, and of a list of allergies."""

import re
from collections.abc import Iterator, Sequence

from .word_lists import word_set
from .words import Word, is_date

_LONGEST = 9
_LONGEST_DESCRIPTION, _MOST_DESCRIPTIONS = 18, 2
_DESCRIBING = word_set("or controlled")
# These start what is said about an item, and are no part of its name.
_COMMENT = word_set("""
    is was were has had will likely possibly probably due secondary from which who but on for since after improving
    improved stable resolved controlled well continue currently x vs versus or and
""")
_OPENERS = word_set("""
    and or a an the also significant notable remarkable positive for includes include including history hx h/o of
    possible probable likely suspected presumed r/o rule out known newly diagnosed new to he she patient has had is
    allergic allergy surgeries symptoms
""")
_NEVER_LAST = _OPENERS | {"with"}
_NO_ITEM = word_set("""
    no none nil not denies negative nkda nka noncontributory non-contributory unremarkable otherwise see please his her
    reviewed unchanged unknown continue start stop advised need needs check year years old
""")
# Gravida and para, which look like codes.
_TIMES_OF_LIFE = word_set("age childhood infancy college high")
_PREGNANCIES = re.compile(r"(?:[gp]\d+)+")


def list_items(words: Sequence[Word]) -> Iterator[tuple[int, int]]:
    """The short phrases of a sentence, each without its number, its opening words or the comment that follows."""
    starts = [at for at, word in enumerate(words) if not word.joined or word.lower == "and"]
    for first, end in zip(starts, [*starts[1:], len(words)], strict=False):
        while first < end and (words[first].lower in _OPENERS or words[first].lower.isdigit()):
            first += 1
        if first == end or words[first].lower in _NO_ITEM or words[first].lower in _COMMENT:
            continue
        last = next((at for at in range(first, end) if _starts_comment(words, at)), end)
        if last - first <= _LONGEST and not any(map(_is_prose, words[first:last])):
            yield first, last


def _is_prose(word: Word) -> bool:
    return word.is_plain or word.lower in _NO_ITEM or bool(_PREGNANCIES.fullmatch(word.lower))


def _starts_comment(words: Sequence[Word], at: int) -> bool:
    if words[at].lower in ("in", "at") and at + 1 < len(words):
        return words[at + 1].lower in _TIMES_OF_LIFE or is_date(words, at + 1)
    return words[at].lower in _COMMENT and (words[at - 1].lower, words[at].lower) != ("acute", "on")


def description_ends(words: Sequence[Word], first: int, last: int, limit: int) -> list[int]:
    """Where the name of a listed diagnosis might end, beyond `last`: at each comma, up to any comment."""
    ends = []
    for at in range(last, min(first + _LONGEST_DESCRIPTION, limit) + 1):
        word = words[at] if at < limit else None
        is_comment = word is None or _is_prose(word) or _starts_comment(words, at) and word.lower not in _DESCRIBING
        if at > last and (is_comment or word and not word.joined) and words[at - 1].lower not in _NEVER_LAST:
            ends.append(at)
        if is_comment or word and not word.joined and word.gap.strip() not in (",", "(") or word and word.gap == " - ":
            break
    return ends[-_MOST_DESCRIPTIONS:]

"""A sentence as words with offsets. A tokenizer's own would do, but "DM2,HTN" and "fever+cough" are one token each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..context.reading import Place
from .word_lists import AMBIGUOUS_CAPITALS, CHAIN_LETTERS, CHAINS, PLAIN_WORDS

_PREFIX = r"(?:non|anti|co|hyper|hypo|intra|multi|peri|post|pre|re|sub|un)-\s*(?=[^\W\d_]{2})|non\s+(?=[^\W\d_]{4})"
_SLASHED = r"(?:[hswcrbdfy]/[oplutw]|a[/-]fib|c/b|2/2|w/out|h/a)(?![\w/])|w/"
# Most words are of this kind, and trying it first spares them the other patterns.
_SIMPLE = r"(?-i:[A-Za-z]+)(?=[ ,.])(?<!non)"
_WORD = re.compile(rf"(?<![^\W_])({_SIMPLE}|{_SLASHED}|\d+\.\d+|(?:{_PREFIX})?[^\W_]+(?:['’]s\b)?)", re.I)
_LETTER = "|".join(CHAIN_LETTERS)
_CHAIN = re.compile(
    rf"(?<![\w/])(?:{'|'.join(CHAINS)}|(?:{_LETTER})(?:(?:/|\s*[&+]\s*)(?:{_LETTER})){{1,8}})(?!\w)", re.I
)
_JOINS = frozenset(["", " ", "-", "- ", "' ", "’ "])
_COMMON_GAPS = frozenset(["", ", ", "-", "/"])
_CHAIN_MARK = re.compile("[/&+]")
_SPACE = re.compile(r"\s+")
_GOES_ON = re.compile(r"\.?\s+(?!AND\b|WITH\b)\w")
_CAPITALS = re.compile(r"[A-Z][A-Z\d]+(?:['’]?s|['’]S)?")
# As in "C. diff" and "H. pylori".
_GENERA = frozenset("CEHS")
_SHOUTED_LETTERS = 12


@dataclass(slots=True)
class Word:
    start: int
    end: int
    text: str
    lower: str
    # What lies between the last word and this one, and whether that keeps them in one phrase.
    gap: str
    joined: bool
    is_capitals: bool
    # True in a sentence of capitals, where they do not mark an abbreviation.
    is_shouted: bool
    # True for a word such as "was" or "all", which no mention holds. The "I" of "type I" is no such word.
    is_plain: bool


def split_words(text: str, place: Place) -> list[Word]:
    sentence = text[place[0] : place[1]]
    parts = _WORD.split(sentence)
    is_shouted = sentence.isupper() and _is_among_capitals(text, place, len(parts) // 2)
    words: list[Word] = []
    end, before = place[0], ""
    for gap, written in zip(parts[:-1:2], parts[1::2], strict=True):
        start = end + len(gap)
        end = start + len(written)
        word, lower, is_capitals, is_plain = _read(written)
        if gap == " ":
            is_joined = before != ""
        else:
            gap = gap if gap in _COMMON_GAPS else _SPACE.sub(" ", gap)
            is_joined = before != "" and (gap in _JOINS or gap in (".", ". ") and before.upper() in _GENERA)
        if is_plain and word in AMBIGUOUS_CAPITALS:
            # Among capitals, "AS" and "ALL" are taken for diseases only at the end of a phrase.
            is_capitals = not (is_shouted and _GOES_ON.match(text, end, place[1] + 4 * (word in ("MS", "MR"))))
            is_plain = not is_capitals
        words.append(Word(start, end, word, lower, gap, is_joined, is_capitals, is_shouted, is_plain))
        before = word
    return words


@lru_cache(maxsize=30_000)
def _read(written: str) -> tuple[str, str, bool, bool]:
    """A Word's `text`, `lower`, `is_capitals` and `is_plain`."""
    word = written if written.isalnum() else _SPACE.sub(" ", written).replace("- ", "-")
    lower = word.lower()
    return word, lower, word != lower and bool(_CAPITALS.fullmatch(word)), lower in PLAIN_WORDS and word != "I"


def _is_among_capitals(text: str, place: Place, word_count: int) -> bool:
    around = text[max(0, place[0] - 40) : place[1] + 40]
    return word_count > 3 or around.isupper() and len(around) > _SHOUTED_LETTERS


def chain_links(text: str, place: Place) -> Iterator[tuple[int, int, str]]:
    """The offsets and meaning of each letter of a chain such as "n/v/d"."""
    if not _CHAIN_MARK.search(text, *place):
        return
    for chain in _CHAIN.finditer(text, *place):
        parts = list(re.finditer(r"\w+", chain[0].lower()))
        letters = [part[0] for part in parts]
        meanings = CHAINS.get(chain[0].lower())
        if meanings is None:
            # "D/C" is a discharge, "D&C" an operation, and "C/D/I" a clean wound.
            if not ({"n", "v"} <= set(letters) or {"d", "v"} <= set(letters) or letters[:2] == ["f", "c"]):
                continue
            meanings = tuple(
                "chills" if (last, letter) == ("f", "c") else CHAIN_LETTERS[letter]
                for last, letter in zip(["", *letters], letters, strict=False)
            )
        for part, meaning in zip(parts, meanings, strict=True):
            yield chain.start() + part.start(), chain.start() + part.end(), meaning


def is_date(words: Sequence[Word], at: int) -> bool:
    """True for the number of "in 2019" or "at 52", which says when and is no part of a name."""
    word, following = words[at].lower, words[at + 1].lower if at + 1 < len(words) else ""
    is_age = at > 0 and words[at - 1].lower in ("at", "age") and not following.startswith(("w", "and", "mo", "day"))
    return word.isdigit() and (is_age or len(word) == 4 and word[:2] in ("19", "20"))

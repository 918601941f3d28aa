"""A sentence as words with offsets. A tokenizer's own would do, but "DM2,HTN" and "fever+cough" are one token each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .sentences import Sentence
from .word_lists import AMBIGUOUS_CAPITALS, CHAIN_LETTERS, CHAINS, PLAIN_WORDS

_PREFIX = r"(?:non|anti|co|hyper|hypo|intra|multi|peri|post|pre|re|sub|un)-(?=[^\W\d_]{2})|non (?=[^\W\d_]{4})"
_SLASHED = r"(?:[hswcrbdfy]/[oplutw]|a/fib|2/2|w/out|h/a)(?![\w/])|w/"
_WORD = re.compile(rf"(?<![^\W_])(?:{_SLASHED}|\d+\.\d+|(?:{_PREFIX})?[^\W_]+(?:['’]s\b)?)", re.I)
_LETTER = "|".join(CHAIN_LETTERS)
_CHAIN = re.compile(
    rf"(?<![\w/])(?:{'|'.join(CHAINS)}|(?:{_LETTER})(?:(?:/| ?[&+] ?)(?:{_LETTER})){{1,8}})(?!\w)", re.I
)
_JOINS = re.compile(r"\s{0,12}|-|['’] ")
_CAPITALS = re.compile(r"[A-Z][A-Z\d]+(?:['’]?s)?")
_SHOUTED_WORDS = 5


class Word(NamedTuple):
    start: int
    end: int
    text: str
    lower: str
    # What lies between the last word and this one, and whether that keeps them in one phrase.
    gap: str
    joined: bool
    # True for capitals that stand out from their sentence.
    is_capitals: bool

    @property
    def is_plain(self) -> bool:
        """True for a word such as "was" or "all", which no mention holds. The "I" of "type I" is no such word."""
        return (
            self.lower in PLAIN_WORDS
            and self.text != "I"
            and not (self.is_capitals and self.text in AMBIGUOUS_CAPITALS)
        )


def split_words(text: str, sentence: Sentence) -> list[Word]:
    matches = list(_WORD.finditer(text, sentence.start, sentence.end))
    is_shouted = len(matches) >= _SHOUTED_WORDS and text[sentence.start : sentence.end].isupper()
    words: list[Word] = []
    position = sentence.start
    for match in matches:
        gap, word = text[position : match.start()], match[0]
        is_joined = bool(words) and "\t" not in gap and bool(_JOINS.fullmatch(gap))
        # In a sentence of capitals, "AS" and "ALL" are taken for diseases only as items of a list.
        is_capitals = bool(_CAPITALS.fullmatch(word)) and not (
            is_shouted and word in AMBIGUOUS_CAPITALS and (is_joined or text[match.end() : match.end() + 1] == " ")
        )
        words.append(Word(*match.span(), word, word.lower(), gap, is_joined, is_capitals))
        position = match.end()
    return words


def chain_links(text: str, sentence: Sentence) -> Iterator[tuple[int, int, str]]:
    """The offsets and meaning of each letter of a chain such as "n/v/d"."""
    for chain in _CHAIN.finditer(text, sentence.start, sentence.end):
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

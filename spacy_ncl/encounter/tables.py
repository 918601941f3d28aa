"""The data files of the coding rules, and the way that they name codes."""

import csv
import re
from functools import cache
from pathlib import Path

from ..ontology.codes import CodeRange, bare, dotted

_FOLDER = Path(__file__).parent / "data"
Row = dict[str, str]


@cache
def table(name: str) -> list[Row]:
    lines = (_FOLDER / f"{name}.tsv").read_text("utf8").splitlines()
    return list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t", restval=""))


@cache
def words(name: str) -> frozenset[str]:
    return frozenset(word for row in table("words") if row["list"] == name for word in row["words"].split())


class Codes(dict[str, bool]):
    """ICD-10-CM codes as the tables write them, such as "E08-E13 N30._1 K25-K28/9 !E11.9". Ask with `[code]`.

    A code stands for all below it, and _ for any character. After a slash comes what must follow the category.
    """

    def __init__(self, text: str) -> None:
        self._excluded = [_term(each[1:]) for each in text.split() if each.startswith("!")]
        self._by_letter: dict[str, list[tuple[CodeRange, str]]] = {}
        for term in (_term(each) for each in text.split() if not each.startswith("!")):
            for at in range(ord(term[0].first[0]), ord(term[0].last[0]) + 1):
                self._by_letter.setdefault(chr(at), []).append(term)
        self.letters = self._by_letter.keys()

    def __missing__(self, code: str) -> bool:
        terms = self._by_letter.get(code[:1])
        return self.setdefault(code, terms is not None and _holds(terms, code) and not _holds(self._excluded, code))


def _term(text: str) -> tuple[CodeRange, str]:
    """A range, and a pattern that its codes must fit."""
    codes, slash, ending = text.partition("/")
    if slash:
        return CodeRange.parse(codes), "..." + ending.replace("_", ".")
    stem, wildcard, _ = codes.partition("_")
    return CodeRange.parse(stem), bare(codes).replace("_", ".") if wildcard else ""


def _holds(terms: list[tuple[CodeRange, str]], code: str) -> bool:
    spelling = code.replace(".", "")
    for (first, last), shape in terms:
        if first <= spelling and spelling[: len(last)] <= last and (not shape or re.match(shape, spelling)):
            return True
    return False


@cache
def codes(text: str) -> Codes:
    return Codes(text)


@cache
def group(name: str) -> Codes:
    return next(Codes(row["codes"]) for row in table("groups") if row["group"] == name)


@cache
def rows_for(name: str, column: str, code: str) -> list[Row]:
    """The rows of a table whose `column` holds a code."""
    return [row for row, held in _rows_by_letter(name, column, code[:1]) if held[code]]


@cache
def _rows_by_letter(name: str, column: str, letter: str) -> list[tuple[Row, Codes]]:
    return [(row, codes(row[column])) for row in table(name) if letter in codes(row[column]).letters]


def fill(template: str, first: str, second: str) -> str:
    """The code of a template in which _ copies a character of `first`, and ? one of `second`."""
    sources = {"_": bare(first), "?": bare(second)}
    return dotted(
        "".join(sources[each][at : at + 1] if each in sources else each for at, each in enumerate(bare(template)))
    )

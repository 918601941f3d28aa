"""What a code's title states, and the code of a category that states most of what a text does."""

import re
from collections.abc import Iterable, Set
from functools import cache, lru_cache
from itertools import filterfalse
from typing import NamedTuple

from ..model.bundle import Bundle
from ..ontology.families import MISSING
from ..text.cues import Side
from .phrases import WORD
from .tables import table, words

# Words are compared by their first letters. implied.tsv joins those that differ sooner, as "sacrum" and "sacral" do.
_STEM = 6
_STATES_NOTHING = re.compile(
    r"\(.*?\)|\[.*?\]|\b(?:without|not) (?:(?! with | of ).)*?(?=,| with | of |$)|unspecified \w+$"
)
_EITHER = re.compile(r"(?!acute)\b(\w+) (?:and|or) (\w+)")
_VAGUE = re.compile(r"nspecified|without|uncomplicated|not specified")


class _Family(NamedTuple):
    row: int
    details: frozenset[str]


def stem_of(word: str) -> str:
    return word.removesuffix("s")[:_STEM]


def stems(stated: Iterable[str]) -> frozenset[str]:
    return frozenset(map(stem_of, filterfalse(words("no_detail").__contains__, stated)))


@cache
def listed_stems(name: str) -> frozenset[str]:
    return stems(words(name))


@lru_cache(maxsize=20_000)
def details_of(title: str) -> frozenset[str]:
    return stems(WORD.findall(_STATES_NOTHING.sub("", title.lower())))


def is_vague(title: str) -> bool:
    return bool(_VAGUE.search(title))


def _is_bilateral(title: str) -> bool:
    return "bilateral" in title.lower()


@lru_cache(maxsize=4096)
def _alternatives(title: str) -> dict[str, str]:
    """The details that "and" or "or" make alternatives (I.A.14)."""
    pairs = [(first[:_STEM], second[:_STEM]) for first, second in _EITHER.findall(title)]
    return dict(pairs) | {second: first for first, second in pairs}


@cache
def _implied() -> dict[str, list[str]]:
    implied: dict[str, list[str]] = {}
    for row in table("implied"):
        for word in row["words"].split():
            implied.setdefault(word, []).extend(row["implies"].split())
    return implied


class Titles:
    def __init__(self, bundle: Bundle) -> None:
        self._ontology, self._families, self._normalise = bundle.ontology, bundle.families, bundle.vocabulary.normalise
        self.meanings = lru_cache(maxsize=20_000)(self._meanings)
        self.title = lru_cache(maxsize=20_000)(lambda code: self._ontology._spell(*self._ontology._require(code))[1])
        self._category = cache(self._read_category)

    def fullest(self, code: str, stated: Set[str], nearby: Set[str]) -> tuple[str, frozenset[str]] | None:
        """The code of the category whose title adds most to `code` and nothing unsupported, with what it adds.

        `stated` are the stems of the diagnosis itself, and `nearby` those of other sentences about it. A complication
        must be stated with the diagnosis. None where no code adds anything, or two add different things.
        """
        row = self._row(code)
        own, supported = details_of(self._ontology._titles[row]), stated | nearby
        kept, new, defaults = own & supported, frozenset(supported - own), listed_stems("default")
        fitting = []
        for other, details in self._category(code[:3]) if new else ():
            if new.isdisjoint(details) or not kept <= details:
                continue
            gained, title = details & new, self._ontology._titles[other].lower()
            is_same_side = _is_bilateral(title) == _is_bilateral(self._ontology._titles[row])
            complication = details_of(title.partition(" with ")[2])
            if complication - own <= stated and (is_same_side or self._families.sided[self._families.of_row[other]]):
                assumed = details - own - gained - defaults
                if all(_alternatives(title).get(stem) in supported for stem in assumed):
                    fitting.append(((len(gained), -len(details - defaults)), gained, other))
        best = [each for each in fitting if each[0] == max(rank for rank, _, _ in fitting)]
        if len({gained for _, gained, _ in best}) != 1:
            return None
        _, gained, other = max(best, key=lambda each: "nspecified" in self._ontology._titles[each[2]])
        form = self._form(other, self.side_of(code))
        return self._spell(other if form == MISSING else form, code), gained

    def side_of(self, code: str) -> Side:
        row = self._row(code)
        forms = self._families.forms[self._families.of_row[row]].tolist()
        return Side(forms.index(row)) if row in forms else Side.UNSTATED

    def lacks_side(self, code: str) -> bool:
        row = self._row(code)
        return row in self._families.stand_ins and bool(self._families.sided[self._families.of_row[row]])

    def with_side(self, code: str, side: Side) -> list[str]:
        """Both sides' codes where there is no bilateral one (I.B.13)."""
        row = self._row(code)
        if side is Side.BILATERAL and self._form(row, side) == MISSING:
            # Some bilateral codes stand apart from their sides, as M17.0 does.
            own = details_of(self._ontology._titles[self._form(row, Side.RIGHT)]) - stems(["unilateral"])
            for other in self._category(code[:3]):
                if other.details == own and _is_bilateral(self._ontology._titles[other.row]):
                    return [self._spell(other.row, code)]
        sides = (Side.RIGHT, Side.LEFT) if self._form(row, side) == MISSING else (side,)
        return [self._spell(form, code) for each in sides if (form := self._form(row, each)) != MISSING]

    def _meanings(self, word: str) -> frozenset[str]:
        """The stems that a word of a note supports: its own, spelled out, and those that it implies."""
        spelled, implied = {word, *self._normalise(word)}, _implied()
        return stems(spelled.union(*[implied[each] for each in spelled if each in implied]))

    def _row(self, code: str) -> int:
        return self._ontology._require(code)[0]

    def _form(self, row: int, side: Side) -> int:
        return int(self._families.forms[self._families.of_row[row], side])

    def _spell(self, row: int, like: str) -> str:
        """With the seventh character of another code, where the row has it."""
        codes = self._ontology._own_codes(row)
        return next((each for each in codes if each[-1] == like[-1]), codes[0])

    def _read_category(self, category: str) -> list[_Family]:
        families = dict.fromkeys(self._families.of_row[self._ontology._leaf_rows(self._row(category))].tolist())
        rows = self._families.rows[list(families)].tolist()
        return [_Family(row, details_of(self._ontology._titles[row])) for row in rows]

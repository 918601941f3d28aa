"""Names and labelled rows to training examples, and the share of them that is held out for the ranker."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from math import log2
from typing import NamedTuple

from ...io.labelled import Labelled
from ...link import NIL
from ...ontology.families import Families
from ...text.normalise import BREAK
from ..parts.corpus import NOT_A_DIAGNOSIS, Example
from ..parts.labelling import SOURCES
from ..sources.alias import Alias

_LONGEST = 40
_HELD_SHARE = 0.25
_MOST_HELD = 2000
# Labelled rows are what real input looks like. With this many held out, synonyms need not stand in for them.
_ENOUGH_HELD = 300
_COMMONEST = 4


class Wording(NamedTuple):
    """Normalised words, and one family that a source gives them."""

    words: tuple[str, ...]
    family: int
    source: str

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(word for word in self.words if word != BREAK)


def wordings_of(
    names: Sequence[Alias], labelled: Sequence[Labelled], normalise: Callable[[str], list[str]], families: Families
) -> list[Wording]:
    aliases = [*names, *(Alias(row.text, code, "labelled") for row in labelled for code in row.codes)]
    wordings = []
    for text, code, source in aliases:
        family = NOT_A_DIAGNOSIS if code == NIL else families.find(code)
        assert family is not None
        wordings.append(Wording(tuple(normalise(text)[:_LONGEST]), family, source))
    return [wording for wording in wordings if wording.key]


def examples_of(wordings: Sequence[Wording]) -> list[Example]:
    """Where sources disagree on a wording, the user's commonest label wins, then a title, then a synonym."""
    rivals: dict[tuple[str, ...], list[Wording]] = defaultdict(list)
    for wording in wordings:
        rivals[wording.key].append(wording)
    examples: list[Example] = []
    for group in rivals.values():
        source = min((each.source for each in group), key=lambda each: (each != "labelled", SOURCES[each][0]))
        votes = Counter(each.family for each in group if each.source == source)
        most = max(votes.values())
        weight = SOURCES[source][1] * (1 + log2(most) / 2 * (source == "labelled"))
        winners = (family for family, count in votes.items() if count == most)
        examples += (Example(list(group[0].words), family, source, True, weight) for family in winners)
    return sorted(examples, key=lambda example: example.family)


def frequencies_of(wordings: Sequence[Wording]) -> dict[int, int]:
    """How common each family is among the labelled rows, on the ranker's scale."""
    counts = Counter(each.family for each in wordings if each.source == "labelled")
    return {family: min(round(log2(1 + count) / 1.5), _COMMONEST) for family, count in counts.items()}


def hold_out(wordings: Sequence[Wording], rng: random.Random) -> tuple[list[Wording], list[Wording]]:
    """Those kept, and those held out. Titles are always kept, and the rows of one wording stay together."""

    def sample(are_labelled: bool) -> set[tuple[bool, tuple[str, ...]]]:
        eligible = (each for each in wordings if each.source != "title" and (each.source == "labelled") == are_labelled)
        keys = list(dict.fromkeys((are_labelled, each.key) for each in eligible))
        return set(rng.sample(keys, min(int(len(keys) * _HELD_SHARE), _MOST_HELD)))

    chosen = sample(are_labelled=True)
    if len(chosen) < _ENOUGH_HELD:
        chosen |= sample(are_labelled=False)
    kept: list[Wording] = []
    held: list[Wording] = []
    for each in wordings:
        (held if each.source != "title" and (each.source == "labelled", each.key) in chosen else kept).append(each)
    return kept, held

"""Names and labelled rows to training examples, with negative ones and a share held out for the ranker."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from math import log2
from typing import NamedTuple

from ...io.labelled import Labelled
from ...link import NIL
from ...ontology.families import Families
from ...text.normalise import BREAK
from ...text.spelling import opposites, polarity
from ..parts.corpus import NOT_A_DIAGNOSIS, TrainingExample
from ..parts.labelling import SOURCES
from ..sources.alias import Alias

_LONGEST = 40
_HELD_SHARE = 0.25
_MOST_HELD = 2000
# Labelled rows are what real input looks like. With this many held out, synonyms need not stand in for them.
_ENOUGH_HELD = 300
_COMMONEST = 4
# A larger vocabulary holds such pairs itself, and learns from them.
_FEW_WORDS = 2000


class NormalisedAlias(NamedTuple):
    """Normalised words, and one family that a source gives them."""

    words: tuple[str, ...]
    family: int
    source: str

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(word for word in self.words if word != BREAK)


def wordings_of(
    names: Sequence[Alias], labelled: Sequence[Labelled], normalise: Callable[[str], list[str]], families: Families
) -> list[NormalisedAlias]:
    aliases = [*names, *(Alias(row.text, code, "labelled") for row in labelled for code in row.codes)]
    wordings = []
    for text, code, source in aliases:
        family = NOT_A_DIAGNOSIS if code == NIL else families.find(code)
        assert family is not None
        wordings.append(NormalisedAlias(tuple(normalise(text)[:_LONGEST]), family, source))
    return [wording for wording in wordings if wording.key]


def examples_of(wordings: Sequence[NormalisedAlias]) -> list[TrainingExample]:
    """Where sources disagree on a wording, the user's commonest label wins, then a title, then a synonym."""
    rivals: dict[tuple[str, ...], list[NormalisedAlias]] = defaultdict(list)
    for wording in wordings:
        rivals[wording.key].append(wording)
    examples: list[TrainingExample] = []
    for group in rivals.values():
        source = min((each.source for each in group), key=lambda each: (each != "labelled", SOURCES[each][0]))
        votes = Counter(each.family for each in group if each.source == source)
        most = max(votes.values())
        weight = SOURCES[source][1] * (1 + log2(most) / 2 * (source == "labelled"))
        winners = (family for family, count in votes.items() if count == most)
        examples += (TrainingExample(list(group[0].words), family, source, True, weight) for family in winners)
    return sorted(examples, key=lambda example: example.family)


def frequencies_of(wordings: Sequence[NormalisedAlias]) -> dict[int, int]:
    """How common each family is among the labelled rows, on the ranker's scale."""
    counts = Counter(each.family for each in wordings if each.source == "labelled")
    return {family: min(round(log2(1 + count) / 1.5), _COMMONEST) for family, count in counts.items()}


def hold_out(
    wordings: Sequence[NormalisedAlias], rng: random.Random
) -> tuple[list[NormalisedAlias], list[NormalisedAlias]]:
    """Those kept, and those held out. Titles are always kept, and the rows of one wording stay together."""

    def sample(are_labelled: bool) -> set[tuple[bool, tuple[str, ...]]]:
        eligible = (each for each in wordings if each.source != "title" and (each.source == "labelled") == are_labelled)
        keys = list(dict.fromkeys((are_labelled, each.key) for each in eligible))
        return set(rng.sample(keys, min(int(len(keys) * _HELD_SHARE), _MOST_HELD)))

    chosen = sample(are_labelled=True)
    if len(chosen) < _ENOUGH_HELD:
        chosen |= sample(are_labelled=False)
    kept: list[NormalisedAlias] = []
    held: list[NormalisedAlias] = []
    for each in wordings:
        (held if each.source != "title" and (each.source == "labelled", each.key) in chosen else kept).append(each)
    return kept, held


def contraries_of(wordings: Sequence[NormalisedAlias], *, is_english: bool) -> list[NormalisedAlias]:
    """Opposites of the names, with no code. Without them, "hypotension" would pass for a slip of "hypertension"."""
    known = {word.lower() for wording in wordings for word in wording.words}
    if len(known) >= _FEW_WORDS:
        return []
    recase = str if is_english else str.upper
    return [
        NormalisedAlias((*words[:at], recase(contrary), *words[at + 1 :]), NOT_A_DIAGNOSIS, "other_name")
        for words in dict.fromkeys(each.words for each in wordings if each.family != NOT_A_DIAGNOSIS)
        for at, word in enumerate(words)
        for contrary in _contraries(word.lower(), is_english)
        if contrary not in known
    ]


def _contraries(word: str, is_english: bool) -> list[str]:
    """Greek and Latin prefixes are opposites in many languages, but "high" and "low" only in English."""
    swapped = (each for each in opposites(word) if not each.endswith(word) and not word.endswith(each))
    return [each for each in swapped if polarity(word) or is_english and each.isalpha()]

"""Aliases to training examples: normalised, given a family, and with conflicts between sources settled."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from ...model.bundle import Bundle
from ...ontology.families import MISSING, Families
from ...ontology.tree import Ontology
from ...text.cues import SIDE_WORDS, Side, drop_filler, mark_negated
from ...text.normalise import BREAK, Normaliser
from .corpus import NOT_A_DIAGNOSIS, TrainingExample
from .sides import SIDE_NEUTRAL_WORDS

# Source priority, where two give one wording to different codes (lower wins), and the source's weight in training.
SOURCES = {
    "title": (0, 1.0),
    "lexicon": (1, 3.0),
    "labelled": (1, 3.0),
    "inclusion": (2, 1.5),
    "synonym": (2, 1.0),
    "category_title": (3, 1.5),
    "index": (3, 0.8),
    "short_title": (3, 0.3),
    "cross_reference": (4, 1.0),
    "neoplasm_table": (4, 0.5),
    "drug_table": (4, 0.3),
    "external_cause": (4, 0.3),
    "index_see": (5, 0.5),
    "icd9_labelled": (5, 1.0),
    "icd9_title": (5, 0.7),
    "icd10_labelled": (4, 1.5),
    "icd10_term": (5, 0.8),
    "icd10_title": (5, 0.4),
    "icd10_index": (6, 0.4),
    "ontology": (6, 0.8),
    "umls": (6, 0.8),
    "ontology_child": (7, 0.4),
    "not_a_diagnosis": (8, 4.0),
    "other_name": (8, 0.4),
}
_ORDER_FREE = frozenset([BREAK, "of", "the", "nos", "unspecified", "in"])
_LONGEST = 40
_SITE_WORDS = {
    **dict.fromkeys(["leg", "foot", "ankle", "thigh", "calf", "shin", "knee"], "lower"),
    **dict.fromkeys(["arm", "hand", "forearm", "wrist", "elbow"], "upper"),
    **{"small": "little", "pinky": "little", "long": "middle", "axillary": "axilla", "armpit": "axilla"},
    **{"hallux": "great", "big": "great", "tibial": "tibia", "fibular": "fibula", "femoral": "femur"},
}
_normalise = Normaliser({})


def label_aliases(
    aliases: Iterable[Mapping[str, Any]], normalise: Normaliser, bundle: Bundle, frequencies: Mapping[int, int]
) -> list[TrainingExample]:
    families, find_site = bundle.families, SiteFinder(bundle.ontology, bundle.families)
    by_wording: dict[frozenset[str], list[TrainingExample]] = defaultdict(list)
    votes: dict[frozenset[str], set[tuple[str, int]]] = defaultdict(set)
    for alias in aliases:
        written = normalise(alias["text"])[:_LONGEST]
        words = drop_filler(written)
        # A query would lose the filler, and "new onset angina" must not become a second code for "angina".
        if set(written) - set(words) - {BREAK} and alias["source"] not in ("title", "labelled"):
            continue
        tokens = frozenset(mark_negated(words))
        family = NOT_A_DIAGNOSIS if alias["code"] is None else families.find(alias["code"], tokens)
        if family is None or not tokens:
            continue
        source = alias["source"]
        if source != "title":
            family = find_site(family, tokens)
        if source == "title" and not families.is_complete(alias["code"]):
            source = "category_title"
        weight = SOURCES[source][1] * (1 + frequencies.get(family, 0) ** 2 / 12)
        key = wording_key(words)
        by_wording[key].append(TrainingExample(words, family, source, alias["bundled"], weight))
        votes[key].update((each, family) for each in alias.get("sources", [source]))
    winners = [_attested(each, votes[key]) for key, rivals in by_wording.items() for each in _winners(rivals)]
    return _merge_sides(winners, families)


def wording_key(words: list[str]) -> frozenset[str]:
    """Equal for wordings that differ only in order, plurals and words that say nothing."""
    return (
        frozenset([token.removesuffix("s") if len(token) > 4 else token for token in mark_negated(words)]) - _ORDER_FREE
    )


def _winners(rivals: list[TrainingExample]) -> list[TrainingExample]:
    priority = min(SOURCES[example.source][0] for example in rivals)
    winners = {example.family for example in rivals if SOURCES[example.source][0] == priority}
    return [example for example in rivals if example.family in winners]


def _attested(example: TrainingExample, votes: Set[tuple[str, int]]) -> TrainingExample:
    agreeing = {source for source, family in votes if family == example.family}
    return example._replace(support=len(agreeing), disputed=any(source not in agreeing for source, _ in votes))


def _merge_sides(examples: list[TrainingExample], families: Families) -> list[TrainingExample]:
    """Keep one of each wording, and let a family's right and left wordings share one weight."""
    kept: dict[tuple[int, str], TrainingExample] = {}
    for example in sorted(examples, key=lambda example: (not example.bundled, SOURCES[example.source][0])):
        sided = example.family != NOT_A_DIAGNOSIS and families.sided[example.family]
        words = ("right" if sided and word in SIDE_WORDS else word for word in example.words if word != BREAK)
        key = example.family, " ".join(words)
        first = kept.setdefault(key, example)
        kept[key] = first._replace(weight=max(first.weight, example.weight))
    return sorted(kept.values(), key=lambda example: example.family)


class SiteFinder:
    """Moves an alias from a catch-all code to the sided family whose site it names.

    "Index finger laceration" is coded as "other finger" only for want of a side. In the family of the index finger it
    still gets that code, and "left index finger laceration" gets the exact one.
    """

    def __init__(self, ontology: Ontology, families: Families) -> None:
        self._rivals: dict[int, list[tuple[int, set[str]]]] = defaultdict(list)
        for family in np.flatnonzero(families.sided).tolist():
            stand_in = families.forms[family, Side.UNSTATED]
            if stand_in != MISSING and families.of_row[stand_in] != family:
                own, vague = (set(_normalise(ontology._titles[row])) for row in (families.rows[family], stand_in))
                self._rivals[int(families.of_row[stand_in])].append((family, own - vague - SIDE_NEUTRAL_WORDS))

    def __call__(self, family: int, stated: Set[str]) -> int:
        rivals = self._rivals.get(family)
        if not rivals:
            return family
        stated = stated | {_SITE_WORDS[word] for word in stated if word in _SITE_WORDS}
        shared = set.intersection(*(words for _, words in rivals)) if len(rivals) > 1 else set()
        named = [rival for rival, words in rivals if words - shared and words - shared <= stated]
        return named[0] if len(named) == 1 else family

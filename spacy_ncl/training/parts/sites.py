"""Finds the sided family whose site an alias names."""

from collections import defaultdict
from collections.abc import Set

import numpy as np

from ...ontology.families import MISSING, Families
from ...ontology.tree import Ontology
from ...text.cues import Side
from ...text.normalise import Normaliser
from .sides import SAYS_NOTHING

_SITE_WORDS = {
    **dict.fromkeys(["leg", "foot", "ankle", "thigh", "calf", "shin", "knee"], "lower"),
    **dict.fromkeys(["arm", "hand", "forearm", "wrist", "elbow"], "upper"),
    **{"small": "little", "pinky": "little", "long": "middle", "axillary": "axilla", "armpit": "axilla"},
    **{"hallux": "great", "big": "great", "tibial": "tibia", "fibular": "fibula", "femoral": "femur"},
}
_normalise = Normaliser({})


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
                self._rivals[int(families.of_row[stand_in])].append((family, own - vague - SAYS_NOTHING))

    def __call__(self, family: int, stated: Set[str]) -> int:
        rivals = self._rivals.get(family)
        if not rivals:
            return family
        stated = stated | {_SITE_WORDS[word] for word in stated if word in _SITE_WORDS}
        shared = set.intersection(*(words for _, words in rivals)) if len(rivals) > 1 else set()
        named = [rival for rival, words in rivals if words - shared and words - shared <= stated]
        return named[0] if len(named) == 1 else family

"""From a family to the billable code that the text supports: its side, its extension, or its history code."""

from collections.abc import Set
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..mention import ENCOUNTERS
from ..text.cues import Side
from ..text.query import Batch, Query
from .families import MISSING, Families, best_title, distinguishing_tokens
from .patients import Patients
from .rules import Rules
from .tree import Ontology

# An answer is one integer: the ontology row times SLOTS, plus the position of its extension counted from 1.
SLOTS = 64

_TITLE_WORDS = {
    **dict.fromkeys(["sequelae", "residual", "residuals"], "sequela"),
    **dict.fromkeys(["healing", "aftercare", "followup", "follow"], "subsequent"),
    **dict.fromkeys(["tophi", "tophaceous"], "tophus"),
    **{"!tophi": "!tophus", "od": "right", "os": "left", "both": "bilateral", "compound": "open"},
}
_TITLE_PHRASES = {
    **dict.fromkeys([("late", "effect"), ("late", "effects")], "sequela"),
    ("other", "fetus"): "otherfetus",
    **{("fetus", number): f"fetus{number}" for number in "12345"},
}
_SEX_WORDS = frozenset(["female", "male", "woman", "women", "man", "men"])
_ENCOUNTER_WORDS = frozenset(ENCOUNTERS.values())


class Details(NamedTuple):
    defaulted: tuple[str, ...]
    additional: tuple[str, ...]
    # The code has a side although the text has none, because the code set offers nothing vaguer.
    overstates: bool


class Coder:
    def __init__(self, ontology: Ontology, families: Families, rules: Rules) -> None:
        self._ontology, self._families, self._rules = ontology, families, rules
        self.patients = Patients(ontology)
        self._rows = np.where(families.forms == MISSING, families.forms[:, [Side.RIGHT]], families.forms)
        self._extension_set = ontology._arrays["extension_set"]
        self._titles = [[extension.title for extension in each] for each in ontology._extension_sets]
        self._distinguishing = [distinguishing_tokens(titles) for titles in self._titles]
        # Forms clip long words, as in "intermed dry stage".
        words = sorted(frozenset().union(*self._distinguishing))
        self._title_words = {word[:length]: word for word in words for length in range(6, len(word))}
        self._title_words |= {word: word for word in words} | _TITLE_WORDS
        self._choose = lru_cache(maxsize=4096)(self._choose_extension)

    def answers(self, batch: Batch, pool: np.ndarray) -> np.ndarray:
        """An answer for each family of the pool, or MISSING where it does not fit the patient."""
        rows = self._rows[pool, batch.sides[:, None]].astype(np.int64)
        for position, query in enumerate(batch.queries):
            if query.history:
                rows[position] = [self._after_history(row, query) for row in rows[position].tolist()]
            if query.patient and (query.patient.sex or query.patient.age is not None):
                adapted = (self.patients.adapt(row, query.patient) for row in rows[position].tolist())
                rows[position] = [MISSING if row is None else row for row in adapted]
        answers = np.maximum(rows * SLOTS, MISSING)
        sets = self._extension_set[rows] * (rows != MISSING)
        positions, columns = sets.nonzero()
        if len(positions):
            needed, inverse = np.unique(positions * len(self._titles) + sets[positions, columns], return_inverse=True)
            stated = {position: self._stated(batch.queries[position]) for position in set(positions.tolist())}
            pairs = (divmod(each, len(self._titles)) for each in needed.tolist())
            slots = [self._choose(each, self._distinguishing[each] & stated[position]) for position, each in pairs]
            answers[positions, columns] += np.array(slots)[inverse]
        return answers

    def spell(self, answer: int) -> tuple[str, str]:
        """The code and its description."""
        row, slot = divmod(answer, SLOTS)
        if not slot:
            return self._ontology._codes[row], self._ontology._titles[row]
        return self._ontology._spell(row, self._ontology._extensions(row)[slot - 1])

    def ancestors(self, answer: int) -> tuple[str, ...]:
        row, slot = divmod(answer, SLOTS)
        return self._ontology._lineage(row if slot else self._ontology._parents[row])

    def details(self, answer: int, query: Query) -> Details:
        row, slot = divmod(answer, SLOTS)
        forms = self._families.forms[self._families.of_row[row]].tolist()
        stated = self._stated(query)
        defaulted, additional = [], self._rules.companions(self._ontology._codes[row], query.tokens)
        sided = forms[Side.RIGHT] != forms[Side.LEFT]
        if query.side is Side.UNSTATED and (sided or row in self._families.stand_ins):
            defaulted.append("side")
        if query.side is Side.BILATERAL and sided and forms[Side.BILATERAL] == MISSING:
            # Without a bilateral code, the guidelines ask for the code of each side.
            additional = (self.spell(forms[Side.LEFT] * SLOTS + slot)[0], *additional)
        if slot:
            title = self._ontology._extensions(row)[slot - 1].title
            if "encounter" in title:
                defaulted += [] if stated & {"initial", "subsequent"} else ["encounter"]
            elif "eye" in title:
                defaulted += [] if query.side else ["side"]
            elif self._is_default(row, slot) and "!tophus" not in stated:
                defaulted.append("seventh_character")
        if self.patients.depends_on_sex(row) and not (query.patient and query.patient.sex or stated & _SEX_WORDS):
            defaulted.append("sex")
        return Details(tuple(defaulted), additional, sided and not query.side and forms[Side.UNSTATED] == MISSING)

    def _is_default(self, row: int, slot: int) -> bool:
        return slot == self._choose(self._ontology._extension_set[row], frozenset())

    def _choose_extension(self, extension_set: int, stated: Set[str]) -> int:
        return 1 + best_title(self._titles[extension_set], stated)

    def _after_history(self, row: int, query: Query) -> int:
        return self._ontology._require(self._rules.after_history(self._ontology._codes[row], query.history))[0]

    def _stated(self, query: Query) -> frozenset[str]:
        """The query's tokens, as the titles of extensions would say them."""
        stated = [self._title_words.get(token, token) for token in query.tokens]
        if "late" in stated or "fetus" in stated:
            stated += [_TITLE_PHRASES.get(pair, "") for pair in pairwise(stated)]
        if "reduction" in stated:  # An open reduction is an operation, and not an open fracture.
            stated = [word for word, after in pairwise([*stated, ""]) if (word, after) != ("open", "reduction")]
        if query.patient and query.patient.encounter:
            return frozenset(stated) - _ENCOUNTER_WORDS | {query.patient.encounter}
        return frozenset(stated)

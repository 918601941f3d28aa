"""Which concepts and words a retraining moved most, and from where to where."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...candidates.vectors import VectorSpace
from ...model.bundle import Bundle
from ...text.spelling import Speller
from ..parts.corpus import NOT_A_DIAGNOSIS, TrainingExample
from ..parts.tuning import unit_vectors

_SHOWN = 10


class Move(NamedTuple):
    """`before` and `after` are unit vectors."""

    label: str
    before: np.ndarray
    after: np.ndarray

    @property
    def degrees(self) -> float:
        return float(np.degrees(np.arccos(np.clip(self.before @ self.after, -1, 1))))


def concept_moves(base: Bundle, new: Bundle, lessons: Sequence[TrainingExample]) -> list[Move]:
    families = sorted({lesson.family for lesson in lessons} - {NOT_A_DIAGNOSIS})
    before, after = (unit_vectors(each.stage(VectorSpace).concepts[families]) for each in (base, new))
    return _furthest(list(map(Move, (_code(base, family) for family in families), before, after)))


def word_moves(base: Bundle, new: Bundle, lessons: Sequence[TrainingExample]) -> list[Move]:
    """Short words and stop words are left out, as they move far and mean little."""
    vocabulary = new.vocabulary
    words = sorted({word for lesson in lessons for word in lesson.words if word.isalpha() and len(word) > 3})
    words = [word for word in words if vocabulary.terms[vocabulary.encode([word])[0]] >= 0]
    return _furthest([Move(word, _word_vector(base, word), _word_vector(new, word)) for word in words])


def nearest_concept(bundle: Bundle, vector: np.ndarray) -> Move:
    """The concept that a vector is nearest to, standing still."""
    concepts = bundle.stage(VectorSpace).concepts[:-1]
    family = int((concepts @ vector).argmax())
    place = unit_vectors(concepts[family])
    return Move(_code(bundle, family), place, place)


def _word_vector(bundle: Bundle, word: str) -> np.ndarray:
    """As a linker reads the word: an unknown one is corrected, or else is the vector of its letters."""
    space, ids = bundle.stage(VectorSpace), bundle.vocabulary.ids
    read = [word] if word in ids else bundle.stage(_speller).correct(word)
    vectors = [space.rows("words", np.array([ids[each]]))[0] if each in ids else space.spell(each) for each in read]
    return unit_vectors(np.sum(vectors, 0))


def _speller(bundle: Bundle) -> Speller:
    return Speller(bundle.vocabulary)


def _code(bundle: Bundle, family: int) -> str:
    return bundle.ontology._codes[bundle.families.rows[family]]


def _furthest(moves: list[Move]) -> list[Move]:
    return sorted(moves, key=lambda move: -move.degrees)[:_SHOWN]

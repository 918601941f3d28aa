"""Which concepts and words a retraining moved most, and from where to where."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..bundle import Bundle
from ..candidates.vectors import VectorSpace
from ..training.corpus import NOT_A_DIAGNOSIS, Example

_SHOWN = 10


class Move(NamedTuple):
    """`before` and `after` are unit vectors."""

    label: str
    before: np.ndarray
    after: np.ndarray

    @property
    def degrees(self) -> float:
        return float(np.degrees(np.arccos(np.clip(self.before @ self.after, -1, 1))))


def concept_moves(base: Bundle, new: Bundle, lessons: Sequence[Example]) -> list[Move]:
    families = sorted({lesson.family for lesson in lessons} - {NOT_A_DIAGNOSIS})
    before, after = (_units(each.stage(VectorSpace).concepts[families]) for each in (base, new))
    return _furthest(list(map(Move, (_code(base, family) for family in families), before, after)))


def word_moves(base: Bundle, new: Bundle, lessons: Sequence[Example]) -> list[Move]:
    """Of the words that say something. One that the base lacked starts from the vector of its letters."""
    vocabulary = new.vocabulary
    words = sorted({word for lesson in lessons for word in lesson.words if word.isalpha() and len(word) > 3})
    words = [word for word in words if vocabulary.terms[vocabulary.encode([word])[0]] >= 0]
    return _furthest([Move(word, _word_vector(base, word), _word_vector(new, word)) for word in words])


def nearest_concept(bundle: Bundle, vector: np.ndarray) -> Move:
    """The concept that a vector is nearest to, standing still."""
    concepts = bundle.stage(VectorSpace).concepts[:-1]
    family = int((concepts @ vector).argmax())
    place = _units(concepts[family])
    return Move(_code(bundle, family), place, place)


def _word_vector(bundle: Bundle, word: str) -> np.ndarray:
    space, ids = bundle.stage(VectorSpace), bundle.vocabulary.ids
    return _units(space.rows("words", np.array([ids[word]]))[0] if word in ids else space.spell(word))


def _code(bundle: Bundle, family: int) -> str:
    return bundle.ontology._codes[bundle.families.rows[family]]


def _units(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def _furthest(moves: list[Move]) -> list[Move]:
    return sorted(moves, key=lambda move: -move.degrees)[:_SHOWN]

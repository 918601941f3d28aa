"""Adds the lessons' unknown words to a model, and makes room for them in every part that is indexed by word."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

import numpy as np
import snowballstemmer

from ...arrays import Arrays, look_up, pack_json, pack_lines
from ...candidates.vectors import VectorSpace
from ...comaid.inputs import FIRST_WORD, affix_table
from ...comaid.settings import stored_settings
from ...model.bundle import Bundle
from ...text.cues import NEGATED, mark_negated
from ...text.spelling import Speller
from ...text.vocabulary import UNKNOWN, Vocabulary
from .corpus import TrainingExample
from .vectors import quantise_rows


def add_words(bundle: Bundle, lessons: Sequence[TrainingExample]) -> Bundle:
    """New words go last, so that every old word and term keeps its number. The indexes must be rebuilt afterwards."""
    old = bundle.vocabulary
    families: dict[str, set[int]] = defaultdict(set)
    for lesson in lessons:
        # A word that is known only in its negated form would still be corrected.
        for token in mark_negated(lesson.words):
            for form in (token, token.removeprefix(NEGATED)):
                if form not in old.ids:
                    families[form].add(lesson.family)
    words = sorted(families)
    if not words:
        return bundle
    speller = Speller(old)
    originals = [_original(bundle, speller, word, families[word]) for word in words]
    arrays = bundle["vocabulary"] | {
        "words": pack_lines([*old.words, *words]),
        "counts": np.append(old.counts, np.ones(len(words), old.counts.dtype)),
        "terms": np.array([*old.terms[:-1], *_terms(old, words, originals), -1], np.int32),
    }
    new = Vocabulary(arrays)
    parts = {"vocabulary": arrays, "vectors": _vectors(bundle, new, originals)}
    if "neighbours" in bundle:
        parts["neighbours"] = {
            name: np.append(array, np.full(len(words), UNKNOWN if name.endswith("nearest") else 0, array.dtype))
            for name, array in bundle["neighbours"].items()
        }
    # COM-AID reads the new words as it reads any rare word.
    settings = stored_settings(bundle["comaid"])
    if settings.vocabulary_size > len(old):
        settings = replace(settings, vocabulary_size=len(bundle["comaid"]["words"]) - FIRST_WORD)
    parts["comaid"] = bundle["comaid"] | {"affixes": affix_table(new), "settings": pack_json(asdict(settings))}
    return bundle.replace(parts, network=asdict(settings))


def _original(bundle: Bundle, speller: Speller, word: str, families: set[int]) -> int:
    """The known word that this one is a spelling of, if the aliases of its codes bear the correction out."""
    vocabulary, corrected = bundle.vocabulary, speller.correct(word)
    original = vocabulary.ids.get(corrected[0], UNKNOWN) if len(corrected) == 1 else UNKNOWN
    term = int(vocabulary.terms[original])
    if term < 0:
        return UNKNOWN
    keys = np.array([family * vocabulary.term_count + term for family in families])
    return original if look_up(bundle["profiles"]["keys"], keys)[1].any() else UNKNOWN


def _terms(old: Vocabulary, words: list[str], originals: list[int]) -> list[int]:
    """A word shares the term of its original, or of a word with its stem; otherwise it starts a new one."""
    stem = _stemmer(old)
    prefixes = {stem(word)[:-1] for word in words}
    folded = map(str.lower, old.words)
    kin = (each for each, word in enumerate(folded) if any(word[:n] in prefixes for n in range(2, len(word) + 1)))
    by_stem = {stem(old.words[each]): int(old.terms[each]) for each in kin if old.terms[each] >= 0}
    terms, count = [], old.term_count
    for word, original in zip(words, originals, strict=True):
        terms.append(by_stem.setdefault(stem(word), count) if original == UNKNOWN else int(old.terms[original]))
        count += terms[-1] == count
    return terms


def _stemmer(vocabulary: Vocabulary) -> Callable[[str], str]:
    """The one that the vocabulary was built with. Outside English, words are kept in capitals."""
    language = vocabulary.stemmer if vocabulary.is_custom else "english"
    stem = snowballstemmer.stemmer(language).stemWord if language else str
    return lambda word: stem(word.lower())


def _vectors(bundle: Bundle, new: Vocabulary, originals: list[int]) -> Arrays:
    """A new word starts from its original's vector, or from that of its letters."""
    old, arrays, space = bundle.vocabulary, bundle["vectors"], bundle.stage(VectorSpace)
    starts = [
        space.spell(word) if original == UNKNOWN else space.rows("words", np.array([original]))[0]
        for word, original in zip(new.words[len(old) :], originals, strict=True)
    ]
    values, scales = quantise_rows(np.array(starts, np.float32))
    first, second = np.divmod(arrays["pair_keys"], old.term_count)
    return arrays | {
        "words": np.concatenate([arrays["words"], values]),
        "words.scales": np.concatenate([arrays["words.scales"], scales]),
        "pair_keys": first * new.term_count + second,
    }

"""The parts of a model that are counted and not trained: its words, indexes and rules."""

from collections import Counter
from collections.abc import Callable, Sequence

from ...arrays import Arrays, pack_json, pack_lines, prefixed
from ...model.bundle import Bundle
from ...text.cues import mark_negated
from ...text.normalise import BREAK
from ..parts.corpus import NOT_A_DIAGNOSIS, Example
from ..parts.indexing import Indexer, build_vocabulary
from .examples import Wording, frequencies_of
from .languages import Language

# The speller corrects a short word only to a common one. In so small a vocabulary, every word is to count as that.
_FEW_WORDS, _COMMON = 2000, 6


def vocabulary_of(wordings: Sequence[Wording], sentences: Sequence[list[str]], language: Language) -> Arrays:
    counts = _count_tokens(wordings)
    if len(counts) < _FEW_WORDS:
        counts.update(dict.fromkeys(counts, _COMMON))
    in_text = Counter(token for words in sentences for token in mark_negated(words) if token.isalpha())
    counts.update({word: count for word, count in in_text.items() if count > 1})
    named = {"language": pack_json(language.code), "stemmer": pack_json(language.stemmer)}
    return build_vocabulary(counts, {}, language.stems) | named


def without_words_of(held: Sequence[Wording], kept: Sequence[Wording], bundle: Bundle) -> Bundle:
    """Makes unknown the words that only held-out rows have, as new words will be. Every word keeps its number."""
    unseen = _count_tokens(held).keys() - _count_tokens(kept).keys()
    # No word of a text starts with a space.
    words = (f" {word}" if word in unseen else word for word in bundle.vocabulary.words)
    return bundle.replace({"vocabulary": bundle["vocabulary"] | {"words": pack_lines(words)}})


def indexed(bundle: Bundle, wordings: Sequence[Wording], examples: Sequence[Example]) -> Bundle:
    indexer = Indexer(bundle, examples)
    vocabulary = bundle["vocabulary"] | prefixed("in", indexer.concept_words())
    return bundle.replace(indexer.parts(frequencies_of(wordings)) | {"vocabulary": vocabulary})


def rules_of(bundle: Bundle, examples: Sequence[Example], normalise: Callable[[str], list[str]]) -> Arrays:
    """No coding rules. A code that is also another code's wording is read as that wording."""
    families = {" ".join(each.words): each.family for each in examples}
    codes = [
        code
        for code in bundle.ontology
        if (family := families.get(" ".join(normalise(code)))) is not None and family != bundle.families.find(code)
    ]
    without_code = (each.words for each in examples if each.family == NOT_A_DIAGNOSIS)
    tables = {
        **{name: [] for name in ("history", "companions", "shared_with_other_system", "everyday_words")},
        "not_diagnoses": sorted(" ".join(word for word in words if word != BREAK).lower() for words in without_code),
        "codes_that_are_words": codes,
    }
    return {"tables": pack_json(tables)}


def _count_tokens(wordings: Sequence[Wording]) -> Counter[str]:
    return Counter(token for wording in wordings for token in mark_negated(wording.words))

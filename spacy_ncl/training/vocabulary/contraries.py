"""Names that mean the opposite of a vocabulary's own, and look much like them."""

from collections.abc import Sequence

from ...text.opposites import opposites, polarity
from ..parts.corpus import NOT_A_DIAGNOSIS
from .examples import Wording

# A larger vocabulary holds such pairs itself, and learns from them.
_FEW_WORDS = 2000


def contraries_of(wordings: Sequence[Wording], *, is_english: bool) -> list[Wording]:
    """Each has no code. Otherwise a vocabulary with "hypertension" alone would be sure that "hypotension" is a slip."""
    known = {word.lower() for wording in wordings for word in wording.words}
    if len(known) >= _FEW_WORDS:
        return []
    recase = str if is_english else str.upper
    return [
        Wording((*words[:at], recase(contrary), *words[at + 1 :]), NOT_A_DIAGNOSIS, "other_name")
        for words in dict.fromkeys(each.words for each in wordings if each.family != NOT_A_DIAGNOSIS)
        for at, word in enumerate(words)
        for contrary in _contraries(word.lower(), is_english)
        if contrary not in known
    ]


def _contraries(word: str, is_english: bool) -> list[str]:
    """Greek and Latin prefixes are opposites in many languages, but "high" and "low" only in English."""
    swapped = (each for each in opposites(word) if not each.endswith(word) and not word.endswith(each))
    return [each for each in swapped if polarity(word) or is_english and each.isalpha()]

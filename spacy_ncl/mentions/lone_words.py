"""Whether a word that stands alone is a diagnosis, where it could be a name, an everyday word or a unit."""

from collections.abc import Callable, Sequence

from .word_lists import AMBIGUOUS_CAPITALS, EPONYMS, EVERYDAY, SAFE_IN_LOWER_CASE, is_listed, word_set
from .words import Word

_POINTS_TO_DISEASE = word_set("""
    of with has had have for no denies known r/o out h/o hx possible probable likely suspected and or vs
""")
_VERDICTS = word_set("ruled excluded unlikely suspected likely possible vs versus cannot workup")
_PREPOSITIONS = word_set("in on with for")
_AFTER_DISEASE = _PREPOSITIONS | word_set("and or since is was last that which symptoms s/p")
# After these, "ED" is the emergency department and "PTA" prior to admission.
_OTHER_SENSE_AFTER = {"ED": word_set("in to the from at"), "PTA": word_set("hour day week month year")}


def is_diagnosis_alone(words: Sequence[Word], at: int, is_everyday: Callable[[str], bool], *, is_in_list: bool) -> bool:
    word = words[at]
    before = words[at - 1].lower if word.joined else ""
    following = words[at + 1].lower if at + 1 < len(words) and words[at + 1].joined else ""
    is_pointed_to = at > 0 and (words[at - 1].lower in _POINTS_TO_DISEASE or "," in word.gap) or following in _VERDICTS
    ends_phrase = not following or following in _AFTER_DISEASE
    if is_listed(before, _OTHER_SENSE_AFTER.get(word.text, frozenset())):
        return False
    if word.lower in EPONYMS or word.lower == "cold":
        return ends_phrase and (before in ("", "a", "and") or is_pointed_to and word.lower != "cold")
    if not word.is_capitals:
        return len(word.text) > 2 or word.lower in SAFE_IN_LOWER_CASE
    # A unit, as in "20 MG".
    if before[-1:].isdigit() and len(word.text) == 2:
        return False
    if word.is_shouted and (is_listed(word.lower, EVERYDAY) or is_everyday(word.lower)):
        is_pointed_to = is_pointed_to and before not in ("and", "or", "for")
        return ends_phrase and following not in _PREPOSITIONS and (is_pointed_to or not before)
    return word.text not in AMBIGUOUS_CAPITALS or is_in_list or is_pointed_to

"""Tells a relative who has a condition from one who brings the patient, tells of them or cares for them."""

from collections.abc import Sequence

from .marked import ARTICLES, MarkedSentence

_FURTHEST = 20


def is_subject(sentence: MarkedSentence, first: int, last: int, mention: int) -> bool:
    """The relative runs from `first` up to `last`, and the next mention starts at `mention`."""
    words, gap = sentence.words, list(sentence.keys[last : min(mention, last + _FURTHEST)])
    if gap[:1] == ["'s"]:
        return len(gap) <= 3 and words["caring"].isdisjoint(gap) or gap[1] in ("side", "family", "history")
    has_determiner = sentence.key(first - 1) in words["possessives"] or sentence.key(first - 1) in ARTICLES
    is_object = sentence.key(first - 1 - has_determiner) in ("with", "by", "per", "to", "from")
    if is_object and "who" not in gap[:2] and gap[:1] != ["has"]:
        return False
    # "Her wife has been managing his diabetes" and "mother has cream for the rash".
    if gap and gap[-1] in words["possessives"] or len(gap) > 2 and gap[-1] == "the":
        return False
    if gap[-2:] == ["to", "have"] and gap[0] in ("is", "was"):
        return True
    if not words["caring"].isdisjoint(gap) or gap[:2] in (["is", "with"], ["was", "with"]):
        return False
    for at, key in enumerate(gap):
        if key in words["having"]:
            return key not in ("has", "had", "have") or not _is_deed(sentence, gap[at + 1 :])
        if not (key in words["auxiliary"] or key[0].isdigit() or sentence.rules.relatives.match(gap, at)):
            return False
    return True


def _is_deed(sentence: MarkedSentence, after_has: Sequence[str]) -> bool:
    """True for "has been giving" and "has arranged a visit for"."""
    verb = next((key for key in after_has if key not in sentence.words["auxiliary"]), "")
    return verb not in sentence.words["having"] and (verb.endswith("ing") or verb.endswith("ed") and len(after_has) > 1)

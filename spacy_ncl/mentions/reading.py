"""The words to link for a span, once the text around it has had its say."""

import re

from ..text import triggers
from ..text.cues import History
from .word_lists import MODIFIERS, SIDES, SITES, is_listed

_LOOK = 80
_SIDE = r"left|right|bilateral|b/l|bilat|[lr]t|(?-i:[LR])"
_WORD = re.compile(r"b/l|[^\W_]+")
_SIDE_BEFORE = re.compile(
    rf"(?<![\w/])(?<!all )(?<!the patient )(?<!she )(?<!he )({_SIDE})[ -]((?:\w+[ -]){{0,3}})$", re.I
)
_SIDE_AFTER = re.compile(
    rf"(?: ?[,(]| -| (?:on|of|in)(?: the| his| her)?)? ?(?<!\w)({_SIDE}|bilaterally)(?: side)?((?: \w+){{0,2}}?)"
    r" ?(?:[.,;)\r\n]|$)",
    re.I,
)
_ARTICLE = r"(?: (?:an?|the))?[ :]{1,3}$"
_FAMILY_BEFORE = re.compile(rf"(?<![\w/])(?:{triggers.BEFORE[triggers.FAMILY]}){_ARTICLE}", re.I)
_PERSONAL_BEFORE = re.compile(
    rf"(?<![\w/])(?:(?P<false>{triggers.FALSE}|{triggers.BEFORE[triggers.NEGATED]})|(?:history|hx) of|hx|h/o"
    rf"|status[- ]post|s/p){_ARTICLE}",
    re.I,
)
_OWN_HISTORY = re.compile(rf"\b(?:{triggers.HISTORY}|status[- ]post|s/p)\b", re.I)
_PREFIXES = {History.PERSONAL: "history of ", History.FAMILY: "family history of "}


def with_side(words: str, text: str, start: int, end: int, bounds: tuple[int, int]) -> str:
    """Adds a side from just outside the span, with any site between. `bounds` are where its neighbours lie."""
    if not SIDES.isdisjoint(_WORD.findall(words.lower())):
        return words
    before = _SIDE_BEFORE.search(text, max(bounds[0], start - _LOOK), start)
    if before and _only_modifiers(before[2]):
        return before[0] + words
    after = _SIDE_AFTER.match(text, end, min(len(text), end + _LOOK))
    if after and after.end(2) <= bounds[1] and _only_modifiers(after[2]):
        return f"{words}, {after[1]}{after[2]}"
    return words


def history_before(text: str, start: int) -> History:
    """What the words straight before a span say: "history of", but not "3 day history of" or "no history of"."""
    if _FAMILY_BEFORE.search(text, max(0, start - _LOOK), start):
        return History.FAMILY
    match = _PERSONAL_BEFORE.search(text, max(0, start - _LOOK), start)
    return History.PERSONAL if match and not match["false"] else History.NONE


def with_history(words: str, history: History) -> str:
    return words if history is History.NONE or _OWN_HISTORY.search(words) else _PREFIXES[history] + words


def _only_modifiers(words: str) -> bool:
    return all(is_listed(word, SITES) or word in MODIFIERS for word in _WORD.findall(words.lower()))

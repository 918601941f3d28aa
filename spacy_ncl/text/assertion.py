"""The assertion that a mention's own words make: "r/o MI", "denies chest pain", "pneumonia, resolved"."""

import re
from collections.abc import Container
from typing import NamedTuple

from . import triggers
from .cues import History
from .triggers import AFTER, ASSERTIONS, BEFORE, FAMILY, HISTORICAL, HYPOTHETICAL, NEGATED, PRESENT, UNCERTAIN

_SUBJECT = (
    r"(?:(?:the|patient|pt|he|she|they|there|is|was|are|has|had|does|did|do|reports|states|with|also|currently)\.? )*"
)
_PADDING = (
    r"(?:(?:any|a|an|the|have|having|had|has|current|further|new|obvious|clinical|associated|reported|to be"
    r"|(?:evidence|signs?|symptoms?|complaints?|e/o|s/s) (?:of|for))\b ?)*"
)
# In a mention that stands alone, other hypothetical triggers are reasons for a visit, with codes of their own.
_CONDITIONAL = r"(?:(?:return|call|seek help)(?: \w+){0,3} )?(?:if|in case of)|(?:watch|monitor) for"
_LEADING = re.compile(
    rf"[\W_]*?{_SUBJECT}(?!(?:{triggers.FALSE})\b)(?:(?P<{UNCERTAIN}>\?+|(?:{BEFORE[UNCERTAIN]})(?![^\W_]|-\w))"
    rf"|(?P<{NEGATED}>(?!absence of)(?:{BEFORE[NEGATED]})(?![^\W_]|-\w))|(?P<{HYPOTHETICAL}>(?:{_CONDITIONAL})\b))"
    rf"[ :-]*{_PADDING}(?=.*[^\W_])",
    re.I,
)
# A bare "negative" or "no" is often part of a name, as in "Rh negative", so it counts only after punctuation.
_TRAILING = re.compile(
    rf"(?<=[\w)])(?:(?P<{UNCERTAIN}> ?\(?\?+|[ ,:(-]+(?:{AFTER[UNCERTAIN]}))"
    rf"|(?P<{NEGATED}>(?: ?[:(]| -|,(?! ?(?:neg|-ve))| (?!neg|-ve|no\b|free|absent))[ -]*(?:{AFTER[NEGATED]}))"
    rf"|(?P<{HISTORICAL}>[ ,:(-]+(?:now )?resolved))[ .)]*$",
    re.I,
)
_LAST_WORDS = re.compile(
    r"(?:\?|out|excluded|suspected|likely|probable|possible|possibility|questionable|confirmed|considered|neg|ve|absent"
    r"|denie[ds]|none|nil|no|free|present|seen|found|noted|detected|observed|identified|appreciated|reported|evident"
    r"|resolved)[ .)]*$",
    re.I,
)
_ALTERNATIVES = re.compile(r" (?:vs\.?|versus) (?!host|ped|auto|car\b|bi[ck])", re.I)
_SEVERAL = re.compile(r"[,;]| (?:due to|secondary to|from|with|r/o|rule out) ", re.I)
_OF_HISTORY = {History.NONE: PRESENT, History.PERSONAL: HISTORICAL, History.FAMILY: FAMILY}


class Stated(NamedTuple):
    assertion: str
    # The mention without the trigger.
    condition: str
    denies_first: bool = False


def stated_assertion(text: str) -> Stated | None:
    """Only a trigger at either end counts: one in the middle is about a detail, or about another condition."""
    text = " ".join(text.split())
    if match := _LEADING.match(text):
        return Stated(str(match.lastgroup), text[match.end() :], match.lastgroup == NEGATED)
    if _LAST_WORDS.search(text[-16:]) and (match := _TRAILING.search(text)):
        condition = text[: match.start()]
        if not _SEVERAL.search(condition):
            return Stated(str(match.lastgroup), condition)
    if "v" in text.lower() and (match := _ALTERNATIVES.search(text)) and not _SEVERAL.search(text[: match.start() + 1]):
        return Stated(UNCERTAIN, text)
    return None


def assertion_of_title(title: str) -> str:
    """What a code says by itself, where the text had no trigger that the rules know."""
    if title.startswith("Family history"):
        return FAMILY
    return HISTORICAL if title.startswith("Personal history") else PRESENT


def weightiest(assertions: Container[str | None]) -> str | None:
    return next((each for each in ASSERTIONS if each in assertions), None)


def assertion_of_history(history: History) -> str:
    return _OF_HISTORY[history]

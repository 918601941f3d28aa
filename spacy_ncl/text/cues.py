"""What the small words of a mention say: negation, cause, side, history and filler."""

import re
from collections.abc import Sequence
from enum import IntEnum

from .normalise import BREAK

NEGATED = "!"


class Side(IntEnum):
    UNSTATED = 0
    RIGHT = 1
    LEFT = 2
    BILATERAL = 3


class History(IntEnum):
    NONE = 0
    PERSONAL = 1
    FAMILY = 2


SIDE_WORDS = {
    **dict.fromkeys(["right", "od"], Side.RIGHT),
    **dict.fromkeys(["left", "os"], Side.LEFT),
    **dict.fromkeys(["bilateral", "bilaterally", "both"], Side.BILATERAL),
}

_NEGATORS = frozenset(["without", "no", "not"])
_ENDS_NEGATION = frozenset([BREAK, "with", "of", "in", "due", "on", "at", "but", "initial", "subsequent", *SIDE_WORDS])

_PASSES_NEGATION = frozenset(["evidence", "sign", "signs", "mention", "history"])
_ENDS_LEAD = frozenset([BREAK, "with", "on", "and", "for", "since", "while"])

_DURATION = r"(?:\d+(?:\.\d+)?|an?|several|few|a few|six|seven|ten)(?: to \d+| \d+)? (?:hour|day|week|month|year)s?"
_HEDGE = r"(?:most |very )?(?:likely|probabl[ey]|possibl[ey]|presumed|presumably|presumptive)"
_FILLER = re.compile(
    rf"\b(?:{_DURATION} (?:long )?history(?: of)?|^{_DURATION} of(?! gestation)"
    rf"|(?:for|x)(?: the (?:past|last))? {_DURATION}|x ?\d+(?:d|h|hrs?|w|wks?|mos?|yrs?)"
    r"|(?:newly|recently|previously) diagnosed|new (?:onset|diagnosis)(?: of)?|^known|^diagnosis of|^complains? of"
    rf"|well controlled|^{_HEDGE}|^(?:concern|concerning|suspicious) for|^rule out|^the patient has)\b"
)
# "No evidence of disease" is a name of its own, for a cancer that is past.
_EVIDENCE = re.compile(r"(?<=without )(?:any )?(?:evidence|signs?) of (?!(?:\w+ )?(?:disease|recurren))")
# The disease is coded first. What follows "with" chooses its companion code, so it is put out of the head.
_UNDERLYING = re.compile(r"\b((?:alzheimer|frontotemporal) dementia) (?:, )?with\b")
_CAUSE = re.compile(
    rf" (?:{_HEDGE}|due to|secondary to|caused by|related to|from|after|following|in (?:the )?(?:setting|context) of"
    r"|status post|complicated by|versus|consistent with|concerning for|suspicious for|suspect(?:ed)? |rule out"
    r"|with (?:a )?history of|treated with|requiring|triggered by|brought on by)\b"
)
_FAMILY = re.compile(r"\bfamily (?:medical )?history\b|^fh (?:of|for|,)")
_PERSONAL = re.compile(
    r"^(?:(?:a|personal|past|remote|prior|previous|medical|distant) )*history\b|"
    r"^(?:status post|prior|previous|remote)\b|\bhistory(?: of)?(?: ,)?$"
)
_STILL_ACTIVE = re.compile(r"\b(?:active|current|currently|ongoing|metastatic|on chemotherapy|undergoing)\b")


def drop_filler(words: list[str]) -> list[str]:
    """Remove phrases that never change the code, such as "newly diagnosed" and "3 day history of"."""
    text = " ".join(words)
    text = _UNDERLYING.sub(r"\1 complicated by", text) if "dementia" in text else text
    return _FILLER.sub("", text).strip(f" {BREAK}").split() or words


def drop_evidence(words: list[str]) -> list[str]:
    """Reads "without evidence of sepsis" as "without sepsis"."""
    return _EVIDENCE.sub("", " ".join(words)).split() if "without" in words else words


def mark_negated(words: Sequence[str]) -> list[str]:
    """Drop the breaks, and tell "without bleeding" from "with bleeding" by marking the word."""
    if _NEGATORS.isdisjoint(words):
        return [word for word in words if word != BREAK]
    tokens: list[str] = []
    negated = False
    for word in words:
        if word == "of" and negated and tokens[-1][1:] in _PASSES_NEGATION:
            tokens.append(word)
        elif word in _NEGATORS or word in _ENDS_NEGATION:
            negated = word in _NEGATORS
            if word != BREAK:
                tokens.append(word)
        else:
            tokens.append(NEGATED + word if negated else word)
    return tokens


def head_length(tokens: Sequence[str]) -> int:
    """How many tokens come before a cause or circumstance: the X of "X, likely due to Y"."""
    text = " ".join(tokens)
    match = _CAUSE.search(text)
    return text.count(" ", 0, match.start()) + 1 if match else len(tokens)


def lead_length(words: Sequence[str]) -> int:
    """How many tokens come before the first break or link word: the X of "X, improving" and "X on metformin"."""
    for position in range(1, len(words)):
        if words[position] in _ENDS_LEAD:
            return position
    return len(words)


def stated_side(tokens: Sequence[str]) -> Side:
    if SIDE_WORDS.keys().isdisjoint(tokens):
        return Side.UNSTATED
    side = 0
    for token in tokens:
        side |= SIDE_WORDS.get(token, 0)
    return Side(side)


def stated_history(words: Sequence[str]) -> History:
    text = " ".join(words)
    family = ("family" in text or text.startswith("fh")) and _FAMILY.search(text)
    if family and not _CAUSE.search(text, 0, family.end()) and " with " not in text[: family.start()]:
        return History.FAMILY
    return History.PERSONAL if _PERSONAL.search(text) and not _STILL_ACTIVE.search(text) else History.NONE

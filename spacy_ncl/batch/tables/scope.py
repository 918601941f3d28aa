"""Words that reach over a list: "denies chest pain, SOB" denies both."""

import re
from typing import NamedTuple

from ...text.assertion import stated_assertion
from ...text.triggers import BEFORE, FAMILY, HISTORY, RELATIVE
from .separators import Piece, Separator

_HISTORY_LEAD = re.compile(
    rf"(?:{BEFORE[FAMILY]}|fh|(?:(?:maternal|paternal|his|her) )?(?:{RELATIVE})(?: (?:with|had|has|died of)|(?=:))"
    rf"|(?:(?:past|personal|medical) )*{HISTORY}(?: of)?)(?!\w)[: ]*",
    re.I,
)
_FAMILY_TAIL = re.compile(rf" in (?:his |her )?(?:{RELATIVE})$", re.I)
_AFFIRMS = re.compile(
    r"(?:(?:pt|patient|he|she) )?(?:reports|has|admits|endorses|complains|presents|c/o|positive for|now|however)\b",
    re.I,
)
_HAS_DEPENDANT = re.compile(r"\b(?:with|without|due to|secondary to|w|d/t|2/2)\b", re.I)


class Part(NamedTuple):
    """One diagnosis of a cell: as it was typed, and as it is to be linked."""

    typed: str
    wording: str
    is_doubtful: bool = False


def share_triggers(text: str, pieces: list[Piece]) -> list[Part]:
    """How far such words reach is a guess, so a part that borrows them is doubtful."""
    typed = [piece.of(text) for piece in pieces]
    leads, tails = zip(*map(_triggers, typed), strict=True)
    after_and = {place for place, piece in enumerate(pieces) if piece.separator is Separator.AND}
    parts, lead = [], ""
    for place, (_, _, separator) in enumerate(pieces):
        has_own = bool(leads[place] or tails[place])
        # A heading such as "FHx:" also covers the lines and semicolons after it.
        is_out_of_reach = separator in (Separator.FIRM, Separator.LINE) and ":" not in lead
        if has_own or is_out_of_reach or _AFFIRMS.match(typed[place]):
            lead = leads[place]
        last = place
        while last + 1 in after_and and not (leads[last] or tails[last]):
            last += 1
        wording = typed[place] if has_own else lead + typed[place] if lead else typed[place] + tails[last]
        # In "diabetes with neuropathy and retinopathy" the last word may not stand alone.
        may_depend = separator is Separator.AND and bool(_HAS_DEPENDANT.search(typed[place - 1]))
        # In "cellulitis and abscess of left leg" the site may be that of both.
        may_depend |= last > place and " of " in typed[last].lower() and " of " not in typed[place].lower()
        parts.append(Part(typed[place], wording, wording != typed[place] or may_depend))
    return parts


def _triggers(text: str) -> tuple[str, str]:
    """The words of an assertion before the condition, and those after it."""
    text = " ".join(text.split())
    stated = stated_assertion(text)
    if stated is None:
        lead, tail = _HISTORY_LEAD.match(text), _FAMILY_TAIL.search(text)
        return lead[0] if lead else "", tail[0] if tail else ""
    if text.endswith(stated.condition):
        return text.removesuffix(stated.condition), ""
    return "", text.removeprefix(stated.condition)

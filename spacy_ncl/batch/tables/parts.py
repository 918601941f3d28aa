"""The diagnoses of one cell, each read in the light of the others: "denies chest pain, SOB" denies both."""

import re
from typing import NamedTuple

from ...context.assertion import Assessment, assess
from ...context.reading import Reading
from ...context.rules import Rules
from ...context.stated import read_string
from ...link import FAMILY, PRESENT
from ...mentions.surroundings import with_history
from ...text.cues import History
from .separators import Piece, Separator

_HAS_DEPENDANT = re.compile(r"\b(?:with|without|due to|secondary to|w|d/t|2/2)\b", re.I)


class Part(NamedTuple):
    """One diagnosis of a cell: as it was typed, as it is to be linked, and the assertion that it borrows."""

    typed: str
    wording: str
    is_doubtful: bool = False
    borrowed: str | None = None


def read_parts(text: str, pieces: list[Piece], rules: Rules) -> list[Part]:
    """How far a trigger reaches is a guess, so a part that borrows one is doubtful."""
    typed = [piece.of(text) for piece in pieces]
    stated = [read_string(each, rules) for each in typed]
    places = [
        (piece.start + own.condition[0], piece.start + own.condition[1]) if own else piece[:2]
        for piece, own in zip(pieces, stated, strict=True)
    ]
    parts = []
    for at, assessment in enumerate(assess(Reading(text, rules), places)):
        is_doubtful, own = _may_share_words(typed, pieces, at), stated[at]
        if assessment.assertion == PRESENT or own and own.assessment.assertion == assessment.assertion:
            parts.append(Part(typed[at], typed[at], is_doubtful))
        else:
            wording = with_history(text[slice(*places[at])], _history(assessment))
            parts.append(Part(typed[at], wording, True, assessment.assertion))
    return parts


def _history(assessment: Assessment) -> History:
    return History.FAMILY if assessment.assertion == FAMILY else assessment.history


def _may_share_words(typed: list[str], pieces: list[Piece], at: int) -> bool:
    # In "diabetes with neuropathy and retinopathy" the last word may not stand alone.
    if pieces[at].separator is Separator.AND and _HAS_DEPENDANT.search(typed[at - 1]):
        return True
    last = at
    while last + 1 < len(pieces) and pieces[last + 1].separator is Separator.AND:
        last += 1
    # In "cellulitis and abscess of left leg" the site may be that of both.
    return " of " in typed[last].lower() and " of " not in typed[at].lower()

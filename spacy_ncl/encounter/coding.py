"""Runs the rules over notes, in order."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from ..linking.linker import Linker
from . import instructions
from .chapters import (
    drugs,
    infections,
    injuries,
    neoplasms,
    pain,
    pregnancy,
    status,
    strokes,
    substances,
    uncertain,
    visits,
)
from .claim import Claim, Linking
from .combinations import combine
from .details import gather_details
from .narrative import select_from_narrative
from .note import Note
from .queries import ask_clinician
from .selection import select_stated
from .statements import find_statements
from .symptoms import drop_integral_symptoms
from .wording import link_statements

# Symptoms go after the combinations that may take them in, and before pregnancy moves them to its chapter.
_RULES = [
    uncertain.apply,
    infections.apply,
    neoplasms.apply,
    substances.apply,
    strokes.apply,
    combine,
    injuries.apply,
    drugs.apply,
    drop_integral_symptoms,
    instructions.add_called_for,
    pain.apply,
    pregnancy.apply,
    visits.apply,
    status.apply,
    instructions.resolve_excludes1,
    instructions.sequence_by_notes,
]


def code_encounters(notes: Sequence[Note], linker: Linker) -> list[Claim]:
    """The notes go in step, so that the wordings that they need linked make one batch."""
    claims = [Claim(note, linker.bundle, linker.allows) for note in notes]
    waiting = [(steps, next(steps)) for steps in map(_steps, claims)]
    while waiting:
        links = linker.link([mention for _, mentions in waiting for mention in mentions])
        asked, waiting = waiting, []
        for steps, mentions in asked:
            with suppress(StopIteration):
                waiting.append((steps, steps.send(list(islice(links, len(mentions))))))
    return claims


def _steps(claim: Claim) -> Linking:
    statements = find_statements(claim.note)
    yield from link_statements(claim, statements)
    select_stated(claim, statements)
    select_from_narrative(claim, statements)
    if claim.is_icd10cm:
        status.add_listed(claim)
        visits.add_circumstances(claim)
        # Before a code brings its companions, and again in the rules, as details may lead back to it.
        uncertain.apply(claim)
    yield from gather_details(claim)
    for rule in _RULES if claim.is_icd10cm else [drop_integral_symptoms]:
        rule(claim)
    ask_clinician(claim)

"""Overrides a Link with the reviewers' answer."""

import sqlite3
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ..context.assertion import assertion_of_title, highest_priority
from ..link import PRESENT, Candidate, Link
from ..linking.linker import Linker
from ..mention import Mention
from ..model.bundle import Bundle
from ..ontology.families import best_title, distinguishing_tokens
from .answers import Answer, Context
from .wording import tidy

# Characters of a note to compare with a stored context, for each of its own: runs of spaces count as one.
_SPACING_ALLOWANCE = 4


class Occurrence(NamedTuple):
    """Where a mention stands in a note."""

    note: str
    start: int
    end: int
    # The text on either side that may be stored, if any.
    kept: tuple[str, str] | None
    # Gives what the note says of the mention, apart from the mention's own words.
    assertion_around: Callable[[], str]

    def has(self, context: Context) -> bool:
        reach = _SPACING_ALLOWANCE * (len(context.before) + len(context.after)) + 100
        before = tidy(self.note[max(self.start - reach, 0) : self.start]).casefold()
        after = tidy(self.note[self.end : self.end + reach]).casefold()
        # An empty side was the edge of its note.
        same_before = before.endswith(context.before.casefold()) if context.before else not before
        return same_before and (after.startswith(context.after.casefold()) if context.after else not after)


def with_answer(link: Link, answer: Answer, patient: Mention | None, linker: Linker) -> Link:
    """The answer's codes are billable. What it leaves open, such as the assertion, stays the linker's."""
    code: str | None = answer.code
    if code is None:
        return replace(_abstention(link, "not_a_diagnosis"), needs_review=False)
    if answer.assertion and answer.scope is None:
        link = replace(link, assertion=answer.assertion, triggers=())
    if (code := _for_patient(code, patient, linker.bundle)) is None:
        return _abstention(link, "conflicts_with_patient")
    if not linker.allows(code):
        return _abstention(link, "excluded_code")
    link = _with_code(link, code, linker)
    if link.assertion == PRESENT and (answer.assertion is None or answer.scope):
        link = replace(link, assertion=assertion_of_title(link.description or ""))
    if answer.additional is None:
        return link
    fitting = [_for_patient(each, patient, linker.bundle) for each in answer.additional]
    return replace(link, additional=tuple(filter(None, fitting)), needs_review=None in fitting)


def with_assertion_in_note(link: Link, answer: Answer, place: Occurrence) -> Link:
    """No answer overrules a trigger that the reviewer has not seen, so none can turn a later "no X" into present."""
    if answer.assertion is None:
        return link
    if answer.scope is None:
        # The note's reader also finds the triggers inside the wording, which the answer replaces.
        if link.triggers and all(place.start <= each.start and each.end <= place.end for each in link.triggers):
            return replace(link, assertion=highest_priority({place.assertion_around(), answer.assertion}), triggers=())
        return link
    corrected = {answer.scope.assertion}
    if answer.scope.assertion == PRESENT:
        corrected.add(assertion_of_title(link.description or ""))
    is_corrected = (link.assertion or PRESENT) in corrected and place.has(answer.scope)
    return replace(link, assertion=answer.assertion, triggers=()) if is_corrected else link


def as_stored(answer: Answer, wording: sqlite3.Row, link: Link, linker: Linker, *, in_context: bool) -> Answer:
    """Spelled as the code set does, and without what `link` gives anyway, so that answers with one result agree."""
    if answer.code is None:
        return Answer(None)
    code, *others = dict.fromkeys(linker.bundle.ontology[each].code for each in answer.codes)
    default = with_answer(link, Answer(code), None, linker)
    additional = None if answer.additional is None or set(others) == set(default.additional) else tuple(others)
    scope = Context.of(wording, link.assertion or PRESENT) if in_context else None
    given = default.assertion if scope is None or scope.assertion == PRESENT else scope.assertion
    if answer.assertion in (None, given) or (in_context and scope is None):
        return Answer(code, additional)
    return Answer(code, additional, answer.assertion, scope)


def _with_code(link: Link, code: str, linker: Linker) -> Link:
    concept = linker.bundle.ontology[code]
    loss = next((each.loss for each in link.candidates if each.code == code), None)
    others = (each._replace(confidence=0.0) for each in link.candidates if each.code != code)
    if link.code != code:
        link = replace(link, defaulted=(), additional=linker.bundle.rules.companions(code, link.rewritten.split()))
    return replace(
        link,
        code=code,
        description=concept.description,
        billable=True,
        ancestors=concept.ancestors,
        confidence=1.0,
        reason=None,
        candidates=(Candidate(code, concept.description, 1.0, loss), *others)[: linker.settings.k],
        needs_review=False,
    )


def _for_patient(code: str, patient: Mention | None, bundle: Bundle) -> str | None:
    """The reviewer saw the wording alone, so the patient's sex, age and encounter still choose the code's form."""
    if patient is None:
        return code
    ontology = bundle.ontology
    row, extension = ontology._require(code)
    fitting = bundle.coder.patients.adapt(row, patient)
    if fitting is None:
        return None
    extensions, stated = ontology._extensions(fitting), distinguishing_tokens([extension.title] if extension else [])
    if patient.encounter:
        extensions = tuple(each for each in extensions if patient.encounter in each.title) or extensions
    if extension not in extensions:
        extension = extensions[best_title([each.title for each in extensions], stated)] if extensions else None
    return ontology._spell(fitting, extension)[0]


def _abstention(link: Link, reason: str) -> Link:
    return replace(
        link,
        code=None,
        description=None,
        billable=False,
        ancestors=(),
        confidence=0.0,
        reason=reason,
        candidates=(),
        defaulted=(),
        additional=(),
        needs_review=True,
    )

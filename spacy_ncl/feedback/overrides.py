"""Overrides a Link with the reviewers' answer."""

from dataclasses import replace

from ..context.assertion import assertion_of_title
from ..link import PRESENT, Candidate, Link
from ..linking.linker import Linker
from ..mention import Mention
from ..model.bundle import Bundle
from ..ontology.families import best_title, distinguishing_tokens


def with_answer(link: Link, code: str | None, patient: Mention | None, linker: Linker) -> Link:
    """`code` is billable, or None for no diagnosis. What the answer does not speak to, such as assertion, stays."""
    if code is None:
        return replace(_abstention(link, "not_a_diagnosis"), needs_review=False)
    if patient is not None and (code := _for_patient(code, patient, linker.bundle)) is None:
        return _abstention(link, "conflicts_with_patient")
    if not linker.allows(code):
        return _abstention(link, "excluded_code")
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
        assertion=assertion_of_title(concept.description) if link.assertion == PRESENT else link.assertion,
    )


def _for_patient(code: str, patient: Mention, bundle: Bundle) -> str | None:
    """The reviewer saw the wording alone, so the patient's sex, age and encounter still choose the code's form."""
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

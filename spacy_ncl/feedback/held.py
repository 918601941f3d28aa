"""A Link as a reviewer's answer makes it."""

from dataclasses import replace

from ..link import Candidate, Link
from ..linker import Linker


def with_answer(link: Link, code: str | None, linker: Linker) -> Link:
    """`code` is billable, or None for no diagnosis. What the answer does not speak to, such as assertion, stays."""
    if code is None:
        return replace(_abstention(link, "not_a_diagnosis"), needs_review=False)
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
    )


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

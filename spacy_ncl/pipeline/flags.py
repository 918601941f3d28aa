"""The assertions of medspaCy and negspacy."""

import weakref
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..link import FAMILY, HISTORICAL, HYPOTHETICAL, NEGATED, UNCERTAIN
from .extension import span_key

# In order of precedence.
_FLAGS = {
    "is_negated": NEGATED,
    "negex": NEGATED,
    "is_family": FAMILY,
    "is_hypothetical": HYPOTHETICAL,
    "is_uncertain": UNCERTAIN,
    "is_historical": HISTORICAL,
}
_ASSESSORS = frozenset(["medspacy_context", "negex"])


def may_be_flagged(doc: Doc) -> bool:
    """Far quicker than to ask of each span."""
    names = [key[1] for key in doc.user_data if isinstance(key, tuple) and len(key) > 1]
    return not _FLAGS.keys().isdisjoint(names) or any(map(Span.has_extension, _FLAGS))


def flagged_assertion(span: Span) -> str | None:
    for flag, assertion in _FLAGS.items():
        # A Doc may be read where the package that flagged it was never imported.
        stored = span.doc.user_data.get(span_key(span, flag))
        if stored or Span.has_extension(flag) and Span.get_extension(flag)[2] is not None and span._.get(flag):
            return assertion
    return None


class Assessors:
    """Which of those packages run before a component.

    Both set only the flags that are true, so a span that they passed looks like one that they never saw.
    """

    def __init__(self, nlp: Language, name: str) -> None:
        self._nlp, self._name = weakref.ref(nlp), name
        self._known: frozenset[str] = frozenset()

    def factories(self) -> frozenset[str]:
        nlp = self._nlp() if self._nlp else None
        if nlp is not None and self._name in nlp.pipe_names:
            earlier = nlp.pipe_names[: nlp.pipe_names.index(self._name)]
            self._known = _ASSESSORS.intersection(nlp.get_pipe_meta(name).factory for name in earlier)
        return self._known

    def __getstate__(self) -> dict[str, Any]:
        return {"_nlp": None, "_name": self._name, "_known": self.factories()}

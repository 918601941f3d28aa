"""From ranked answers, and typed codes, to Links."""

import struct
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..candidates.protocol import EMPTY
from ..context.assertion import assertion_of_title
from ..context.rules import Rules
from ..context.stated import read_string
from ..link import PRESENT, Candidate, Link, Trigger, changed
from ..mention import Mention
from ..model.bundle import Bundle, ReleaseView
from ..ontology.code_filter import CodeFilter
from ..ontology.coder import Coder
from ..ontology.codes import Kind, kind_of
from ..ontology.typed import TypedCode
from ..text.query import Query
from ..text.rewrite import Rewriter

_DIGITS = 3
_CELL = np.dtype([("answer", np.int64), ("confidence", np.float64), ("loss", np.float64)])


class Ranked(NamedTuple):
    """For each query, its distinct answers, best first. A short row ends in EMPTY answers."""

    answers: np.ndarray
    families: np.ndarray
    confidences: np.ndarray
    losses: np.ndarray
    # Whether the best answer for the words was ruled out by the patient's age or sex.
    overruled: np.ndarray


class RankedRow(NamedTuple):
    """One query's best answer, and all its candidates as packed _CELLs."""

    answer: int
    confidence: float
    overruled: bool
    cells: bytes


class _Candidates:
    def __init__(self, coder: Coder) -> None:
        self._spell = coder.spell
        # Most candidates have no confidence to speak of, so all Links can share one object for each such code.
        self._unlikely: dict[type, dict[int, Any]] = {Candidate: {}, tuple: {}}

    def __call__(self, cells: bytes, kind: type = Candidate) -> tuple[Any, ...]:
        """As Candidates, or as plain tuples for a Doc."""
        # A Candidate from a tuple takes a third of the time that its constructor does.
        candidates, unlikely, make = [], self._unlikely[kind], tuple.__new__
        for answer, confidence, loss in struct.iter_unpack("qdd", cells):
            candidate = unlikely.get(answer)
            if candidate is None:
                candidate = unlikely[answer] = make(kind, (*self._spell(answer), 0.0, None))
            has_loss = loss == loss
            if confidence or has_loss:
                candidate = make(kind, (candidate[0], candidate[1], confidence, loss if has_loss else None))
            candidates.append(candidate)
        return tuple(candidates)


class Results:
    def __init__(
        self, bundle: Bundle, rewriter: Rewriter, code_filter: CodeFilter, k: int, threshold: float, review_below: float
    ) -> None:
        self._ontology, self._coder, self._rules = bundle.ontology, bundle.coder, bundle.rules
        self._untrained = bundle.translation.untrained if isinstance(bundle, ReleaseView) else frozenset()
        self._is_english = bundle.vocabulary.is_english
        self._rewriter, self._filter, self._k, self._threshold = rewriter, code_filter, k, threshold
        self._review_below = review_below
        # A note names one thing again and again, and each of its spans stores the candidates.
        self._candidates = lru_cache(maxsize=2048)(_Candidates(self._coder))

    def rows(self, ranked: Ranked) -> list[RankedRow]:
        cells = np.empty(ranked.answers.shape, _CELL)
        cells["answer"], cells["confidence"] = ranked.answers, ranked.confidences.round(_DIGITS)
        cells["loss"] = ranked.losses.round(_DIGITS)
        packed = [row[:count].tobytes() for row, count in zip(cells, (ranked.answers != EMPTY).sum(1), strict=True)]
        best = cells["answer"][:, 0].tolist(), cells["confidence"][:, 0].tolist()
        return list(map(RankedRow, *best, ranked.overruled.tolist(), packed))

    def answer(self, text: str, query: Query, row: RankedRow) -> Link:
        answer, confidence, overruled, cells = row
        rewritten = self._rewriter.spell_out(query)
        if answer == EMPTY:
            reason = "conflicts_with_patient" if overruled else "no_candidates"
            return self.abstain(text, reason, rewritten, (), query.assertion, query.triggers)
        code, description = self._coder.spell(answer)
        candidates: Any = partial(self._candidates, cells)
        if query.is_normal and confidence >= self._threshold and kind_of(code, self._ontology.system) is Kind.STATUS:
            # A normal examination or delivery is a reason for a visit.
            query = query._replace(assertion=PRESENT, triggers=(), is_normal=False)
        if query.is_normal or self._rules.is_no_diagnosis(text):
            confidence, candidates = 0.0, tuple(each._replace(confidence=0.0) for each in candidates())
        if confidence < self._threshold:
            reason = "conflicts_with_patient" if overruled else "low_confidence"
            link = self.abstain(text, reason, rewritten, (), query.assertion, query.triggers)
            return changed(link, confidence=confidence, candidates=candidates)
        details = self._coder.details(answer, query)
        return Link(
            text=text,
            rewritten=rewritten,
            code=code,
            description=description,
            billable=True,
            ancestors=self._coder.ancestors(answer),
            confidence=confidence,
            candidates=candidates,
            system=self._ontology.system,
            release=self._ontology.release,
            defaulted=details.defaulted,
            additional=details.additional,
            needs_review=confidence < self._review_below or details.overstates or overruled or code in self._untrained,
            assertion=assertion_of_title(description) if query.assertion == PRESENT else query.assertion,
            triggers=query.triggers,
        )

    def abstain(
        self,
        text: str,
        reason: str,
        rewritten: str = "",
        candidates: tuple[Candidate, ...] = (),
        assertion: str | None = None,
        triggers: tuple[Trigger, ...] = (),
    ) -> Link:
        return Link(
            text=text,
            rewritten=rewritten,
            confidence=candidates[0].confidence if candidates else 0.0,
            reason=reason,
            candidates=candidates,
            system=self._ontology.system,
            release=self._ontology.release,
            assertion=assertion,
            triggers=triggers,
        )

    def typed(self, typed: TypedCode, of_words: Link, patient: Mention | None, rules: Rules) -> Link:
        """The Link of a mention with a code in it, given the Link of the words beside the code."""
        choices = [code for code in typed.choices if self._filter.allows(code)]
        allowed = bool(choices)
        if patient is not None:
            choices = [code for code in choices if self._coder.patients.fits(self._ontology._require(code)[0], patient)]
        stated = read_string(of_words.text, rules) if self._is_english else None
        assertion, triggers = stated.assessment[:2] if stated else (of_words.assertion, ())
        assertion = assertion or (PRESENT if self._is_english else None)
        has_words = of_words.reason != "empty"
        if has_words and typed.problem and (of_words.code in choices or typed.problem == "unknown_code"):
            return replace(of_words, needs_review=True, triggers=triggers)
        if not choices:
            reason = "conflicts_with_patient" if allowed else "excluded_code" if typed.choices else "unknown_code"
            return self.abstain(of_words.text, reason, typed.code, (), assertion, triggers)
        # There is no evidence to calibrate here, so each reading of the text gets an equal share.
        contradicted = of_words.code is not None and of_words.code not in typed.choices
        readings = len(typed.choices) * (2 if contradicted or typed.problem == "ambiguous_code" else 1)
        share = 0.0 if typed.problem == "unknown_code" else round(1 / readings, _DIGITS)
        candidates = [Candidate(code, self._ontology[code].description, share) for code in choices[: self._k]]
        if contradicted:
            rival = of_words.candidates[0]
            candidates.append(rival._replace(confidence=min(share, rival.confidence)))
        shown = tuple(candidates[: self._k])
        if share < self._threshold:
            return self.abstain(
                of_words.text, typed.problem or "low_confidence", typed.code, shown, assertion, triggers
            )
        concept = self._ontology[choices[0]]
        return replace(
            of_words,
            rewritten=typed.code,
            code=concept.code,
            description=concept.description,
            billable=True,
            ancestors=concept.ancestors,
            confidence=share,
            reason=None,
            candidates=shown,
            defaulted=(),
            additional=self._rules.companions(concept.code, of_words.rewritten.split()),
            needs_review=contradicted or typed.problem is not None,
            assertion=assertion,
            triggers=triggers,
        )

"""Strings to Links. Knows nothing of spaCy."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from .bundle import Bundle
from .candidates.protocol import EMPTY, GeneratorFactory
from .errors import NclError
from .link import Candidate, Link
from .ontology.ranges import CodeFilter
from .ontology.typed import TypedCode, find_typed_code
from .processes import limit_worker_threads
from .ranking.prior import CountPrior
from .ranking.protocol import RankerFactory, merge_answers, reweigh
from .stages import default_generator, default_ranker, default_rewriter
from .text.normalise import BREAK
from .text.query import Batch, Query
from .text.rewrite import Rewriter

MAX_WORDS = 256
MAX_CHARACTERS = 4096
REVIEW_BELOW = 0.9
BATCH_SIZE = 256
_DIGITS = 3
# With repeats in the input, several batches are read to find one batch of new mentions.
_READ_AHEAD = 8


@dataclass(frozen=True)
class Settings:
    k: int = 20
    threshold: float | None = None
    include_codes: Sequence[str] | None = None
    exclude_codes: Sequence[str] | None = None
    cache_size: int = 20_000
    rewriter: Callable[[Bundle], Rewriter] = default_rewriter
    candidates: GeneratorFactory = default_generator
    ranker: RankerFactory = default_ranker
    prior: CountPrior | None = None


class Ranked(NamedTuple):
    """For each query, its distinct answers, best first. A short row ends in EMPTY answers."""

    answers: np.ndarray
    families: np.ndarray
    confidences: np.ndarray
    losses: np.ndarray


class Linker:
    """Safe to call from several threads."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        limit_worker_threads()
        self.bundle, self.settings = bundle, settings
        self._ontology, self._coder = bundle.ontology, bundle.coder
        self._filter = CodeFilter(self._ontology, settings.include_codes, settings.exclude_codes)
        self.rewriter = settings.rewriter(bundle)
        self.generator = settings.candidates(bundle, self._filter.family_mask(bundle.families))
        self.ranker = settings.ranker(bundle)
        self.threshold = self.ranker.threshold if settings.threshold is None else settings.threshold
        self._log_prior = settings.prior.log_weights(bundle) if settings.prior else None
        self._cache: OrderedDict[str, Link] = OrderedDict()
        self._lock = threading.Lock()
        # Most candidates have no confidence to speak of, so all Links can share one object for each such code.
        self._unlikely = _Memo(lambda answer: Candidate(*self._coder.spell(answer), 0.0))

    def link(self, texts: Iterable[str]) -> Iterator[Link]:
        stream, size = iter(texts), BATCH_SIZE
        while chunk := list(islice(stream, size)):
            limit_worker_threads()
            for text in chunk:
                if not isinstance(text, str):
                    raise NclError(f"A mention must be a string, not {type(text).__name__}; use '' for a missing one.")
            links = self._recall(chunk)
            new = [text for text in dict.fromkeys(chunk) if text not in links]
            for start in range(0, len(new), BATCH_SIZE):
                links |= self._remember(self._link_batch(new[start : start + BATCH_SIZE]))
            size = min(BATCH_SIZE * len(chunk) // max(len(new), 1), BATCH_SIZE * _READ_AHEAD)
            yield from map(links.__getitem__, chunk)

    def parse(self, text: str) -> Query | str:
        """The query, or the reason why there is none."""
        if len(text) > MAX_CHARACTERS:
            return "too_long"
        words = self.rewriter.normalise(text)
        count = len(words) - words.count(BREAK)
        if count > MAX_WORDS:
            return "too_long"
        return self.rewriter(words) if count and any(map(str.isalnum, text)) else "empty"

    def rank(self, batch: Batch) -> Ranked:
        depth = self.ranker.depth(self.settings.k)
        pool = self.generator.propose(batch, depth)
        probabilities, losses = self.ranker.rank(batch, pool)
        families = pool.families
        if self._log_prior is not None:
            probabilities = reweigh(probabilities, self._log_prior[families])
        if self.settings.k > depth:
            # Candidates beyond the ranker's own are listed after them, with no confidence.
            further = self.generator.propose(batch, self.settings.k).families
            families = np.hstack([families, further])
            probabilities = np.hstack([probabilities, np.zeros(further.shape)])
            losses = np.hstack([losses, np.full(further.shape, np.nan)])

        answers = np.where(families == EMPTY, EMPTY, self._coder.answers(batch, families))
        if self._filter.is_active:
            distinct = np.unique(answers[answers != EMPTY]).tolist()
            barred = [each for each in distinct if not self._filter.allows(self._unlikely[each].code)]
            answers[np.isin(answers, barred)] = EMPTY
        answers, probabilities, order = merge_answers(answers, probabilities)
        kept = np.arange(len(batch))[:, None], order[:, : self.settings.k]
        return Ranked(answers[kept], families[kept], self.ranker.calibrate(probabilities[kept]), losses[kept])

    def _link_batch(self, texts: list[str]) -> list[Link]:
        rules = self.bundle.rules
        typed = [
            find_typed_code(text, self._ontology, rules) if len(text) <= MAX_CHARACTERS else None for text in texts
        ]
        parsed = [self.parse(code.words if code else text) for text, code in zip(texts, typed, strict=True)]
        queries = [each for each in parsed if isinstance(each, Query)]
        results = iter(self._candidates(self.rank(Batch(queries, self.bundle.vocabulary))) if queries else ())
        links = []
        for text, code, query in zip(texts, typed, parsed, strict=True):
            link = self._answer(text, query, *next(results)) if isinstance(query, Query) else self._abstain(text, query)
            links.append(link if code is None or query == "too_long" else self._typed(code, link))
        return links

    def _candidates(self, ranked: Ranked) -> list[tuple[int, tuple[Candidate, ...]]]:
        """For each query, its best answer and its candidates."""
        confidences, losses = ranked.confidences.round(_DIGITS), ranked.losses.round(_DIGITS)
        filled = ranked.answers != EMPTY
        flat = list(map(self._unlikely.__getitem__, ranked.answers[filled].tolist()))
        confidences, losses = confidences[filled], losses[filled]
        own = ((confidences > 0) | ~np.isnan(losses)).nonzero()[0]
        for at, confidence, loss in zip(own.tolist(), confidences[own].tolist(), losses[own].tolist(), strict=True):
            flat[at] = Candidate(flat[at].code, flat[at].description, confidence, loss if loss == loss else None)
        ends = filled.sum(1).cumsum().tolist()
        rows = (tuple(flat[start:end]) for start, end in zip([0, *ends], ends, strict=False))
        return list(zip(ranked.answers[:, 0].tolist(), rows, strict=True))

    def _answer(self, text: str, query: Query, answer: int, candidates: tuple[Candidate, ...]) -> Link:
        rewritten = self.rewriter.spell_out(query)
        if not candidates:
            return self._abstain(text, "no_candidates", rewritten)
        if self.bundle.rules.is_no_diagnosis(text):
            candidates = tuple(candidate._replace(confidence=0.0) for candidate in candidates)
        code, description, confidence, _ = candidates[0]
        if confidence < self.threshold:
            return self._abstain(text, "low_confidence", rewritten, candidates)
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
            needs_review=confidence < REVIEW_BELOW or details.overstates,
        )

    def _abstain(self, text: str, reason: str, rewritten: str = "", candidates: tuple[Candidate, ...] = ()) -> Link:
        return Link(
            text=text,
            rewritten=rewritten,
            confidence=candidates[0].confidence if candidates else 0.0,
            reason=reason,
            candidates=candidates,
            system=self._ontology.system,
            release=self._ontology.release,
        )

    def _typed(self, typed: TypedCode, of_words: Link) -> Link:
        """The Link of a mention with a code in it, given the Link of the words beside the code."""
        choices = [code for code in typed.choices if self._filter.allows(code)]
        has_words = of_words.reason != "empty"
        if has_words and typed.problem and (of_words.code in choices or typed.problem == "unknown_code"):
            return replace(of_words, needs_review=True)
        if not choices:
            return self._abstain(of_words.text, "excluded_code" if typed.choices else "unknown_code", typed.code)
        # There is no evidence to calibrate here, so each reading of the text gets an equal share.
        contradicted = of_words.code is not None and of_words.code not in typed.choices
        readings = len(typed.choices) * (2 if contradicted or typed.problem == "ambiguous_code" else 1)
        share = 0.0 if typed.problem == "unknown_code" else round(1 / readings, _DIGITS)
        candidates = [Candidate(code, self._ontology[code].description, share) for code in choices[: self.settings.k]]
        if contradicted:
            rival = of_words.candidates[0]
            candidates.append(rival._replace(confidence=min(share, rival.confidence)))
        shown = tuple(candidates[: self.settings.k])
        if share < self.threshold:
            return self._abstain(of_words.text, typed.problem or "low_confidence", typed.code, shown)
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
            additional=self.bundle.rules.companions(concept.code, frozenset(of_words.rewritten.split())),
            needs_review=contradicted or typed.problem is not None,
        )

    def _recall(self, texts: list[str]) -> dict[str, Link]:
        with self._lock:
            found = {text: self._cache[text] for text in texts if text in self._cache}
            for text in found:
                self._cache.move_to_end(text)
        return found

    def _remember(self, links: list[Link]) -> dict[str, Link]:
        by_text = {link.text: link for link in links}
        if self.settings.cache_size:
            with self._lock:
                self._cache.update((text, link) for text, link in by_text.items() if link.reason != "too_long")
                while len(self._cache) > self.settings.cache_size:
                    self._cache.popitem(last=False)
        return by_text


class _Memo(dict[int, Candidate]):
    def __init__(self, make: Callable[[int], Candidate]) -> None:
        self._make = make

    def __missing__(self, answer: int) -> Candidate:
        return self.setdefault(answer, self._make(answer))

"""Strings to Links. Knows nothing of spaCy."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, TypeVar

import numpy as np

from ..candidates.protocol import EMPTY, GeneratorFactory
from ..context.rules import Rules, built_in
from ..context.stated import Stated, read_string
from ..errors import NclError
from ..link import CONFIDENT, FAMILY, HISTORICAL, NEGATED, PRESENT, Link
from ..mention import Mention
from ..model.bundle import Bundle, ReleaseView, default_rewriter
from ..model.runtime import limit_worker_threads
from ..ontology.code_filter import CodeFilter
from ..ontology.typed import find_typed_code
from ..ranking.prior import CountPrior
from ..ranking.protocol import RankerFactory, merge_answers, reweigh
from ..text.cues import History, drop_evidence
from ..text.normalise import BREAK
from ..text.query import Batch, Query
from ..text.rewrite import Rewriter
from ..text.vocabulary import UNKNOWN
from .known_terms import KnownTerms
from .respelling import Respeller, is_slip
from .results import Ranked, RankedRow, Results
from .stages import default_generator, default_ranker

MAX_WORDS = 256
MAX_CHARACTERS = 4096
BATCH_SIZE = 256
# With repeats in the input, several batches are read to find one batch of new mentions.
_READ_AHEAD = 8
_RANKED_KEPT = 10_000
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class _Cache(Generic[_Key, _Value]):
    """The least recently used go first."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[_Key, _Value] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, keys: Iterable[_Key]) -> dict[_Key, _Value]:
        with self._lock:
            found = {each: self._values[each] for each in keys if each in self._values}
            for each in found:
                self._values.move_to_end(each)
        return found

    def remember(self, items: Iterable[tuple[_Key, _Value]]) -> None:
        if self._size:
            with self._lock:
                self._values.update(items)
                while len(self._values) > self._size:
                    self._values.popitem(last=False)


@dataclass(frozen=True)
class Settings:
    k: int = 20
    threshold: float | None = None
    include_codes: Sequence[str] | None = None
    exclude_codes: Sequence[str] | None = None
    cache_size: int = 50_000
    rewriter: Callable[[Bundle], Rewriter] = default_rewriter
    candidates: GeneratorFactory = default_generator
    ranker: RankerFactory = default_ranker
    prior: CountPrior | None = None
    # None stands for the built-in ones.
    rules: Rules | None = None
    release: str | None = None
    review_below: float | None = None


class Linker:
    """Safe to call from several threads."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        limit_worker_threads()
        source, bundle = bundle.source, bundle.in_release(settings.release)
        self.bundle, self.settings = bundle, settings
        self._translation = bundle.translation if isinstance(bundle, ReleaseView) else None
        self._in_releases: dict[str, Linker] = {}
        self._ontology, self._coder, self._source_coder = bundle.ontology, bundle.coder, source.coder
        self._filter = CodeFilter(self._ontology, settings.include_codes, settings.exclude_codes)
        allowed = self._filter.family_mask(bundle.families)
        if self._translation:
            allowed = self._translation.family_mask(allowed, self._filter.allows)
        self.rewriter = settings.rewriter(source)
        self.generator = settings.candidates(source, allowed)
        self.ranker = settings.ranker(source)
        self.threshold = self.ranker.threshold if settings.threshold is None else settings.threshold
        self.review_below = CONFIDENT if settings.review_below is None else settings.review_below
        self._log_prior = settings.prior.log_weights(source) if settings.prior else None
        self.rules = settings.rules or built_in()
        # With the default settings, what `ncl_mentions` has linked is not linked again by `ncl_linker`.
        self._cache = bundle.stage(_shared_cache) if settings == Settings() else _Cache(settings.cache_size)
        self._ranked: _Cache[Hashable, RankedRow] = _Cache(min(settings.cache_size, _RANKED_KEPT))
        self._results = Results(bundle, self.rewriter, self._filter, settings.k, self.threshold, self.review_below)

    def link(self, mentions: Iterable[str | Mention]) -> Iterator[Link]:
        # A stream may be slow, so it is read far ahead only once it has shown many repeats.
        stream, size = iter(mentions), BATCH_SIZE * (_READ_AHEAD if isinstance(mentions, Sized) else 1)
        while chunk := list(islice(stream, size)):
            limit_worker_threads()
            if not all(issubclass(kind, str | Mention) for kind in set(map(type, chunk))):
                wrong = next(type(each).__name__ for each in chunk if not isinstance(each, str | Mention))
                raise NclError(f"A mention must be a string, not {wrong}; use '' for a missing one.")
            distinct = dict.fromkeys(chunk)
            links = self._cache.recall(distinct)
            new = [each for each in distinct if each not in links]
            for start in range(0, len(new), BATCH_SIZE):
                batch = new[start : start + BATCH_SIZE]
                links.update(zip(batch, self._link_batch(batch), strict=True))
            # An over-long text costs nothing to refuse again, and could be of any size.
            self._cache.remember((each, links[each]) for each in new if links[each].reason != "too_long")
            size = min(BATCH_SIZE * len(chunk) // max(len(new), 1), BATCH_SIZE * _READ_AHEAD)
            yield from map(links.__getitem__, chunk)

    def in_release(self, release: str | None) -> "Linker":
        """A linker with the same model and settings that answers in a release. None is this one's."""
        if release is None or release == self._ontology.release:
            return self
        if release not in self._in_releases:
            self._in_releases.setdefault(release, Linker(self.bundle, replace(self.settings, release=release)))
        return self._in_releases[release]

    def allows(self, code: str) -> bool:
        return self._filter.allows(code)

    def knows(self, text: str) -> bool:
        """Whether the text has the terms of an alias."""
        return self._is_known(self.rewriter.normalise(text))

    def parse(self, text: str, patient: Mention | None = None) -> Query | str:
        """The query, or the reason why there is none."""
        if len(text) > MAX_CHARACTERS:
            return "too_long"
        words = self.rewriter.normalise(text)
        count = len(words) - words.count(BREAK)
        if count > MAX_WORDS:
            return "too_long"
        if not count or not any(map(str.isalnum, text)):
            return "empty"
        if not self.bundle.vocabulary.is_english:
            query = self.rewriter(words)
        elif (stated := read_string(text, self.rules)) is None:
            query = self._query(words)
        else:
            query = self._asserted(text, words, stated)
        return query if patient is None else query._replace(patient=patient)

    def _query(self, words: list[str]) -> Query:
        if (plain := drop_evidence(words)) != words and not self._is_known(words):
            words = plain
        query = self.rewriter(words)
        is_unknown = UNKNOWN in query.ids or query.corrections and not self._is_sure(words, query.tokens)
        respelt = self.bundle.stage(Respeller)(words) if is_unknown and not self.bundle.vocabulary.is_custom else None
        return query if respelt is None else self.rewriter(respelt)._replace(corrections=1)

    def _is_sure(self, words: list[str], corrected: list[str]) -> bool:
        """False for "adisons disease" as "adhesions disease", which is known but sounds unlike it."""
        changed = (pair for pair in zip(words, corrected, strict=False) if pair[0] != pair[1])
        return all(is_slip(*pair) for pair in changed) and self._is_known(corrected)

    def _is_known(self, words: list[str]) -> bool:
        return self.bundle.stage(KnownTerms).has_wording(words)

    def _asserted(self, text: str, words: list[str], stated: Stated) -> Query:
        assertion, triggers, history = stated.assessment
        start, end = stated.condition
        if history is not History.NONE and assertion != NEGATED and stated.is_led:
            # The model has learned the words of a history, and which of them leave a condition active.
            query = self._query(self.rewriter.normalise(text[triggers[0].start : end]))
            if history is History.PERSONAL or query.history is history:
                return query._replace(triggers=triggers if query.assertion == assertion else ())
        condition = self.rewriter.normalise(text[start:end])
        is_family = assertion == FAMILY or history is History.FAMILY
        # "Suspected child abuse" has a code of its own. "No appetite" has too, and is a finding and no denial,
        # and "sibling rivalry" is no condition of a sibling.
        is_compound = is_family and stated.is_led and history is History.NONE and triggers[0].end + 1 == start
        is_worded = "?" not in text and all(any(map(str.isalpha, each.text)) for each in triggers)
        is_own_wording = end > start and (is_compound or not is_family) and is_worded and self._is_known(words)
        if is_own_wording or len(condition) == condition.count(BREAK) and not stated.is_normal:
            query = self.rewriter(words)
            if assertion in (PRESENT, FAMILY) or assertion == NEGATED and (stated.is_led or stated.is_normal):
                return query
        elif stated.is_normal:
            query = self.rewriter(words)._replace(is_normal=True)
        else:
            query = self._query(["family", "history", "of", *condition] if is_family else condition)
            query = query._replace(history=History.PERSONAL) if assertion == HISTORICAL else query
        return query if assertion == PRESENT else query._replace(assertion=assertion, triggers=triggers)

    def rank(self, batch: Batch) -> Ranked:
        depth = self.ranker.depth(self.settings.k)
        pool = self.generator.propose(batch, depth)
        probabilities, losses, offsets, scales = self.ranker.rank(batch, pool)
        families = pool.families
        if self._log_prior is not None:
            probabilities = reweigh(probabilities, self._log_prior[families])
        if self.settings.k > depth:
            # Candidates beyond the ranker's own are listed after them, with no confidence.
            further = self.generator.propose(batch, self.settings.k).families
            families = np.hstack([families, further])
            probabilities = np.hstack([probabilities, np.zeros(further.shape)])
            losses = np.hstack([losses, np.full(further.shape, np.nan)])
            offsets = np.hstack([offsets, np.zeros(further.shape)])

        answers = np.where(families == EMPTY, EMPTY, self._source_coder.answers(batch, families))
        if self._translation:
            answers = self._translation.answers(answers, batch)
        overruled = _rule_out_conflicts(answers, probabilities, families != EMPTY)
        if self._filter.is_active:
            distinct = set(answers[answers != EMPTY].tolist())
            barred = [each for each in distinct if not self._filter.allows(self._coder.spell(each)[0])]
            answers[np.isin(answers, barred)] = EMPTY
        answers, probabilities, order = merge_answers(answers, probabilities)
        kept = np.arange(len(batch))[:, None], order[:, : self.settings.k]
        confidences = self.ranker.calibrate(probabilities[kept], offsets[kept][:, 0]) * np.reshape(scales, (-1, 1))
        return Ranked(answers[kept], families[kept], confidences, losses[kept], overruled)

    def _link_batch(self, mentions: list[str | Mention]) -> list[Link]:
        rules = self.bundle.rules
        texts = [each if isinstance(each, str) else each.text for each in mentions]
        patients = [None if isinstance(each, str) else each for each in mentions]
        typed = [
            find_typed_code(text, self._ontology, rules) if len(text) <= MAX_CHARACTERS else None for text in texts
        ]
        parsed = [
            self.parse(code.words if code else text, patient)
            for text, code, patient in zip(texts, typed, patients, strict=True)
        ]
        results, ranked = self._results, iter(self._rows([each for each in parsed if isinstance(each, Query)]))
        links = []
        for text, code, query, patient in zip(texts, typed, parsed, patients, strict=True):
            link = (
                results.answer(text, query, next(ranked)) if isinstance(query, Query) else results.abstain(text, query)
            )
            links.append(
                link if code is None or query == "too_long" else results.typed(code, link, patient, self.rules)
            )
        return links

    def _rows(self, queries: list[Query]) -> list[RankedRow]:
        """Mentions that differ only in case, spelling or shorthand are ranked once."""
        keys = [query.key for query in queries]
        rows = self._ranked.recall(keys)
        if new := {key: query for key, query in zip(keys, queries, strict=True) if key not in rows}:
            ranked = self._results.rows(self.rank(Batch(list(new.values()), self.bundle.vocabulary)))
            rows.update(zip(new, ranked, strict=True))
            self._ranked.remember(zip(new, ranked, strict=True))
        return list(map(rows.__getitem__, keys))


def _shared_cache(bundle: Bundle) -> _Cache[str | Mention, Link]:
    return _Cache(Settings.cache_size)


def _rule_out_conflicts(answers: np.ndarray, probabilities: np.ndarray, proposed: np.ndarray) -> np.ndarray:
    """Shares out the probability of candidates that do not fit the patient. Says for which rows the best was one."""
    conflicts = proposed & (answers == EMPTY)
    if not conflicts.any():
        return np.zeros(len(answers), bool)
    overruled = conflicts[np.arange(len(answers)), probabilities.argmax(1)]
    # Only in part: where the words plainly name a code that cannot be, the runner-up is no more likely to be right.
    probabilities /= np.maximum(1 - (probabilities * conflicts).sum(1, keepdims=True), 0.5)
    probabilities[conflicts] = 0
    return overruled

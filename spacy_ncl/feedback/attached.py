"""Linking with a store attached: its answers apply, its model is used, and uncertain links are pooled."""

import os
import sqlite3
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, repeat
from multiprocessing.reduction import ForkingPickler
from typing import Any

from ..errors import NclError
from ..link import PRESENT, Link
from ..linking.linker import MAX_CHARACTERS, Linker
from ..mention import Mention
from ..model.bundle import Bundle
from .answers import Answer, Context, changed_since, latest_revision
from .overrides import Occurrence, with_answer, with_assertion_in_note
from .pooling import PoolingRule, UncertainLink, pool
from .retrained import MODEL, fingerprint, numbered_folder, promoted_models
from .store import Store, StoreUnavailable
from .wording import wording_key

LinkFunction = Callable[[Iterable[str]], Iterator[Link]]
_MENTIONS_PER_COMMIT = 1024
_MAX_BACKLOG = 10_000
# Seconds to wait for a lock. A store that has just failed is not waited for again.
_TIMEOUT, _TIMEOUT_AFTER_FAULT = 5.0, 0.01


class Feedback:
    """Once it is made, no fault of the store stops linking. Safe to call from several threads."""

    def __init__(self, path: str | os.PathLike[str], rule: PoolingRule, *, context: int = 0) -> None:
        if not isinstance(path, str | os.PathLike):
            raise NclError(f"A feedback store is named by a path, not by {type(path).__name__}; give a file's name.")
        self._store, self._rule, self.context = Store(path, create=True), rule, context
        self._reset()
        try:
            with self._store.reading(_TIMEOUT):
                pass
        except StoreUnavailable as error:
            self._warn_once("read", error)

    def _reset(self) -> None:
        self._lock, self._process = threading.Lock(), os.getpid()
        self._system, self._revision = "", 0
        # By wording key. None where reviewers disagree.
        self._answers: dict[str, Answer | None] = {}
        self._backlog: dict[str, UncertainLink] = {}
        self._faults: set[str] = set()
        self._promoted: dict[str, int] = {}
        # The latest base linker of each release, and the linker that stands in for it.
        self._chosen: dict[str, tuple[Linker, Linker]] = {}

    def link(self, base: Linker, mentions: Iterable[str | Mention]) -> Iterator[Link]:
        """A link is in the store before it is yielded."""
        stream = iter(mentions)
        while chunk := list(islice(stream, _MENTIONS_PER_COMMIT)):
            linker = self.linker(base)
            links = list(linker.link(chunk))
            keys = [_key(link.text, linker) for link in links]
            self._pool(zip(keys, links, repeat(None)), linker)
            for key, link, mention in zip(keys, links, chunk, strict=True):
                yield self._reviewed(key, link, None if isinstance(mention, str) else mention, linker)

    def link_in_notes(
        self, base: Linker, places: Sequence[Occurrence], read: Callable[[LinkFunction], list[Link]]
    ) -> list[Link]:
        """`read` links one wording for each place with the function that it is given, and adds what the note says."""
        linker = self.linker(base)
        keys: list[str] = []
        modelled: list[Link] = []

        def link(wordings: Iterable[str]) -> Iterator[Link]:
            for each in linker.link(wordings):
                keys.append(_key(each.text, linker))
                modelled.append(each)
                yield self._reviewed(keys[-1], each, None, linker)

        links = read(link)
        contexts = (
            place.kept and Context(*place.kept, place.note[place.start : place.end], each.assertion or PRESENT)
            for place, each in zip(places, links, strict=True)
        )
        self._pool(zip(keys, modelled, contexts, strict=True), linker)
        return [
            with_assertion_in_note(each, answer, place) if (answer := self._answer(key, linker)) else each
            for key, each, place in zip(keys, links, places, strict=True)
        ]

    def with_several_codes(self, base: Linker, texts: Iterable[str]) -> set[str]:
        """The texts that reviewers have answered, each as a whole, with more than one code."""
        linker = self.linker(base)
        answers = {text: answer for text in texts if (answer := self._answer(_key(text, linker), linker))}
        links = linker.link(answers)
        return {link.text for link in links if with_answer(link, answers[link.text], None, linker).additional}

    def linker(self, base: Linker) -> Linker:
        """Reads what changed in the store, and gives the linker of the model that is promoted in place of `base`."""
        if self._process != os.getpid():  # The backlog is the parent's to write, and its lock may be held.
            self._lock, self._backlog, self._faults, self._process = threading.Lock(), {}, set(), os.getpid()
        with self._lock:
            if self._system != base.bundle.ontology.system:
                self._system, self._revision, self._answers, self._backlog = base.bundle.ontology.system, 0, {}, {}
            self._attempt("read", self._refresh)
            release = base.bundle.ontology.release
            if release not in self._chosen or self._chosen[release][0] is not base:
                self._chosen[release] = base, self._choose(base, self._promoted)
            return self._chosen[release][1]

    def _refresh(self, db: sqlite3.Connection) -> None:
        revision = latest_revision(db)
        if revision < self._revision:  # An older copy of the store was put back.
            self._revision, self._answers = 0, {}
        for row in changed_since(db, self._system, self._revision):
            if row["state"] == "open":
                self._answers.pop(row["key"], None)
            else:
                self._answers[row["key"]] = Answer.from_row(row) if row["state"] == "answered" else None
        self._revision = revision
        if (promoted := promoted_models(db, self._system)) != self._promoted:
            self._promoted, self._chosen = promoted, {}

    def _choose(self, base: Linker, promoted: dict[str, int]) -> Linker:
        if not promoted:
            return base
        number = promoted.get(fingerprint(base.bundle))
        if number is None:
            _warn(f"The models of {self._store.path} were retrained from another model; run `feedback retrain` again.")
            return base
        try:
            return Linker(Bundle.read(numbered_folder(self._store, number) / MODEL), base.settings)
        except NclError:
            _warn(f"Model {number} of {self._store.path} cannot be read, so it is not used; run `feedback rollback`.")
            return base

    def _answer(self, key: str, linker: Linker) -> Answer | None:
        answer = self._answers.get(key)
        return answer and answer.in_release(linker.bundle.ontology)

    def _reviewed(self, key: str, link: Link, patient: Mention | None, linker: Linker) -> Link:
        if key not in self._answers:
            return link
        answer = self._answer(key, linker)
        return replace(link, needs_review=True) if answer is None else with_answer(link, answer, patient, linker)

    def _pool(self, linked: Iterable[tuple[str, Link, Context | None]], linker: Linker) -> None:
        with self._lock:
            for key, link, context in linked:
                if key in self._backlog:
                    self._backlog[key].count += 1
                    continue
                has_room = len(self._backlog) < _MAX_BACKLOG
                if has_room and not self._answer(key, linker) and (doubts := self._rule.doubts(link)):
                    self._backlog[key] = UncertainLink(link, doubts, context)
            if self._backlog and self._attempt("write", lambda db: pool(db, self._backlog)):
                self._backlog = {}

    def _attempt(self, access: str, work: Callable[[sqlite3.Connection], None]) -> bool:
        transaction = self._store.reading if access == "read" else self._store.writing
        try:
            with transaction(_TIMEOUT_AFTER_FAULT if self._faults else _TIMEOUT) as db:
                work(db)
        except (NclError, OSError) as error:
            self._warn_once(access, error)
            return False
        self._faults.discard(access)
        return True

    def _warn_once(self, access: str, error: Exception) -> None:
        is_new = not self._faults
        self._faults.add(access)
        if is_new:
            _warn(f"Linking goes on, but may miss answers and leave links unpooled: {error}")

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle may be opened anywhere, so this becomes None in it."""
        return type(None), ()


def _key(text: str, linker: Linker) -> str:
    """No wording is stored under the empty key."""
    return wording_key(text, linker.bundle.rules) if len(text) <= MAX_CHARACTERS else ""


def _to_worker(feedback: Feedback) -> tuple[Any, ...]:
    return _in_worker, ({name: vars(feedback)[name] for name in ("_store", "_rule", "context")},)


def _in_worker(settings: dict[str, Any]) -> Feedback:
    feedback = Feedback.__new__(Feedback)
    vars(feedback).update(settings)
    feedback._reset()
    return feedback


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=2)


# Only multiprocessing uses this pickler, and its workers are on this machine.
ForkingPickler.register(Feedback, _to_worker)

"""Linking with a store attached: its answers apply, its model is used, and uncertain links are pooled."""

import os
import sqlite3
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, repeat
from multiprocessing.reduction import ForkingPickler
from typing import Any

from ..errors import NclError
from ..link import Link
from ..linking.linker import MAX_CHARACTERS, Linker
from ..mention import Mention
from ..model.bundle import Bundle
from .answers import Consensus, changed_since, consensus_of, latest_revision
from .overrides import with_answer
from .pooling import PoolingRule, UncertainLink, pool
from .retrained import MODEL, fingerprint, numbered_folder, promoted_models
from .store import Store, StoreUnavailable
from .wording import wording_key

Context = tuple[str, str] | None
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
        self._consensus: dict[str, Consensus] = {}
        self._backlog: dict[str, UncertainLink] = {}
        self._faults: set[str] = set()
        self._promoted: dict[str, int] = {}
        self._chosen: Linker | None = None
        self._chosen_for: tuple[Linker, dict[str, int]] | None = None

    def link(
        self, base: Linker, mentions: Iterable[str | Mention], contexts: Iterable[Context] | None = None
    ) -> Iterator[Link]:
        """A link is in the store before it is yielded."""
        stream = zip(mentions, repeat(None) if contexts is None else contexts, strict=False)
        while chunk := list(islice(stream, _MENTIONS_PER_COMMIT)):
            linker = self.linker(base)
            links = list(linker.link(mention for mention, _ in chunk))
            with self._lock:
                links = [self._review(link, *asked, linker) for link, asked in zip(links, chunk, strict=True)]
                if self._backlog and self._attempt("write", lambda db: pool(db, self._backlog)):
                    self._backlog = {}
            yield from links

    def linker(self, base: Linker) -> Linker:
        """Reads what changed in the store, and gives the linker of the model that is promoted in place of `base`."""
        if self._process != os.getpid():  # The backlog is the parent's to write, and its lock may be held.
            self._lock, self._backlog, self._faults, self._process = threading.Lock(), {}, set(), os.getpid()
        with self._lock:
            if self._system != base.bundle.ontology.system:
                self._system, self._revision, self._consensus, self._backlog = base.bundle.ontology.system, 0, {}, {}
            self._attempt("read", self._refresh)
            wanted = (base, self._promoted)
            if self._chosen is None or wanted != self._chosen_for:
                self._chosen, self._chosen_for = self._choose(*wanted), wanted
            return self._chosen

    def _refresh(self, db: sqlite3.Connection) -> None:
        revision = latest_revision(db)
        if revision < self._revision:  # An older copy of the store was put back.
            self._revision, self._consensus = 0, {}
        self._consensus |= {row["key"]: consensus_of(row) for row in changed_since(db, self._system, self._revision)}
        self._revision, self._promoted = revision, promoted_models(db, self._system)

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

    def _review(self, link: Link, mention: str | Mention, context: Context, linker: Linker) -> Link:
        if len(link.text) > MAX_CHARACTERS:
            return link
        key = wording_key(link.text, linker.bundle.rules)
        consensus = self._consensus.get(key)
        if consensus is not None and consensus.applies_in(linker.bundle.ontology):
            return with_answer(link, consensus.code, None if isinstance(mention, str) else mention, linker)
        pending = self._backlog.get(key)
        if pending is None and len(self._backlog) < _MAX_BACKLOG and (doubts := self._rule.doubts(link)):
            pending = self._backlog[key] = UncertainLink(link, doubts, context)
        if pending is not None:
            pending.count += 1
        return link if consensus is None or consensus.state == "open" else replace(link, needs_review=True)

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

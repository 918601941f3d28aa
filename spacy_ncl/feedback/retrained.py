"""Where a store's retrained models lie, and which of them is in use."""

import hashlib
import json
import sqlite3
from pathlib import Path

from ..model.bundle import Bundle
from .store import Store

MODEL = "model"
REPORT = "report.html"
CHANGES = "changes.json"


def models_folder(store: Store) -> Path:
    return store.path.with_name(store.path.name + ".models")


def numbered_folder(store: Store, number: int) -> Path:
    return models_folder(store) / f"{number:04d}"


def fingerprint(base: Bundle) -> str:
    """A retrained model stands in only for the very model that it was trained from."""
    return base.stage(_fingerprint)


def promoted_models(db: sqlite3.Connection, system: str) -> dict[str, int]:
    """The number of the model in use, by the fingerprint of its base."""
    query = "SELECT base, max(number) FROM models WHERE system = ? AND state = 'promoted' GROUP BY base"
    return dict(db.execute(query, (system,)).fetchall())


def _fingerprint(base: Bundle) -> str:
    return hashlib.sha256(json.dumps(base.checksums()).encode()).hexdigest()

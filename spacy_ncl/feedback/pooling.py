"""Pooling: which links need a reviewer, and writing them to the store."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..link import CONFIDENT, Link
from .answers import Context
from .wording import MAX_WORDING_LENGTH, tidy

# For each word, as a long mention has a high loss however clear it is.
MAX_LOSS = 6.0
MIN_SPREAD = 0.5
# An answer is about a wording, so it cannot help with these.
_UNANSWERABLE = ("empty", "too_long", "excluded_code", "conflicts_with_patient")
_CANDIDATES_KEPT = 20


@dataclass(frozen=True)
class PoolingRule:
    min_confidence: float = CONFIDENT
    max_loss: float = MAX_LOSS
    min_spread: float = MIN_SPREAD

    def doubts(self, link: Link) -> list[str]:
        """The rules that pool a link, if any."""
        if link.reason in _UNANSWERABLE or len(link.text) > MAX_WORDING_LENGTH or _is_number_or_date(link):
            return []
        losses = [candidate.loss for candidate in link.candidates if candidate.loss is not None]
        loss = link.candidates[0].loss if losses else None
        steps = len(link.rewritten.split()) + 1  # COM-AID also predicts the end.
        rules = {
            "abstained": link.code is None,
            "low_confidence": link.code is not None and link.confidence < self.min_confidence,
            "high_loss": loss is not None and loss / steps > self.max_loss,
            "low_spread": len(losses) > 1 and np.std(losses) < self.min_spread,
        }
        return [name for name, applies in rules.items() if applies]


@dataclass
class UncertainLink:
    """An uncertain link, the text on either side of it, and how often its wording came."""

    link: Link
    doubts: list[str]
    context: Context | None
    count: int = 1


def pool(db: sqlite3.Connection, uncertain: Mapping[str, UncertainLink]) -> None:
    """Takes them by wording key. The latest candidates replace earlier ones, which may be an older model's."""
    db.executemany(
        """
        INSERT INTO wordings
            (system, key, text, seen, confidence, doubts, candidates, context, written, context_assertion)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (system, key) DO UPDATE SET
            seen = seen + excluded.seen, confidence = excluded.confidence, doubts = excluded.doubts,
            candidates = excluded.candidates,
            -- The first context stays. Format 1 kept no assertion, so its context gives way to one that has it.
            context = coalesce(CASE WHEN context_assertion IS NULL THEN excluded.context END, context),
            written = coalesce(written, excluded.written),
            context_assertion = coalesce(context_assertion, excluded.context_assertion)
        """,
        (
            (
                each.link.system,
                key,
                tidy(each.link.text),
                each.count,
                each.link.confidence,
                json.dumps(each.doubts),
                json.dumps([(c.code, c.confidence, c.loss) for c in each.link.candidates[:_CANDIDATES_KEPT]]),
                each.context and json.dumps([tidy(each.context.before), tidy(each.context.after)]),
                each.context and tidy(each.context.written),
                each.context and each.context.assertion,
            )
            for key, each in uncertain.items()
        ),
    )


def _is_number_or_date(link: Link) -> bool:
    """Digits in the shape of a code are not: someone can say what an old ICD-9-CM code stands for."""
    return not any(map(str.isalpha, link.text)) and not (link.reason or "").endswith("_code")

"""Whether a model holds its user's wording."""

from collections.abc import Mapping
from typing import Any

HOLDS_WORDING = "It holds its user's wording as text: treat it as patient data."


def holds_wording(meta: Mapping[str, Any]) -> bool:
    return bool(meta.get("answers_taught") or meta.get("shorthand_learned"))

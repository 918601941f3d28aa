"""The model card of a model that was made from another."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...evaluation.card import model_card
from .changes import Changes
from .privacy import HOLDS_WORDING, holds_wording


def extended_card(
    meta: Mapping[str, Any], steps: Sequence[str], changes: Changes | None, shorthand: Mapping[str, str]
) -> str:
    title, _, body = model_card(meta).partition("\n\n")
    sections = [title, f"**{HOLDS_WORDING}**" if holds_wording(meta) else "", body.rstrip(), "## How it was made"]
    sections.append("\n".join(f"- {step}" for step in steps))
    if shorthand:
        sections += ["## Shorthand", "\n".join(f"- {short}: {long}" for short, long in sorted(shorthand.items()))]
    if changes:
        sections += ["## Changes", "\n".join(["```", *changes.lines(), "```"])]
    return "\n\n".join(filter(None, sections)) + "\n"

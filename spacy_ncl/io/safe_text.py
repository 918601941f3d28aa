"""Text that a spreadsheet would run as a formula."""

import re

_PLAIN_NUMBER = re.compile(r"[+-][.,]?\d[\d.,]*(?:[eE][+-]?\d+)?%?")


def looks_like_formula(text: str) -> bool:
    bare = text.strip()
    return bare.startswith(("=", "+", "-", "@")) and not _PLAIN_NUMBER.fullmatch(bare)


def guard_formula(text: str) -> str:
    """The text for a CSV cell, behind an apostrophe if a spreadsheet would run it."""
    return "'" + text if looks_like_formula(text) else text

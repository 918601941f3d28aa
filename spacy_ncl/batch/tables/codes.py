"""The codes in a cell, as people type and export them."""

import re
import unicodedata
from typing import Any

from ...io.rows import MISSING_VALUES, as_text
from ...link import NIL

_CODE = re.compile(r"(?:[A-Z]\d[\dA-Z]|E?\d{3})(?:\.?[\dA-Z]{1,4})?\.?-?", re.IGNORECASE)
_BETWEEN = re.compile(r"""[\s|;,+/:()\[\]"']+""")
# A spreadsheet in much of Europe saves 428.0 so.
_DECIMAL_COMMA = re.compile(r"\d{3},\d\d?")


def codes_in(cell: Any, *, is_icd: bool = True) -> list[str]:
    """One code, a list such as "I10, E11.9", or a code beside its title. Other text comes back whole."""
    if isinstance(cell, list):
        return [code for each in cell for code in codes_in(each, is_icd=is_icd)]
    text = unicodedata.normalize("NFKC", as_text(cell)).strip()
    if text.lower().strip("-=") in MISSING_VALUES or text == NIL:
        return []
    if not is_icd:
        # A user's own code may hold a space or a comma.
        return [code.strip() for code in text.split("|") if code.strip()]
    if _DECIMAL_COMMA.fullmatch(text):
        return [text.replace(",", ".")]
    words = [word for word in _BETWEEN.split(text) if word]
    if all(any(map(str.isdigit, word)) for word in words):
        codes = words
    else:
        # Among words, only its place or its dot tells a code from "vitamin B12".
        codes = [word for at, word in enumerate(words) if _CODE.fullmatch(word) and (not at or "." in word[:-1])]
    return list(dict.fromkeys(code.removesuffix("-") for code in codes)) or [text]

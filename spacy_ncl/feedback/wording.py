"""When two mentions are the same wording."""

import unicodedata

from ..ontology.rules import Rules

# Anything longer is a passage, which one code cannot answer and which will not come again.
MAX_WORDING_LENGTH = 300
_TYPOGRAPHY = str.maketrans(dict.fromkeys("‘’ʼ`", "'") | dict.fromkeys("“”", '"') | dict.fromkeys("‐‑‒–—−", "-"))


def tidy(text: str) -> str:
    """On one line, and without the characters that a database or a spreadsheet cannot hold."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in text if unicodedata.category(char) != "Cf")
    return " ".join(text.split())


def wording_key(text: str, rules: Rules) -> str:
    """Ignores case, spacing, typography and closing punctuation. It is stored, so it must not change."""
    text = tidy(text if text.isascii() else unicodedata.normalize("NFKC", text)).translate(_TYPOGRAPHY)
    text = text.rstrip(" .,;:")
    # "ALL" is a leukaemia, and "all" is not.
    capitals_matter = text.isupper() and rules.is_no_diagnosis(text.lower()) and not rules.is_no_diagnosis(text)
    return text if capitals_matter else text.casefold()

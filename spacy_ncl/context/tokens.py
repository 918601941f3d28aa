"""A sentence as the tokens that triggers are written in, so that case and spacing cannot matter."""

import re
from collections.abc import Container
from typing import NamedTuple

TICKED, UNTICKED = "☒", "☐"
_TOKEN = re.compile(
    # Most tokens are plain words, and trying those first spares them the other patterns.
    r"(?-i:[A-Za-z]+)(?![^ ,])(?<!nt)(?<!nnot)|(?=\S)(?:"
    r"(?P<ticked>[\[(]\s*[x✓✔√+*]\s*[\])]|[☒☑✓✔✅⊠✗✘◉]|_+x_+|●)|(?P<unticked>[\[(]\s*(?:[-–_]\s*)?[\])]|[☐□❑◻◯○]|_{2,}(?!x))"
    r"|(?P<dotted>(?:[a-z]\.){1,3}[a-z]\b)|(?P<clipped>[a-z]+n['’]t\b|cannot\b|(?:does|did|do|is|has|ca)nt\b)"
    r"|(?:[rhswcfde]/[opwhtse](?:'d|ut)?|2/2)(?![\w/])|(?<!\w)[-+]ve\b|\d+\.\d+|[^\W_]+|['’]s\b"
    r"|(?P<minus>(?<![^\s,;:])[-–](?=[^\W\d_]))|(?P<dash>(?<!\w)[-–—]+|[-–—]+(?!\w)|[–—])|\?+|[,;:()/=|+&])",
    re.I,
)
_FIXED = {"ticked": TICKED, "unticked": UNTICKED, "dash": "-", "minus": "−"}
_SPELLINGS = {"’s": "'s", "&": "and", "??": "?", "???": "?", "w": "with"}
_CLIPPED = {"ca": "can", "wo": "will"}


class Tokens(NamedTuple):
    keys: list[str]
    starts: list[int]
    ends: list[int]


def tokenize(text: str, *places: tuple[int, int], skipped: Container[str] = ()) -> Tokens:
    """The tokens of these stretches of the text, end to end."""
    keys: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    for place in places:
        for match in _TOKEN.finditer(text, *place):
            key, kind, (start, end) = match[0].lower(), match.lastgroup, match.span()
            if kind == "clipped":
                verb = re.sub(r"n['’o]?t$", "", key)
                keys.append(_CLIPPED.get(verb, verb))
                starts.append(start)
                ends.append(end)
                key = "not"
            elif kind is not None:
                key = _FIXED.get(kind, key)
            elif key in skipped:
                continue
            keys.append(_SPELLINGS.get(key, key))
            starts.append(start)
            ends.append(end)
    return Tokens(keys, starts, ends)

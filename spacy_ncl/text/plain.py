"""Text in any language to words, with no English shorthand."""

import re
import unicodedata

from .normalise import BREAK

_BREAKS = ",;:()[]"
_SIGNS = "+<>%"
_TOKEN = re.compile(r"\d+\.\d+|[^\s.]+")
# Marks in this block are accents, which people leave out. Other scripts' marks are vowels or tell words apart.
_ACCENTS = range(0x300, 0x370)
_WRITTEN_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA")


class _Spacing(dict[int, str]):
    """For `str.translate`: what each character becomes, so that spaces part the words."""

    def __missing__(self, point: int) -> str:
        char = chr(point)
        category = unicodedata.category(char)
        if point in _ACCENTS or category == "Cf":
            spaced = ""
        elif char in _BREAKS:
            spaced = f" {BREAK} "
        elif char in _SIGNS or unicodedata.name(char, "").startswith(_WRITTEN_WITHOUT_SPACES):
            spaced = f" {char} "
        else:
            spaced = char if category[0] in "LMN" or char == "." else " "
        return self.setdefault(point, spaced)


_SPACING = _Spacing()


def plain_words(text: str) -> list[str]:
    """In capitals: every English rule is written in lower case, so none can take "no" or "os" for a cue."""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return _TOKEN.findall(folded.translate(_SPACING).upper())

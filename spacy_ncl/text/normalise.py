"""Any string to words: English in lower case with its shorthand spelled out, other languages as they stand."""

import re
import unicodedata
from collections.abc import Mapping

BREAK = ","

_PREFIXES = "anti|co|extra|hyper|hypo|infra|inter|intra|multi|peri|poly|post|pre|re|retro|sub|supra|trans|un"
_DETACHED_PREFIX = re.compile(rf"\b(?:(non|hyper|hypo)[- ]|({_PREFIXES})-)(?=[a-z]{{4}}|st\b|op\b)")
_OPTIONAL_PLURAL_OR_APOSTROPHE = re.compile(r"\(e?s\)|'(?!s\b)")
# Problem lists end an entry with "(HCC)" if it counts for risk adjustment. It does not mean liver cancer there.
_RISK_ADJUSTMENT_TAG = re.compile(r"(?<=\S) ?\((?:(?:cms|hhs)[-/ ])?hcc\)$")
_TOKEN = re.compile(r"\d+\.\d+|[^\W_]+(?:'s)?(?:/[^\W_]+(?:'s)?)*|[,;:()\[\]&+<>%]| - ")
_LETTERS_THEN_NUMBER = re.compile(r"([a-z]{2,})(\d[ab]?)")
_PUNCTUATION = str.maketrans(dict.fromkeys("‘’ʼ`", "'") | dict.fromkeys("‐‑‒–—−", "-") | {"⁄": "/"})

_FIXED = {
    **dict.fromkeys([",", ";", ":", "(", ")", "[", "]", " - "], BREAK),
    **{"&": "and", "+": "positive", "<": "less than", ">": "greater than", "%": "percent", "w": "with"},
    **{"ii": "2", "iii": "3", "vi": "6", "vii": "7", "viii": "8", "iia": "2a", "iib": "2b"},
    **{"iiia": "3a", "iiib": "3b", "iiic": "3c", "one": "1", "two": "2", "three": "3", "four": "4", "five": "5"},
    **{"1st": "first", "2nd": "second", "3rd": "third", "4th": "fourth", "5th": "fifth"},
}
# These are numerals only after a word that is counted: "stage iv", but "iv drug use".
NUMERALS = {"i": "1", "iv": "4", "v": "5"}
_COUNTED = frozenset(["stage", "type", "grade", "class", "factor", "level", "zone", "disease", "mellitus", "nerve"])
_SIDE_LETTERS = {"r": "right", "l": "left"}
_BY_NEIGHBOUR = frozenset([*NUMERALS, *_SIDE_LETTERS])
_EAR_SIDES = {"ad": "right", "as": "left", "au": "bilateral"}
_OF_THE_EAR = (
    "oti",
    "oto",
    "otal",
    "ear",
    "hearing",
    "tinnitus",
    "cerumen",
    "tympan",
    "eustachian",
    "cholesteatoma",
    "meniere",
)
_NOT_A_SIDE_BEFORE = frozenset(["spine", "s", "dopa", "wave", "chain", "1", "2", "3", "4", "5"])
_BREAKS = ",;:()[]"
_SIGNS = "+<>%"
_PLAIN_TOKEN = re.compile(r"\d+\.\d+|[^\s.]+")
# Marks in this block are accents, which people leave out. Other scripts' marks are vowels or tell words apart.
_ACCENTS = range(0x300, 0x370)
_WRITTEN_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA")


class Normaliser:
    """Splits text into words. Punctuation that ends a phrase becomes `BREAK`."""

    def __init__(self, abbreviations: Mapping[str, str]) -> None:
        self._expansions = {short: long.split() for short, long in _FIXED.items()}
        # Long forms are split like any other text, so that "non-ST" agrees with the titles.
        self._expansions |= {short: self(long) for short, long in abbreviations.items()}

    def __call__(self, text: str) -> list[str]:
        is_word = len(text) > 1 and text.isascii() and text.isalpha() and text.islower()
        if is_word and text not in self._expansions:
            return [text]
        words: list[str] = []
        for token in _TOKEN.findall(_fold(text)):
            expansion = self._expansions.get(token)
            if expansion is not None:
                words += expansion
            elif token.isalpha():
                words.append(token)
            else:
                words += self._split(token)
        for position, word in () if _BY_NEIGHBOUR.isdisjoint(words) else enumerate(words):
            if word in NUMERALS and position and words[position - 1] in _COUNTED:
                words[position] = NUMERALS[word]
            elif word in _SIDE_LETTERS and _NOT_A_SIDE_BEFORE.isdisjoint(words[position + 1 : position + 2]):
                words[position] = _SIDE_LETTERS[word]
        if len(words) > 1 and words[-1] in _EAR_SIDES and any(word.startswith(_OF_THE_EAR) for word in words):
            words[-1] = _EAR_SIDES[words[-1]]
        return words

    def _split(self, token: str) -> list[str]:
        if "/" in token:
            return [word for part in token.split("/") for word in self._expansions.get(part) or self._split(part)]
        if token.endswith("'s"):
            # "UTI's" is a plural of shorthand, but a clipped word with a possessive is somebody's name.
            name = token[:-2]
            expansion = self._expansions.get(name, [name])
            return [name] if expansion[0].startswith(name) else expansion
        match = _LETTERS_THEN_NUMBER.fullmatch(token)
        if match and (match[1] in self._expansions or match[1] in _COUNTED):
            return [*self._expansions.get(match[1], [match[1]]), match[2]]
        return [token]


def _fold(text: str) -> str:
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
        visible = (char for char in decomposed if unicodedata.category(char) not in ("Mn", "Cf"))
        text = "".join(visible).translate(_PUNCTUATION)
    text = " ".join(text.lower().split())
    # The plain tests are far quicker than the patterns.
    if "s)" in text or "'" in text:
        text = _OPTIONAL_PLURAL_OR_APOSTROPHE.sub("", text)
    if "-" not in text and "non " not in text and "hyper " not in text and "hypo " not in text:
        return text
    return _DETACHED_PREFIX.sub(lambda match: match[1] or match[2], _RISK_ADJUSTMENT_TAG.sub("", text))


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
    return _PLAIN_TOKEN.findall(folded.translate(_SPACING).upper())

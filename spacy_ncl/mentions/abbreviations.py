"""Abbreviations that a text defines for itself, found as Schwartz and Hearst (2003) describe."""

import re

_BRACKETED = re.compile(r"\(([^()\n]{2,80})\)")
_SHORT = re.compile(r"(?=\w*[A-Z]\w*[A-Z\d])[A-Za-z][A-Za-z\d]{1,7}")
_WORD = re.compile(r"[^\W_]+")
_PHRASE_END = re.compile(r"[.,;:()]")
_LOOK_BACK = 120


class Abbreviations:
    def __init__(self, text: str) -> None:
        self.long_forms: dict[str, str] = {}
        for match in _BRACKETED.finditer(text):
            before = _PHRASE_END.split(text[max(0, match.start() - _LOOK_BACK) : match.start()])[-1].split()
            inside = match[1].strip()
            if _SHORT.fullmatch(inside):
                short, long = inside, _long_form(inside, before)
            elif before and _SHORT.fullmatch(before[-1]):
                short, long = before[-1], _long_form(before[-1], inside.split())
                long = long if long == inside else None
            else:
                continue
            if long:
                self.long_forms.setdefault(short, long)
        # A long form may hold another abbreviation, as in "rheumatic MS (RMS)".
        self.long_forms = {short: self.expand(long) for short, long in self.long_forms.items()}

    def expand(self, wording: str) -> str:
        return _WORD.sub(lambda word: self.long_forms.get(word[0], word[0]), wording) if self.long_forms else wording


def _long_form(short: str, words: list[str]) -> str | None:
    """The last few words, where they hold the letters of `short` in order and start with its first."""
    letters = (short[:-1] if short.endswith("s") else short).lower()
    words = words[-min(len(letters) + 5, len(letters) * 2) :]
    initials = "".join(word[0] for word in words).lower()
    if initials.endswith(letters):
        return " ".join(words[-len(letters) :])
    for start in reversed(range(len(words))):
        long = " ".join(words[start:])
        if len(long) > len(short) + 2 and short not in words[start:] and _spells(letters, long.lower()):
            return long
    return None


def _spells(letters: str, long: str) -> bool:
    """Its last word must give a letter too, or "pneumonia today (PNA)" would define the wrong thing."""
    rest = iter(long)
    return long[0] == letters[0] and all(letter in rest for letter in letters) and letters[-1] in long.split()[-1]

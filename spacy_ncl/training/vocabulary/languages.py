"""The languages that `--language` takes."""

from typing import NamedTuple

import snowballstemmer

from ...errors import NclError

# Each with its name in Snowball, and in the UMLS.
_LISTED = (
    "ar arabic ARA, ca catalan -, cs czech CZE, da danish DAN, de german GER, el greek GRE, en english ENG, "
    "es spanish SPA, et estonian EST, eu basque BAQ, fi finnish FIN, fr french FRE, he hebrew HEB, hi hindi -, "
    "hr croatian SCR, hu hungarian HUN, id indonesian -, it italian ITA, ja japanese JPN, ko korean KOR, "
    "lt lithuanian LIT, lv latvian LAV, nl dutch DUT, no norwegian NOR, pl polish POL, pt portuguese POR, "
    "ro romanian -, ru russian RUS, sv swedish SWE, tr turkish TUR, uk ukrainian UKR, zh chinese CHI"
)


class Language(NamedTuple):
    code: str
    name: str
    in_umls: str | None

    @property
    def stemmer(self) -> str | None:
        return self.name if self.name in snowballstemmer.algorithms() else None

    def stems(self, words: list[str]) -> list[str]:
        return snowballstemmer.stemmer(self.stemmer).stemWords(map(str.lower, words)) if self.stemmer else words


# spaCy's code for no language in particular.
UNSTATED = Language("xx", "unstated", None)
LANGUAGES = {
    code: Language(code, name, None if umls == "-" else umls) for code, name, umls in map(str.split, _LISTED.split(","))
} | {UNSTATED.code: UNSTATED}


def choose_language(asked: str | None, stated_by_file: str) -> Language:
    if asked is None:
        return LANGUAGES.get(stated_by_file, UNSTATED)
    if asked.lower() not in LANGUAGES:
        raise NclError(f"The language '{asked}' is not known; choose from {', '.join(LANGUAGES)} (xx is any other).")
    return LANGUAGES[asked.lower()]

"""Which codes fit a patient's age and sex.

Age limits are the Medicare Code Editor's own. Its sex edits ended in 2024, so sex is read from the titles.
"""

import re
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from ..mention import OLDEST, Mention
from .releases import read_package_table
from .tree import Ontology

FORMAT_VERSION = 1
AGE_LIMITS = Path(__file__).with_name("age_limits.json")
# The editor's age groups, in whole years.
AGE_GROUPS = {"newborn": (0, 0), "pediatric": (0, 17), "maternity": (9, 64), "adult": (15, OLDEST)}
_SEXES = {
    "female": re.compile(
        r"\b(?:female|vagina(?!lly)|vaginit|vulv|uter(?:us|i\b|ine|o)|ovar|cervix|cervicit|fallopian|endometri|bartholin"
        r"|(?:post|pre)?menopaus|(?:pre)?menstrua|gynecological|intrauterine contra|pregnan|obstetric|puerper)"
    ),
    "male": re.compile(
        r"\b(?:male|prostat|testis|testes|testicular|penis|penile|scrot|epididym|seminal|spermat|erectile|orchitis"
        r"|balanitis|circumcision|vasectomy|hypospadias)"
    ),
}
# These speak of somebody else, or of either sex.
_EITHER_SEX = re.compile(r"family history|newborn|perinatal|partner|perpetrator|in utero|phenotype")
_MATERNITY_CHAPTER = re.compile(r"pregnan|puerper")
# Words in brackets are optional, as in "breast (female)".
_OPTIONAL = re.compile(r"\(.*?\)")
_COUNTERPARTS = {"female": "male", "male": "female", "adult": "child", "child": "adult"}
_HAS_COUNTERPART = re.compile(rf"\b(?:{'|'.join(_COUNTERPARTS)})\b")


class _Title(NamedTuple):
    sexes: tuple[str, ...]
    is_of_either: bool
    is_maternity: bool


class Patients:
    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._sex, self._ages = lru_cache(maxsize=16384)(self._read_sex), lru_cache(maxsize=16384)(self._read_ages)

    def fits(self, row: int, patient: Mention) -> bool:
        if self._ontology._is_custom:
            return True
        if patient.sex and self._sex(row) not in (None, patient.sex):
            return False
        if patient.age is None:
            return True
        youngest, oldest = self._ages(row)
        return youngest <= int(patient.age) <= oldest

    def adapt(self, row: int, patient: Mention) -> int | None:
        """The row itself if it fits, or else its counterpart for the other sex or age, if that does."""
        if self.fits(row, patient):
            return row
        other = self._counterparts.get(row)
        return other if other is not None and self.fits(other, patient) else None

    def depends_on_sex(self, row: int) -> bool:
        return (
            not self._ontology._is_custom
            and "male" in self._ontology._titles[row].lower()
            and row in self._counterparts
        )

    @cached_property
    def _counterparts(self) -> dict[int, int]:
        titles = enumerate(self._ontology._titles)
        # The plain test is far quicker than the pattern. It leaves out first letters, which may be capitals.
        named = ((row, title.lower()) for row, title in titles if "ale" in title or "dult" in title or "hild" in title)
        rows = {title: row for row, title in named if self._ontology._is_leaf[row]}
        swapped = (
            (row, _HAS_COUNTERPART.sub(lambda word: _COUNTERPARTS[word[0]], title)) for title, row in rows.items()
        )
        return {row: rows[title] for row, title in swapped if rows.get(title, row) != row}

    def _read_ages(self, row: int) -> tuple[int, int]:
        # A code that is newer than the editor has the limits of the code that it lies under.
        code, listed = self._ontology._codes[row], _age_limits(self._ontology.system)
        while code and code not in listed:
            code = code[:-1]
        return listed.get(code, (0, OLDEST))

    def _read_sex(self, row: int) -> str | None:
        titles = [_read_title(self._ontology._titles[each]) for each in self._ontology._lineage_rows(row)]
        # A title often leaves it to its block or chapter to say that it is about pregnancy, or one sex.
        if titles[-1].is_maternity:
            return "female"
        if any(each.is_of_either for each in titles):
            return None
        named = (each.sexes for each in (titles[0], *titles[-2:]))
        return next((names[0] if len(names) == 1 else None for names in named if names), None)


@lru_cache(maxsize=4096)
def _read_title(title: str) -> _Title:
    """Cached, as many codes share the titles above them."""
    text = _OPTIONAL.sub("", title.lower())
    sexes = tuple(name for name, words in _SEXES.items() if words.search(text))
    return _Title(sexes, bool(_EITHER_SEX.search(text)), bool(_MATERNITY_CHAPTER.search(text)))


@cache
def _age_limits(system: str) -> dict[str, tuple[int, int]]:
    """By the highest codes of which all billable ones are in the same age group."""
    groups = read_package_table(AGE_LIMITS, FORMAT_VERSION).get(system, {})
    return {code: AGE_GROUPS[group] for group, codes in groups.items() for code in codes}

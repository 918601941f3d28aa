"""Which codes fit a patient's sex and age, read from the titles of the code set.

The age bands are those of the Medicare Code Editor: newborn, paediatric, maternity and adult.
"""

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from ..mention import OLDEST, Mention
from .tree import Ontology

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
_ANY_AGE = re.compile(r"history|screening|expectant|perpetrator|adult[- ](?:onset|type|t-cell)")
_MATERNITY = re.compile(r"pregnan|puerper|postpartum|outcome of delivery|^weeks of gestation")
_AGES = [
    (re.compile(r"newborn|\bneonat|liveborn"), (0, 0)),
    (re.compile(r"\bchild (?:health|abuse|physical|sexual|psych|neglect|maltreat)|pediatric|\(child\)"), (0, 17)),
    (re.compile(r"\badult\b|age-related|senile|benign prostatic|postmenopausal"), (15, OLDEST)),
]
# Words in brackets are optional, as in "sleep apnea (adult) (pediatric)". But adults who fail to thrive have a code.
_OPTIONAL = re.compile(r"(?<!thrive )\(.*?\)")
_COUNTERPARTS = {"female": "male", "male": "female", "adult": "child", "child": "adult"}
_HAS_COUNTERPART = re.compile(rf"\b(?:{'|'.join(_COUNTERPARTS)})\b")


class _Limits(NamedTuple):
    sex: str | None
    youngest: int
    oldest: int


class Patients:
    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._limits = lru_cache(maxsize=16384)(self._read_limits)

    def fits(self, row: int, patient: Mention) -> bool:
        if self._ontology._is_custom:
            return True
        sex, youngest, oldest = self._limits(row)
        if sex and patient.sex and sex != patient.sex:
            return False
        return patient.age is None or youngest <= int(patient.age) <= oldest

    def adapt(self, row: int, patient: Mention) -> int | None:
        """The row itself if it fits, or else its counterpart for the other sex or age, if that does."""
        return next((each for each in (row, self._counterparts.get(row, row)) if self.fits(each, patient)), None)

    def depends_on_sex(self, row: int) -> bool:
        return (
            not self._ontology._is_custom
            and "male" in self._ontology._titles[row].lower()
            and row in self._counterparts
        )

    @cached_property
    def _counterparts(self) -> dict[int, int]:
        titles = enumerate(map(str.lower, self._ontology._titles))
        # The plain test is far quicker than the pattern.
        named = ((row, title) for row, title in titles if "male" in title or "adult" in title or "child" in title)
        rows = {title: row for row, title in named if self._ontology._is_leaf[row]}
        swapped = (
            (row, _HAS_COUNTERPART.sub(lambda word: _COUNTERPARTS[word[0]], title)) for title, row in rows.items()
        )
        return {row: rows[title] for row, title in swapped if rows.get(title, row) != row}

    def _read_limits(self, row: int) -> _Limits:
        titles = [_OPTIONAL.sub("", self._ontology._titles[each].lower()) for each in self._ontology._lineage_rows(row)]
        own = titles[0]
        # A title often leaves it to its category, block or chapter to say that it is about pregnancy, or one sex.
        if _MATERNITY.search(titles[-1]):
            return _Limits("female", 9, 64)
        sex = None
        if not _EITHER_SEX.search(" ".join(titles)):
            named = ([name for name, words in _SEXES.items() if words.search(title)] for title in (own, *titles[-2:]))
            sex = next((names[0] if len(names) == 1 else None for names in named if names), None)
        if _ANY_AGE.search(own):
            return _Limits(sex, 0, OLDEST)
        if "newborn" not in own and _MATERNITY.search(own) or any(map(_MATERNITY.match, titles)):
            return _Limits(sex, 9, 64)
        return _Limits(sex, *next((band for words, band in _AGES if words.search(own)), (0, OLDEST)))

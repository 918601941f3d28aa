"""Reads and checks all that a build is given, before any training starts."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import snowballstemmer

from ...errors import NclError
from ...io.encoding import open_bytes
from ...io.labelled import Labelled, labelled_files
from ...ontology.tree import Ontology
from ..sources.alias import Alias
from ..sources.claml import read_claml
from ..sources.terminology import Terminology, read_concept_table, read_obo
from ..sources.unlabelled import read_unlabelled
from ..sources.user_aliases import check_umls_options, read_aliases, read_umls
from .hierarchy import checked_ontology

# Each with its name in Snowball, and in the UMLS.
_LISTED = (
    "ar arabic ARA, ca catalan -, cs czech CZE, da danish DAN, de german GER, el greek GRE, en english ENG, "
    "es spanish SPA, et estonian EST, eu basque BAQ, fi finnish FIN, fr french FRE, he hebrew HEB, hi hindi -, "
    "hr croatian SCR, hu hungarian HUN, id indonesian -, it italian ITA, ja japanese JPN, ko korean KOR, "
    "lt lithuanian LIT, lv latvian LAV, nl dutch DUT, no norwegian NOR, pl polish POL, pt portuguese POR, "
    "ro romanian -, ru russian RUS, sv swedish SWE, tr turkish TUR, uk ukrainian UKR, zh chinese CHI"
)
_LOOK = 4096
_XML_START = re.compile(rb"[^\w<]*<(?:\?xml|!DOCTYPE|!--|ClaML)")
_OBO_START = re.compile(rb"\A\W*format-version\s*:|^\W*\[Term\]\s*$", re.M)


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


class BuildInputs(NamedTuple):
    ontology: Ontology
    language: Language
    # The titles, the vocabulary's own synonyms, and those of the UMLS.
    names: list[Alias]
    labelled: list[Labelled]
    sentences: list[str]
    sources: list[str]

    def summary(self) -> str:
        ontology, codes = self.ontology, len(self.ontology._billable_codes())
        below = sum(parent >= 0 for parent in ontology._parents)
        return (
            f"{ontology.system}, release {ontology.release}. Codes: {codes:,}. Entries with a parent: {below:,}. "
            f"Synonyms: {len(self.names) - codes:,}. Aliases: {len(self.labelled):,}. "
            f"Sentences: {len(self.sentences):,}. Language: {self.language.name}."
        )


def read_inputs(
    vocabulary: Path,
    *,
    aliases: Sequence[Path] = (),
    text: Sequence[Path] = (),
    umls: Path | None = None,
    umls_source: str | None = None,
    language: str | None = None,
) -> BuildInputs:
    check_umls_options(umls, umls_source)
    terminology = read_terminology(vocabulary)
    ontology, chosen = checked_ontology(terminology), choose_language(language, terminology.language)
    answers = _answers_by_code(ontology, terminology.redirects)
    names = [Alias(ontology[code].description, code, "title") for code in ontology._billable_codes()]
    labelled = [row for path in labelled_files(aliases) for row in read_aliases(path, answers, ontology)]
    sentences, synonyms = list(read_unlabelled(text)), terminology.synonyms
    if umls:
        if chosen.in_umls is None:
            raise NclError("The UMLS has strings in many languages; name one of them with --language, such as en.")
        synonyms += read_umls(umls, answers, umls_source and umls_source.upper(), chosen.in_umls)
    names += (each._replace(code=answers[each.code]) for each in synonyms if each.code in answers)
    # The other files go unnamed, as a note's name may be its patient's.
    given = {vocabulary.name: True, "aliases": labelled, "unlabelled text": sentences, "UMLS": umls}
    return BuildInputs(ontology, chosen, names, labelled, sentences, [name for name, each in given.items() if each])


def read_terminology(path: Path) -> Terminology:
    """The content tells the format."""
    if not path.is_file():
        raise NclError(f"There is no file {path}; give the vocabulary as a table, OBO or ClaML file.")
    with open_bytes(path) as stream:
        # Without its zeros, the start of a UTF-16 file reads as ASCII.
        start = stream.read(_LOOK).replace(b"\0", b"")
    if start.startswith(b"\x1f\x8b") or path.suffix.lower() == ".zip":
        raise NclError(f"{path} is compressed; unpack it, and give the vocabulary's file.")
    if path.suffix.lower() == ".rrf":
        raise NclError(f"{path} gives aliases and no vocabulary; name it with --umls, beside a table of your codes.")
    if _XML_START.match(start):
        return read_claml(path)
    if path.suffix.lower() == ".obo" or _OBO_START.search(start):
        return read_obo(path)
    return read_concept_table(path)


def _answers_by_code(ontology: Ontology, redirects: Mapping[str, str]) -> dict[str, str]:
    """Each code that an alias may name, with the answer that it leads to."""
    answers = {code: code for code in ontology._billable_codes()}
    for code in redirects.keys() - answers.keys():
        target, passed = code, set()
        while target in redirects and target not in answers and target not in passed:
            passed.add(target)
            target = redirects[target]
        if target in answers:
            answers[code] = answers[target]
    return answers

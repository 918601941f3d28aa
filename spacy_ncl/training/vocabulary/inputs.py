"""Reads and checks all that a build is given, before any training starts."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import NclError
from ...io.encoding import open_bytes
from ...io.labelled import Labelled, labelled_files
from ...ontology.tree import Ontology
from ..sources.alias import Alias
from ..sources.claml import read_claml
from ..sources.concept_table import read_concept_table
from ..sources.obo import read_obo
from ..sources.terminology import Terminology
from ..sources.umls import check_umls_options, read_umls
from ..sources.unlabelled import read_unlabelled
from .aliases import read_aliases
from .hierarchy import checked_ontology
from .languages import Language, choose_language

_LOOK = 4096
_XML_START = re.compile(rb"[^\w<]*<(?:\?xml|!DOCTYPE|!--|ClaML)")
_OBO_START = re.compile(rb"\A\W*format-version\s*:|^\W*\[Term\]\s*$", re.M)


class Inputs(NamedTuple):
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
) -> Inputs:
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
    return Inputs(ontology, chosen, names, labelled, sentences, [name for name, each in given.items() if each])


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

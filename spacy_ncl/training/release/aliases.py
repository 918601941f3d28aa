"""A user's labelled rows and UMLS strings, read against a model's code set and taught to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...io.labelled import Labelled, labelled_files
from ...link import NIL
from ...linking.known_terms import KnownTerms
from ...linking.linker import MAX_CHARACTERS
from ...model.bundle import Bundle
from ...ontology.codes import bare
from ...ontology.tree import Ontology
from ...ontology.typed import find_typed_code
from ..parts.commonness import LABELLED, Commonness
from ..parts.corpus import Example
from ..parts.labelling import SOURCES, wording_key
from ..sources.umls import read_umls
from ..update.lessons import MOST_WORDS, Answer, teachable
from ..update.teach import teach
from ..vocabulary.aliases import read_aliases
from ..vocabulary.problems import Problems

Tables = Mapping[Path, Sequence[Labelled]]


def read_tables(paths: Sequence[Path], ontology: Ontology) -> Tables:
    files = labelled_files(paths)
    answers = _answers_by_spelling(ontology) if files else {}
    return {path: read_aliases(path, answers, ontology) for path in files}


def read_umls_strings(path: Path, source: str | None, ontology: Ontology) -> list[Answer]:
    """The UMLS names its ICD sources as the models are named, in capitals."""
    answers = _answers_by_spelling(ontology)
    aliases = read_umls(path, answers, (source or ontology.system).upper(), "ENG")
    return list(dict.fromkeys((alias.text, answers[alias.code]) for alias in aliases))


def table_lessons(bundle: Bundle, tables: Tables) -> dict[Answer, Example]:
    """A row that makes no lesson is reported."""
    lessons: dict[Answer, Example] = {}
    for path, rows in tables.items():
        problems = Problems(path)
        for row in rows:
            answers = [(row.text, None if code == NIL else code) for code in row.codes]
            learnable = teachable(bundle, answers)
            if not learnable:
                problems.add(row.line, f"{_obstacle(bundle, row.text)}; it is left out")
            lessons |= learnable
        problems.warn()
    return lessons


def umls_lessons(bundle: Bundle, strings: Sequence[Answer]) -> dict[Answer, Example]:
    """Only wordings that are new and have one meaning, as the UMLS does not follow the coding guidelines."""
    known = bundle.stage(KnownTerms)
    distinct = {
        (wording_key(lesson.words), lesson.family): (answer, lesson)
        for answer, lesson in teachable(bundle, strings).items()
        if not known.has_wording(lesson.words) and not bundle.rules.is_no_diagnosis(answer[0])
    }
    meanings = Counter(key for key, _ in distinct)
    return {
        answer: lesson._replace(source="umls", weight=SOURCES["umls"][1])
        for (key, _), (answer, lesson) in distinct.items()
        if meanings[key] == 1
    }


def teach_synonyms(base: Bundle, lessons: Mapping[Answer, Example], seed: int) -> Bundle:
    """Unlike a labelled row, a synonym is no sign that its code is often used."""
    new = teach(base, lessons, seed)
    commonness = Commonness.of(new)
    commonness.tallies[:, LABELLED] = Commonness.of(base).tallies[:, LABELLED]
    profiles = new["profiles"] | {"commonness": commonness.packed()}
    return new.replace({"profiles": profiles}, answers_taught=base.meta.get("answers_taught", 0))


def _obstacle(bundle: Bundle, text: str) -> str:
    """Why `lesson_of` made no lesson."""
    if len(text) > MAX_CHARACTERS or len(bundle.vocabulary.normalise(text)) > MOST_WORDS:
        return f"has over {MOST_WORDS} words"
    if find_typed_code(text, bundle.ontology, bundle.rules) or not any(map(str.isalpha, text)):
        return "has a code or a number in its text"
    return "is another code's title, or is a known term with a qualifier that is not searched for"


def _answers_by_spelling(ontology: Ontology) -> dict[str, str]:
    """A code may be in either case, and lack its dot or its seventh character."""
    leaves = (code for code, is_leaf in zip(ontology._codes, ontology._is_leaf, strict=True) if is_leaf)
    codes = [*leaves, *ontology._billable_codes()]
    return {each: code for code in codes for form in (code, bare(code)) for each in (form, form.lower())}

"""A user's own wording: labelled rows, UMLS strings, and shorthand found in unlabelled text."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ...arrays import pack_json
from ...comaid.pretraining import pretrain
from ...io.labelled import Labelled, labelled_files
from ...link import NIL
from ...linking.known_terms import KnownTerms
from ...linking.linker import MAX_CHARACTERS
from ...model.bundle import Bundle
from ...ontology.codes import bare
from ...ontology.tree import Ontology
from ...ontology.typed import find_typed_code
from ...text.normalise import BREAK
from ...text.spelling import may_replace
from ...text.vocabulary import Vocabulary
from ..parts.corpus import TrainingExample
from ..parts.indexing import LABELLED, Commonness, build_vocabulary
from ..parts.labelling import SOURCES, wording_key
from ..parts.teaching import MOST_WORDS, Answer, teach, teachable
from ..sources.user_aliases import Problems, read_aliases, read_umls

Tables = Mapping[Path, Sequence[Labelled]]
_FEWEST_USES = 5
_WIDTH = 64
_EPOCHS = 10
_NEAREST = 5
# Among few words, some are near each other by chance.
_FEWEST_WORDS = 200


def read_tables(paths: Sequence[Path], ontology: Ontology) -> Tables:
    files = labelled_files(paths)
    answers = _answers_by_spelling(ontology) if files else {}
    return {path: read_aliases(path, answers, ontology) for path in files}


def read_umls_strings(path: Path, source: str | None, ontology: Ontology) -> list[Answer]:
    """The UMLS names its ICD sources as the models are named, in capitals."""
    answers = _answers_by_spelling(ontology)
    aliases = read_umls(path, answers, (source or ontology.system).upper(), "ENG")
    return list(dict.fromkeys((alias.text, answers[alias.code]) for alias in aliases))


def table_lessons(bundle: Bundle, tables: Tables) -> dict[Answer, TrainingExample]:
    """A row that makes no lesson is reported."""
    lessons: dict[Answer, TrainingExample] = {}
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


def umls_lessons(bundle: Bundle, strings: Sequence[Answer]) -> dict[Answer, TrainingExample]:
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


def teach_synonyms(base: Bundle, lessons: Mapping[Answer, TrainingExample], seed: int) -> Bundle:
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


def find_shorthand(bundle: Bundle, sentences: Sequence[str], seed: int) -> dict[str, str]:
    """Unknown words, each with the word of an alias that it is short for.

    The text must use the two alike. That alone would also pair opposites and names, so the letters must agree too.
    """
    known = bundle.vocabulary
    texts = [[word for word in known.normalise(sentence) if word != BREAK] for sentence in sentences]
    uses = Counter(word for words in texts for word in words)
    common = Vocabulary(build_vocabulary(Counter({w: n for w, n in uses.items() if n >= _FEWEST_USES}), {}))
    unknown = [word for word in common.words if word not in known.ids and word.isalpha()]
    if not unknown or len(common) < _FEWEST_WORDS:
        return {}
    vectors = pretrain(texts, common, width=_WIDTH, epochs=_EPOCHS, seed=seed)
    # Little text leaves all vectors pointing much the same way.
    vectors -= vectors.mean(0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    is_in_alias = np.append(bundle["vocabulary"]["in.aliases"], 0)[known.encode(common.words)]
    shorthand = {}
    for word in unknown:
        nearest = (-vectors @ vectors[common.ids[word]]).argsort(kind="stable")[1 : 1 + _NEAREST]
        longer = [common.words[each] for each in nearest if is_in_alias[each]]
        if long := next((each for each in longer if _is_short_for(word, each)), None):
            shorthand[word] = long
    return shorthand


def add_shorthand(bundle: Bundle, shorthand: dict[str, str]) -> Bundle:
    """No alias holds these words, so the indexes stay as they are."""
    abbreviations = pack_json(bundle.vocabulary.abbreviations | shorthand)
    return bundle.replace({"vocabulary": bundle["vocabulary"] | {"abbreviations": abbreviations}})


def _is_short_for(short: str, long: str) -> bool:
    """It has the first letter, and then some of the others in order."""
    return bool(re.match(".*".join(short), long)) and may_replace(short, long)

"""Teaches a model labelled wordings, from nothing but the model itself. A lesson is one of them as an example."""

import random
from collections.abc import Callable, Mapping, Sequence

from ...arrays import Arrays, pack_json, unpack_json
from ...context.rules import built_in
from ...context.stated import read_string
from ...errors import NclError
from ...linking.known_terms import KnownTerms
from ...linking.linker import MAX_CHARACTERS
from ...model.bundle import Bundle
from ...ontology.typed import find_typed_code
from ...ranking.profiles import MANY_SOURCES
from ...text.cues import drop_filler
from ...text.normalise import BREAK
from .corpus import NOT_A_DIAGNOSIS, TrainingExample
from .fine_tuning import FineTuningSettings, fine_tune_comaid
from .indexing import index_parts
from .labelling import wording_key
from .new_words import add_words
from .rehearsal import Rehearsal, keyed_examples, make_augmenter, uncontradicted
from .tuning import LabelledWords, Tuner, TuningSettings

# A wording with its code, or with None where it is no diagnosis.
Answer = tuple[str, str | None]
_Vary = Callable[[TrainingExample], LabelledWords]

MOST_WORDS = 40
_SETTINGS, _COMAID_SETTINGS = TuningSettings(), FineTuningSettings()
_NEEDED_PARTS = ("vectors", "ranker", "comaid", "aliases")


def family_of(bundle: Bundle, code: str | None) -> int:
    family = NOT_A_DIAGNOSIS if code is None else bundle.families.find(code)
    if family is None:
        # The code is not quoted: a slip of columns would put patient text in its place.
        ontology = bundle.ontology
        raise NclError(f"An answer's code is not in {ontology.system} {ontology.release}; correct or remove it.")
    return family


def lesson_of(bundle: Bundle, answer: Answer) -> TrainingExample | None:
    """The words that a linker would search for. None where teaching them would say more than the reviewer did."""
    text, code = answer
    family = family_of(bundle, code)
    if len(text) > MAX_CHARACTERS or find_typed_code(text, bundle.ontology, bundle.rules):
        return None
    normalise, known = bundle.vocabulary.normalise, bundle.stage(KnownTerms)
    written, stated = normalise(text), read_string(text, built_in()) if bundle.vocabulary.is_english else None
    # As an alias, "no pneumonia" would be read as a finding and no longer as a denial.
    is_cut = stated is not None and not stated.assessment.history and not known.has_wording(written)
    words = normalise(text[slice(*stated.condition)]) if stated and is_cut else written
    words = words if bundle.vocabulary.is_custom else drop_filler(words)
    key = wording_key(words)
    if not any(map(str.isalpha, "".join(key))) or len(words) > MOST_WORDS:
        return None
    # An answer to "rule out pneumonia" must not change what "pneumonia" means.
    if set(written) - set(words) - {BREAK} and (code is None or known.has_wording(words)):
        return None
    if family not in bundle.stage(_titled_families).get(key, [family]):
        return None
    # A reviewer's answer counts as much as a wording that many sources agree on.
    return TrainingExample(words, family, "labelled", True, 1.0, support=MANY_SOURCES)


def teachable(bundle: Bundle, answers: Sequence[Answer]) -> dict[Answer, TrainingExample]:
    """The answers that make a lesson, each with its lesson."""
    return {answer: lesson for answer in answers if (lesson := lesson_of(bundle, answer))}


def _titled_families(bundle: Bundle) -> dict[frozenset[str], list[int]]:
    titled: dict[frozenset[str], list[int]] = {}
    for example, key in bundle.stage(keyed_examples):
        if example.source == "title":
            titled.setdefault(key, []).append(example.family)
    return titled


def missing_part(bundle: Bundle) -> str | None:
    """Only a model that lacks none can be taught."""
    return next((part for part in _NEEDED_PARTS if part not in bundle), None)


def teach(base: Bundle, taught: Mapping[Answer, TrainingExample], seed: int) -> Bundle:
    """A new model that knows these wordings and their like. It holds their text."""
    lessons = list(taught.values())
    if not lessons:
        return base
    known, grown = uncontradicted(base, lessons), add_words(base, lessons)
    rehearsal, vary = Rehearsal(base, known, lessons, seed), _varying(base, [*known, *lessons], seed)
    parts = index_parts(grown, known, lessons) | {
        "vectors": _tuned_vectors(
            Tuner(grown, lessons, len(base.vocabulary), _SETTINGS), lessons, rehearsal, vary, seed
        ),
        "rules": _rules(base, taught),
    }
    # The base's figures were not measured on this model.
    new = grown.replace(parts, metrics=None, answers_taught=base.meta.get("answers_taught", 0) + len(lessons))
    return new.replace({"comaid": fine_tune_comaid(new, lessons, rehearsal, vary, seed, _COMAID_SETTINGS)})


def _varying(bundle: Bundle, examples: list[TrainingExample], seed: int) -> _Vary:
    augmenter = make_augmenter(bundle, examples, seed)

    def vary(example: TrainingExample) -> LabelledWords:
        if example.family == NOT_A_DIAGNOSIS:
            return example.words, example.family
        # Only everyday wordings are given causes and "history of".
        return augmenter.vary(example._replace(source="lexicon") if example.source == "labelled" else example)

    return vary


def _tuned_vectors(
    tuner: Tuner, lessons: list[TrainingExample], rehearsal: Rehearsal, vary: _Vary, seed: int
) -> Arrays:
    rng, steps = random.Random(seed), _SETTINGS.steps(len(lessons))
    for step in range(steps):
        samples, rehearsed = rng.choices(lessons, k=_SETTINGS.batch_size), rehearsal.draw(_SETTINGS.rehearsed)
        tuner.step(list(map(vary, samples)), list(map(vary, rehearsed)), step / steps)
    return tuner.export()


def _rules(bundle: Bundle, answers: Mapping[Answer, TrainingExample]) -> Arrays:
    """The list of non-diagnoses overrides every score, so it must agree with the answers."""
    tables = unpack_json(bundle["rules"]["tables"])
    coded = {text.strip(" .").lower() for text, code in answers if code is not None}
    uncoded = {text.strip(" .").lower() for text, code in answers if code is None}
    tables["not_diagnoses"] = sorted({*tables["not_diagnoses"], *uncoded} - coded)
    return bundle["rules"] | {"tables": pack_json(tables)}

"""The `ncl_encounter` component, and `doc._.ncl_encounter`."""

import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc

from ..encounter.claim import Claim
from ..encounter.coding import code_encounters
from ..encounter.note import SETTINGS, CodedSpan, Note
from ..encounter.reporting import encounter_of
from ..encounter.result import Encounter, from_stored, to_stored
from ..errors import NclError
from ..link import PATIENT_KEY, RELEASE_KEY
from ..ontology.releases import by_release
from .batches import annotate_in_batches
from .component import NclLinker
from .extension import DEFAULT_EXTENSION, read_link
from .findings import found_words
from .reading import reading_of

AUTO = "auto"
_EXTENSION = "ncl_encounter"
_KEY: Any = ("._.", _EXTENSION, None, None)


@Language.factory(
    "ncl_encounter", assigns=[f"doc._.{_EXTENSION}"], requires=["doc.ents"], default_config={"setting": AUTO}
)
def make_encounter(nlp: Language, name: str, setting: Any) -> "NclEncounter":
    """Makes the component that turns a note's linked mentions into the codes that a coder would report.

    nlp (Language): The pipeline. It must have an `ncl_linker` before this component.
    name (str): The component's name in the pipeline.
    setting (str): "outpatient", "inpatient", or "auto" to guess for each note.
    RETURNS (NclEncounter): The component.
    """
    check_setting(setting)
    return NclEncounter(nlp, name, setting)


def check_setting(setting: Any) -> None:
    if setting not in (AUTO, *SETTINGS):
        raise NclError(f"The setting is {setting!r}; choose from {AUTO}, {', '.join(SETTINGS)}.")


def read_encounter(doc: Doc) -> Encounter | None:
    stored = stored_encounter(doc)
    return None if stored is None else from_stored(stored)


def stored_encounter(doc: Doc) -> dict[str, Any] | None:
    return doc.user_data.get(_KEY)


class NclEncounter(Pipe):
    """Applies the coding guidelines to a whole note. Make one with `nlp.add_pipe("ncl_encounter")`."""

    def __init__(self, nlp: Language, name: str, setting: str) -> None:
        self.name, self._setting = name, setting
        self._nlp: weakref.ref[Language] | None = weakref.ref(nlp)
        self._known_linker: NclLinker | None = None

    def __call__(self, doc: Doc) -> Doc:
        """Codes one note.

        doc (Doc): A note whose mentions have been linked.
        RETURNS (Doc): The same Doc, with `doc._.ncl_encounter` set.
        """
        self.set_annotations([doc], self.predict([doc]))
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Codes notes in batches.

        stream (Iterable[Doc]): Notes whose mentions have been linked.
        batch_size (int): How many to code at once. It does not change the results.
        YIELDS (Doc): The same Docs in order, with `doc._.ncl_encounter` set.
        """
        yield from annotate_in_batches(self, stream, batch_size)

    def predict(self, docs: Iterable[Doc]) -> list[Encounter]:
        """Codes notes without changing them.

        docs (Iterable[Doc]): Notes whose mentions have been linked.
        RETURNS (list[Encounter]): One for each.
        """
        return list(map(encounter_of, self._claims(docs)))

    def set_annotations(self, docs: Iterable[Doc], encounters: list[Encounter]) -> None:
        """Stores the results of `predict`.

        docs (Iterable[Doc]): The notes.
        encounters (list[Encounter]): One for each.
        """
        for doc, encounter in zip(docs, encounters, strict=True):
            doc.user_data[_KEY] = to_stored(encounter)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"name": self.name, "_setting": self._setting, "_nlp": None, "_known_linker": self._find_linker()}
        return NclEncounter.__new__, (NclEncounter,), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def _claims(self, docs: Iterable[Doc]) -> list[Claim]:
        component = self._find_linker()
        if component is None:
            raise NclError(f"{self.name} needs linked mentions; add ncl_mentions and ncl_linker before it.")

        def code(notes: list[Note], release: str | None) -> list[Claim]:
            return code_encounters(notes, component._slot.linker.in_release(release))

        docs = list(docs)
        releases = [doc.user_data.get(RELEASE_KEY) for doc in docs]
        return by_release([self._note(doc, component) for doc in docs], releases, code)

    def _note(self, doc: Doc, component: NclLinker) -> Note:
        reading, spans = reading_of(doc), []
        for span in component._spans(doc):
            link = read_link(span, component._extension)
            if link is not None:
                words = found_words(span) or reading.text[span.start_char : span.end_char]
                spans.append(CodedSpan(span.start_char, span.end_char, " ".join(words.split()), link))
        setting = None if self._setting == AUTO else self._setting
        return Note(reading, spans, setting, *doc.user_data.get(PATIENT_KEY, ()))

    def _find_linker(self) -> NclLinker | None:
        """The linker before this component. Of several, the one that writes `span._.ncl`."""
        nlp = self._nlp() if self._nlp else None
        if nlp is not None and self.name in nlp.component_names:
            earlier = nlp.components[: nlp.component_names.index(self.name)]
            linkers = [each for _, each in earlier if isinstance(each, NclLinker)]
            self._known_linker = min(linkers, key=lambda each: each._extension != DEFAULT_EXTENSION, default=None)
        return self._known_linker


# A Doc may be read where the component is never constructed.
Doc.set_extension(_EXTENSION, getter=read_encounter, force=True)

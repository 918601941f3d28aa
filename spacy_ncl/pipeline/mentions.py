"""The `ncl_mentions` component."""

import threading
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import srsly
from spacy.attrs import IDX, LENGTH
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from ..context.assertion import assess
from ..context.reading import Place
from ..context.rules import FILES, Rules, built_in
from ..errors import NclError
from ..mentions.abbreviations import Abbreviations
from ..mentions.finder import Finder, Text
from ..mentions.proposals import Wording
from ..model.bundle import BUNDLED, META, Bundle, locate
from .collector import collector_paused
from .findings import Finding, found_words, write_finding
from .reading import read_doc

LABEL = "PROBLEM"
# Each split takes time in proportion to the Doc's length.
_MOST_SPLITS = 500
# Starts the bytes of a component that has rules of its own. Without any, the bytes are its model's.
_WITH_RULES = b"ncl_mentions 2\n"


@Language.factory(
    "ncl_mentions",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    retokenizes=True,
    default_config={"pretrained": "icd10cm", "rules": None},
)
def make_mentions(nlp: Language, name: str, pretrained: Any, rules: Any = None) -> "NclMentions":
    """Makes the `ncl_mentions` component.

    nlp (Language): The pipeline.
    name (str): The component's name in it.
    pretrained (str): The model whose terms to look for: a bundled model's name, or a model folder.
    rules (str | None): A folder of your own triggers, headings and relatives, which is saved with the pipeline.
    RETURNS (NclMentions): The component.
    """
    if not isinstance(pretrained, str):
        raise NclError(f"The setting pretrained is {pretrained!r}; set it to a bundled model's name or a model folder.")
    if not isinstance(rules, str | None):
        raise NclError(f"The setting rules is {rules!r}; set it to the name of a folder of rules, or to null.")
    return NclMentions(name, pretrained, rules)


class NclMentions(Pipe):
    """Adds diagnoses and symptoms to `doc.ents`, and assesses every entity for the linker."""

    def __init__(self, name: str, pretrained: str, rules: str | None = None) -> None:
        self.name, self._pretrained, self._rules_folder = name, pretrained, rules
        # Read on first use, since a saved pipeline brings its own copy, and the folder may be gone or changed.
        self._rules: Rules | None = None
        self._own_bundle: Bundle | None = None
        self._finder: Finder | None = None
        self._lock = threading.RLock()

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, size=batch_size):
            try:
                self._annotate(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        if (bundle := self._unbundled()) is not None:
            bundle.write(Path(path) / "model")
        for name in FILES:
            file, text = Path(path) / "rules" / name, self._read_rules().own.get(name)
            if text is None:
                file.unlink(missing_ok=True)
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "NclMentions":
        if (Path(path) / "model" / META).exists():
            self._own_bundle, self._finder = Bundle.read(Path(path) / "model"), None
        if any((Path(path) / "rules").glob("*.tsv")):
            self._rules = Rules.read(Path(path) / "rules")
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        bundle, own = self._unbundled(), self._read_rules().own
        model = b"" if bundle is None else bundle.to_bytes()
        return _WITH_RULES + srsly.msgpack_dumps([model, own]) if own else model

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "NclMentions":
        if bytes_data.startswith(_WITH_RULES):
            bytes_data, own = srsly.msgpack_loads(bytes_data.removeprefix(_WITH_RULES))
            self._rules = Rules(own)
        if bytes_data:
            self._own_bundle, self._finder = Bundle.from_bytes(bytes_data), None
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"_own_bundle": self._unbundled(), "_rules": self._read_rules()}
        return NclMentions, (self.name, self._pretrained, self._rules_folder), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def _read_rules(self) -> Rules:
        with self._lock:
            if self._rules is None:
                self._rules = built_in() if self._rules_folder is None else Rules.read(self._rules_folder)
            return self._rules

    def _unbundled(self) -> Bundle | None:
        """A model of the user's own, which must be saved with the pipeline. A bundled one is saved by its name."""
        with self._lock:
            if self._own_bundle is None and (folder := locate(self._pretrained)).parent != BUNDLED:
                self._own_bundle = Bundle.read(folder)
            return self._own_bundle

    @collector_paused()
    def _annotate(self, docs: Sequence[Doc]) -> None:
        with self._lock:
            if self._finder is None:
                self._finder = Finder(self._unbundled() or Bundle.read(locate(self._pretrained)))
            finder = self._finder
        texts = [_read(doc, self._read_rules()) for doc in docs]
        for doc, text, found in zip(docs, texts, finder.find(texts), strict=True):
            _write_findings(doc, text, _add_entities(doc, found))


def _read(doc: Doc, rules: Rules) -> Text:
    reading = read_doc(doc, rules)
    return Text(reading, Abbreviations(reading.text), _places(doc.ents))


def _places(spans: Iterable[Span]) -> list[Place]:
    return [(span.start_char, span.end_char) for span in spans]


def _add_entities(doc: Doc, found: Sequence[Wording]) -> dict[int, str]:
    """Returns the words to link for each, by its offset."""
    split_tokens(doc, [offset for each in found for offset in (each.start, each.end)])
    added: list[Span] = []
    words, has_entities = {}, doc.has_annotation("ENT_TYPE")
    for each in found:
        span = doc.char_span(each.start, each.end, LABEL, alignment_mode="expand")
        if span is None or added and added[-1].end > span.start:
            continue
        if not has_entities or not any(token.ent_type for token in span):
            added.append(span)
            words[span.start_char] = each.words
    doc.set_ents(added, default="unmodified")
    return words


def _write_findings(doc: Doc, text: Text, words_at: dict[int, str]) -> None:
    """For every entity, whichever component made it."""
    ents, reading = doc.ents, text.reading
    for ent, assessment in zip(ents, assess(reading, _places(ents)), strict=True):
        words, section = words_at.get(ent.start_char) or found_words(ent) or None, reading.section_at(ent.start_char)
        write_finding(
            ent, Finding(words, assessment.assertion, assessment.history, section and section.kind, assessment.triggers)
        )


def split_tokens(doc: Doc, offsets: Sequence[int]) -> None:
    """Leaves a Doc alone if it has a parse or span groups, which a split would put out of step."""
    if not offsets or doc.has_annotation("DEP") or any(doc.spans.values()):
        return
    starts, lengths = doc.to_array([IDX, LENGTH]).T.tolist()
    cuts = defaultdict(set)
    for offset in offsets:
        at = bisect_right(starts, offset) - 1
        if 0 < offset - starts[at] < lengths[at] and not doc[at].ent_type:
            cuts[at].add(offset - starts[at])
    if not cuts:
        return
    with doc.retokenize() as retokenizer:
        for at in sorted(cuts)[:_MOST_SPLITS]:
            token = doc[at]
            parts = [token.text[start:end] for start, end in pairwise([0, *sorted(cuts[at]), len(token)])]
            retokenizer.split(token, parts, heads=[(token, part) for part in range(len(parts))])

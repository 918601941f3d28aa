"""Corpus readers for `spacy train`. Their imports are deferred, as spaCy loads this module for any config."""

from collections.abc import Callable, Iterator
from pathlib import Path

from spacy import registry
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

Reader = Callable[[Language], Iterator[Example]]
_LABEL = "DIAGNOSIS"


@registry.readers("spacy_ncl.LabelledCorpus.v1")
def labelled_corpus(path: Path | None) -> Reader:
    """Reads each `text, code` row as a Doc that is one gold entity.

    path (Path | None): A labelled file, or a folder of them.
    RETURNS (Callable): A corpus for `spacy train`.
    """

    def read(nlp: Language) -> Iterator[Example]:
        from ..errors import NclError
        from ..io.labelled import labelled_files, read_labelled

        if path is None:
            raise NclError("The corpus has no path; give one with --paths.train and --paths.dev.")
        for file in labelled_files([Path(path)]):
            for row in read_labelled(file):
                yield _example(nlp.make_doc(row.text), "|".join(row.codes))

    return read


@registry.readers("spacy_ncl.PreparedCorpus.v1")
def prepared_corpus(path: Path, vary: bool = True, seed: int = 0) -> Reader:
    """Streams a prepared folder's aliases without end, for `max_epochs = -1`.

    path (Path): The folder that the workflow's `prepare` step wrote.
    vary (bool): Whether to augment them with synonyms, typing errors and other word orders.
    seed (int): The random seed.
    RETURNS (Callable): A corpus for `spacy train`.
    """

    def read(nlp: Language) -> Iterator[Example]:
        from ..model.bundle import Bundle
        from .parts import corpus
        from .parts.augmentation import PreparedAugmenter

        bundle = Bundle.read(Path(path) / corpus.MODEL)
        for words, family in PreparedAugmenter(Path(path), bundle, seed).stream(vary=vary, sort_by_length=True):
            if family != corpus.NOT_A_DIAGNOSIS:
                yield _example(Doc(nlp.vocab, words=words), bundle.ontology._codes[bundle.families.rows[family]])

    return read


def _example(doc: Doc, codes: str) -> Example:
    gold = Doc(doc.vocab, words=[token.text for token in doc], spaces=[bool(token.whitespace_) for token in doc])
    gold.set_ents([Span(gold, 0, len(gold), _LABEL, kb_id=codes)] if len(gold) else [])
    return Example(doc, gold)

"""Each baseline on ICD-9-CM, behind the same normaliser and coding rules as NCL."""

import random
from dataclasses import replace
from functools import partial

import srsly

from spacy_ncl.arrays import Arrays
from spacy_ncl.candidates.protocol import Generator
from spacy_ncl.linking.linker import Linker, Settings
from spacy_ncl.text.normalise import Normaliser
from spacy_ncl.text.query import Batch
from spacy_ncl.training.parts import corpus

from ..ncl import PAPER, reference_model
from ..stand_ins import NO_REWRITING, KeepOrder, rewriter_without
from ..variants import Words, pretrained_words
from ..workspace import Icd9, Jobs
from .embeddings import WMD_WIDTH, ParagraphVectors, WordMovers
from .logistic import ExtendedLogistic
from .names import Names, aliases, titles
from .strings import Dictionary, Pkduck

METHODS = ("Dictionary", "pkduck", "Word Mover's Distance", "Doc2Vec")
LOGISTIC = "Logistic regression"
_LOGISTIC_EXAMPLES = 10_000
# Titles are so few that Doc2Vec needs more passes over them.
_TITLE_EPOCHS = 10


def _generator(method: str, names: Names, workspace: Icd9) -> Generator:
    vocabulary = workspace.prepared.vocabulary
    if method == "Dictionary":
        return Dictionary(names, vocabulary)
    if method == "pkduck":
        split = Normaliser({})
        public = srsly.read_json(workspace.prepared_folder / corpus.VARIATION)["abbreviations"]
        rules = [*vocabulary.abbreviations.items(), *((short, long) for long, short in public)]
        return Pkduck(names, ((split(short), split(long)) for short, long in rules))
    if method == "Doc2Vec":
        factor = _TITLE_EPOCHS if len(names.tokens) == len(workspace.prepared.families) else 1
        return ParagraphVectors(names, factor * workspace.pretrain_epochs, workspace.seed)
    return WordMovers(names, vocabulary, pretrained_words(workspace, Words(WMD_WIDTH, concept_ids=False))["words"])


def _match(method: str, workspace: Icd9) -> Arrays:
    bundle, rows, results = workspace.prepared, workspace.rows, {}
    # pkduck chooses for itself which abbreviations to spell out.
    rewriter = rewriter_without(abbreviations=True, spelling=True) if method == "pkduck" else NO_REWRITING
    for name, names in ((method, titles(bundle)), (f"{method} over aliases", aliases(workspace.examples))):
        generator = _generator(method, names, workspace)
        settings = Settings(rewriter=rewriter, candidates=lambda *_, made=generator: made, ranker=KeepOrder)
        results[name] = rows.ranks(Linker(bundle, settings).link(rows.texts))
    return results


def _classify(workspace: Icd9) -> Arrays:
    bundle, rows, examples = reference_model(workspace), workspace.rows, workspace.examples
    drawn = random.Random(workspace.seed).choices(
        examples, [each.weight for each in examples], k=min(_LOGISTIC_EXAMPLES, len(examples))
    )
    rewriter = PAPER.rewriter(bundle)
    parsed = [(query, each.family) for each in drawn if (query := rewriter(each.words)).ids]
    queries, families = zip(*parsed, strict=True)
    generator = ExtendedLogistic(bundle, Batch(queries, bundle.vocabulary), families)
    settings = replace(PAPER, candidates=lambda *_: generator, ranker=KeepOrder)
    return {LOGISTIC: rows.ranks(Linker(bundle, settings).link(rows.texts))}


def jobs() -> Jobs:
    return {method: partial(_match, method) for method in METHODS} | {LOGISTIC: _classify}

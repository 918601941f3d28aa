"""The `ncl_linker` component."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc, Span
from spacy.training import Example, validate_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, to_numpy

from ..comaid.objective import loss_and_gradient
from ..comaid.wrapper import wrap
from ..errors import NclError
from ..feedback.attached import Feedback
from ..feedback.pooling import MAX_LOSS, MIN_SPREAD, PoolingRule
from ..io.extras import require_extra
from ..link import CONFIDENT, NIL, RELEASE_KEY, Link
from ..linking.check import Checker, CodeCheck
from ..linking.linker import MAX_CHARACTERS, Settings
from ..linking.search import searchable_ontology
from ..mention import Mention
from ..model.bundle import Bundle
from ..model.runtime import limit_worker_threads
from ..ontology.releases import by_release
from ..ontology.tree import Ontology
from ..ranking.prior import CountPrior
from . import checks, extension, registered  # noqa: F401  (`registered` fills spaCy's registries)
from .batches import annotate_in_batches
from .context import link_spans
from .flags import Assessors
from .occurrences import occurrences
from .scorer import gold_codes
from .slot import ModelSlot


@Language.factory(
    "ncl_linker",
    assigns=["token.ent_kb_id", "span._.ncl"],
    default_config={
        "pretrained": "icd10cm",
        "release": None,
        "k": 20,
        "threshold": None,
        "review_below": None,
        "spans_key": None,
        "ent_labels": None,
        "include_codes": None,
        "exclude_codes": None,
        "extension": extension.DEFAULT_EXTENSION,
        "set_kb_id": True,
        "cache_size": Settings.cache_size,
        "model": {"@architectures": "spacy_ncl.ComAid.v1"},
        "rewriter": None,
        "candidates": None,
        "ranker": None,
        "prior": None,
        "scorer": {"@scorers": "spacy_ncl.LinkScorer.v1"},
    },
    default_score_weights={"ncl_accuracy": 1.0, "ncl_mrr": 0.0, "ncl_coverage": 0.0},
)
def make_linker(
    nlp: Language,
    name: str,
    pretrained: Any,
    k: Any,
    threshold: Any,
    spans_key: Any,
    ent_labels: Any,
    include_codes: Any,
    exclude_codes: Any,
    extension: Any,
    set_kb_id: Any,
    cache_size: Any,
    model: Any,
    rewriter: Any,
    candidates: Any,
    ranker: Any,
    prior: Any,
    scorer: Any,
    release: Any = None,
    review_below: Any = None,
) -> "NclLinker":
    """Makes the `ncl_linker` component.

    nlp (Language): The pipeline.
    name (str): The component's name in it.
    pretrained (str | None): A bundled model's name or a model folder. None for a model that is yet to be trained.
    k (int): The most candidates in a Link.
    threshold (float | None): Abstain below this confidence. None is the model's own, and 0 always answers.
    review_below (float | None): A Link with less confidence needs review. None is the model's own, 0.9.
    spans_key (str | None): Link this span group, and not `doc.ents`.
    ent_labels (list[str] | None): Link only spans with these labels.
    include_codes (list[str] | None): Consider only these prefixes ("E11") or ranges ("I60-I69").
    exclude_codes (list[str] | None): Never consider these.
    extension (str): The Span extension that holds the Link, and the prefix of the scores.
    set_kb_id (bool): Whether to write the code, or "NIL", to the span's `kb_id`.
    cache_size (int): How many results to keep, by exact text. 0 switches the cache off.
    model (Model): COM-AID, from `spacy_ncl.ComAid.v1`.
    rewriter (Callable | None): A registered query rewriter. None is the model's own.
    candidates (Callable | None): A registered candidate generator. None is the model's own.
    ranker (Callable | None): A registered ranker. None is the model's own.
    prior (CountPrior | None): Your own code counts, from `spacy_ncl.CountPrior.v1`.
    scorer (Callable | None): What `score` calls.
    release (str | None): The release of ICD-10-CM to answer in: "2027" or "2026-04". None is the model's own.
    RETURNS (NclLinker): The component. Its model is read on first use.

    The arguments are typed Any and checked here, as spaCy's validation is both laxer and harder to read.
    """
    checks.check_integer("k", k, 1, 10_000)
    checks.check_integer("cache_size", cache_size, 0)
    checks.check_number("threshold", 0 if threshold is None else threshold, 0, 1)
    checks.check_number("review_below", 0 if review_below is None else review_below, 0, 1)
    checks.check_switch("set_kb_id", set_kb_id)
    checks.check_text("pretrained", pretrained)
    # A config file reads an unquoted 2027 as a number.
    release = str(release) if type(release) is int else release
    checks.check_text("release", release)
    checks.check_text("spans_key", spans_key)
    checks.check_texts("ent_labels", ent_labels)
    checks.check_texts("include_codes", include_codes)
    checks.check_texts("exclude_codes", exclude_codes or None)
    checks.check_registered("rewriter", rewriter, "spacy_ncl.NearestWordRewriter.v1")
    checks.check_registered("candidates", candidates, "spacy_ncl.TfIdfCandidates.v1")
    checks.check_registered("ranker", ranker, "spacy_ncl.LikelihoodRanker.v1")
    if not isinstance(extension, str) or not extension.isidentifier():
        raise NclError(f"The setting extension is {extension!r}; set it to an attribute name, such as 'ncl9'.")
    if not isinstance(prior, CountPrior | None):
        raise NclError('The setting prior must be null or {"@misc": "spacy_ncl.CountPrior.v1", "counts": {...}}.')
    if model is not None and not (isinstance(model, Model) and "requested" in model.attrs):
        raise NclError('The setting model must be {"@architectures": "spacy_ncl.ComAid.v1"}, with any of its sizes.')
    stages = {"rewriter": rewriter, "candidates": candidates, "ranker": ranker, "prior": prior}
    chosen = {stage: value for stage, value in stages.items() if value is not None}
    return NclLinker(
        nlp.vocab,
        wrap({}) if model is None else model,
        name,
        pretrained=pretrained,
        settings=Settings(
            k, threshold, include_codes, exclude_codes, cache_size, release=release, review_below=review_below, **chosen
        ),
        spans_key=spans_key,
        ent_labels=ent_labels,
        extension_name=extension,
        set_kb_id=set_kb_id,
        scorer=scorer,
        assessors=Assessors(nlp, name),
    )


class NclLinker(TrainablePipe):
    """Links entities, a span group or plain strings to codes. Make one with `nlp.add_pipe("ncl_linker")`."""

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        pretrained: str | None,
        settings: Settings,
        spans_key: str | None,
        ent_labels: list[str] | None,
        extension_name: str,
        set_kb_id: bool,
        scorer: Callable[..., dict[str, Any]] | None,
        assessors: Assessors,
    ) -> None:
        super().__init__(vocab, model, name)
        self.scorer = scorer
        self._slot = ModelSlot(pretrained, model, settings)
        self._spans_key, self._ent_labels = spans_key, ent_labels
        self._extension, self._set_kb_id = extension_name, set_kb_id
        self._assessors, self._has_gradient = assessors, False
        self._feedback: Feedback | None = None
        extension.register(extension_name)

    @property
    def ontology(self) -> Ontology:
        """The code set, in the release that the linker answers in, for looking up and searching codes."""
        return searchable_ontology(self._slot.in_release())

    def link(self, mentions: Iterable[str | Mention]) -> Iterator[Link]:
        """Links plain strings, with no Doc.

        mentions (Iterable[str | Mention]): The wordings. They are read in batches, so there may be any number.
        YIELDS (Link): One for each, in order.
        """
        if isinstance(mentions, str | Mention):
            raise NclError("link() takes a list of mentions, not one string; write link([text]).")
        linker = self._slot.linker
        return linker.link(mentions) if self._feedback is None else self._feedback.link(linker, mentions)

    def check(self, code: str, text: str | Mention | None = None) -> CodeCheck:
        """Audits a code that someone else assigned.

        code (str): The code, in any case, with or without its dot.
        text (str | Mention | None): The wording that it was assigned for. Without one, only the code is checked, and
            against the patient of a Mention whose text is empty.
        RETURNS (CodeCheck): The verdict, a message and a suggested code.
        """
        from ..batch.tables.splitting import Splitter  # Here, as every spacy.blank() imports this module.

        if not isinstance(code, str):
            raise NclError(f"A code must be a string, not {type(code).__name__}; a number loses its zeros.")
        mention = text if isinstance(text, Mention) else Mention("" if text is None else text)
        linker = self._slot.linker
        (links,) = Splitter(linker, self._feedback).link_parts([mention]) if mention.text.strip() else [[]]
        return Checker(linker).check(code, mention, links)

    def use_feedback(
        self,
        path: str | Path | None,
        *,
        min_confidence: float = CONFIDENT,
        max_loss: float = MAX_LOSS,
        min_spread: float = MIN_SPREAD,
        context: int = 0,
    ) -> None:
        """Pools uncertain links in a feedback store, and follows its answers and its promoted model.

        path (str | Path | None): The store, which is made if it is missing. None detaches it.
        min_confidence (float): Pool a link with less confidence.
        max_loss (float): Pool a link whose first candidate has a higher COM-AID loss for each word.
        min_spread (float): Pool a link whose candidates' losses have a lower standard deviation.
        context (int): How many tokens to store on either side of a span, up to 100.
        """
        checks.check_number("min_confidence", min_confidence, 0, 1)
        checks.check_number("max_loss", max_loss, 0)
        checks.check_number("min_spread", min_spread, 0)
        checks.check_integer("context", context, 0, 100)
        rule = PoolingRule(min_confidence, max_loss, min_spread)
        self._feedback = None if path is None else Feedback(path, rule, context=context)

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Links the spans of a stream of Docs.

        stream (Iterable[Doc]): The Docs.
        batch_size (int): How many Docs to link together.
        YIELDS (Doc): The same Docs, in order.
        """
        yield from annotate_in_batches(self, stream, batch_size)

    def predict(self, docs: Iterable[Doc]) -> list[list[Link]]:
        """Links spans without changing their Docs.

        docs (Iterable[Doc]): The Docs.
        RETURNS (list[list[Link]]): For each Doc, a Link for each span that the settings select.
        """
        spans = [self._spans(doc) for doc in docs]
        links = iter(self._link_spans([span for each in spans for span in each]))
        return [list(islice(links, len(each))) for each in spans]

    def set_annotations(self, docs: Iterable[Doc], scores: list[list[Link]]) -> None:
        """Writes Links to the spans' extension and `kb_id`.

        docs (Iterable[Doc]): The Docs to change.
        scores (list[list[Link]]): What `predict` returned for them.
        """
        # An unpickled pipeline never runs the constructor.
        extension.register(self._extension)
        for doc, links in zip(docs, scores, strict=True):
            for (position, span), link in zip(self._numbered_spans(doc), links, strict=True):
                extension.write_link(span, self._extension, link)
                if not self._set_kb_id:
                    continue
                if self._spans_key is None:
                    for token in span:
                        token.ent_kb_id_ = link.code or NIL
                else:
                    span.kb_id_ = link.code or NIL
                    doc.spans[self._spans_key][position] = span

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        ontology: str | Path | None = None,
    ) -> None:
        """Starts a new model if the component has none, and otherwise keeps the one that it has.

        get_examples (Callable[[], Iterable[Example]]): Not called, as the codes come from `ontology`.
        nlp (Language | None): Not used. spaCy passes it.
        ontology (str | Path | None): A model folder from the workflow's `prepare` step.
        """
        if self._slot.is_empty:
            if ontology is None:
                raise NclError(
                    f"pretrained is null, so set ontology in [initialize.components.{self.name}] to a prepared folder."
                )
            self._slot.start_afresh(Path(ontology))

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Trains COM-AID on the gold spans that have a code.

        examples (Iterable[Example]): A batch. A gold `kb_id` may join accepted codes with "|".
        drop (float): The dropout rate.
        sgd (Optimizer | None): The optimizer. With None, the gradient is kept for `finish_update`.
        losses (dict[str, float] | None): The losses so far, by component.
        RETURNS (dict[str, float]): `losses`, with this batch's added.
        """
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, "NclLinker.update")
        spans = [span for each in examples for span in self._spans(each.reference) if span.kb_id_ not in ("", NIL)]
        if not spans:
            return losses
        require_extra("train", "Updating the linker")
        limit_worker_threads()
        objective = self._slot.objective()
        inputs = objective.inputs([(span.text[:MAX_CHARACTERS], gold_codes(span)) for span in spans])
        if inputs is None:
            return losses
        self.model.attrs["dropout_rate"] = drop
        scores, backprop = self.model.begin_update(inputs)
        loss, gradient = loss_and_gradient(to_numpy(scores))
        backprop(self.model.ops.asarray2f(gradient))
        losses[self.name] += loss
        self._has_gradient = True
        if sgd:
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        """Applies the gradient, which leaves the ranker and calibration stale.

        sgd (Optimizer): The optimizer.
        """
        if self._has_gradient:
            self.model.finish_update(sgd)
            self._has_gradient = False
            self._slot.mark_trained()

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Measures the links against gold codes.

        examples (Iterable[Example]): Predicted and gold Docs.
        **kwargs: Ignored. spaCy passes its scorer's settings.
        RETURNS (dict[str, Any]): The scores, such as `ncl_accuracy`.
        """
        if self.scorer is None:
            return {}
        return self.scorer(examples, get_spans=self._spans, link_spans=self._link_spans, extension=self._extension)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Saves the whole model.

        path (str | Path): The model folder to write.
        exclude (Iterable[str]): Ignored, as a model is one whole. spaCy passes it.
        """
        if self._slot.is_empty:
            Path(path).mkdir(parents=True, exist_ok=True)
        else:
            self._slot.bundle.write(Path(path))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "NclLinker":
        """Loads a saved model in place of `pretrained`.

        path (str | Path): The folder that `to_disk` wrote.
        exclude (Iterable[str]): Ignored, as a model is one whole. spaCy passes it.
        RETURNS (NclLinker): The component.
        """
        was_saved_empty = self._slot.is_empty and Path(path).is_dir() and not any(Path(path).iterdir())
        if not was_saved_empty:
            self._slot.fill(Bundle.read(Path(path)))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Serialises the whole model.

        exclude (Iterable[str]): Ignored, as a model is one whole. spaCy passes it.
        RETURNS (bytes): What `from_bytes` reads.
        """
        return b"" if self._slot.is_empty else self._slot.bundle.to_bytes()

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "NclLinker":
        """Loads a serialised model in place of `pretrained`.

        bytes_data (bytes): What `to_bytes` returned.
        exclude (Iterable[str]): Ignored, as a model is one whole. spaCy passes it.
        RETURNS (NclLinker): The component.
        """
        if bytes_data or not self._slot.is_empty:
            self._slot.fill(Bundle.from_bytes(bytes_data))
        return self

    def _numbered_spans(self, doc: Doc) -> list[tuple[int, Span]]:
        spans = doc.ents if self._spans_key is None else doc.spans.get(self._spans_key, ())
        return [(at, span) for at, span in enumerate(spans) if not self._ent_labels or span.label_ in self._ent_labels]

    def _spans(self, doc: Doc) -> list[Span]:
        return [span for _, span in self._numbered_spans(doc)]

    def _link_spans(self, spans: list[Span]) -> list[Link]:
        return by_release(spans, [span.doc.user_data.get(RELEASE_KEY) for span in spans], self._link_in_release)

    def _link_in_release(self, spans: list[Span], release: str | None) -> list[Link]:
        linker = self._slot.linker.in_release(release)
        read = partial(link_spans, spans, assessors=self._assessors.factories(), linker=linker)
        if self._feedback is None:
            return read(linker.link)
        return self._feedback.link_in_notes(linker, list(occurrences(spans, self._feedback.context)), read)

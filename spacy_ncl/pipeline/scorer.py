"""Scores for `spacy train` and `spacy evaluate`."""

from collections.abc import Callable, Iterable
from typing import Any

from spacy.scorer import PRFScore
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..evaluation.metrics import measure
from ..link import NIL, Link
from .extension import read_link

_RANKING_SCORES = ("accuracy", "category_accuracy", "mrr", "coverage")


def gold_codes(span: Span) -> list[str]:
    """A gold `kb_id` may join several accepted codes with "|"."""
    return span.kb_id_.split("|") if span.kb_id else []


def score_links(
    examples: Iterable[Example],
    *,
    get_spans: Callable[[Doc], list[Span]],
    link_spans: Callable[[list[Span]], list[Link]],
    extension: str,
    **kwargs: Any,
) -> dict[str, Any]:
    """The ranking scores come from linking the gold spans, so they need no NER.

    Precision, recall and F-score are of the whole pipeline: a missed or abstained mention counts against recall.
    """
    gold: list[Span] = []
    whole = PRFScore()
    found_any = False
    for example in examples:
        coded = [span for span in get_spans(example.reference) if span.kb_id]
        if not coded:
            continue
        gold += coded
        expected = {(span.start_char, span.end_char): gold_codes(span) for span in coded}
        uncoded = {(span.start_char, span.end_char) for span in get_spans(example.reference)} - expected.keys()
        right = 0
        for place, span in {(s.start_char, s.end_char): s for s in get_spans(example.predicted)}.items():
            link, found_any = read_link(span, extension), True
            if link is not None and link.code is not None and place not in uncoded:
                right += link.code in expected.get(place, ())
                whole.fp += link.code not in expected.get(place, ())
        whole.tp += right
        whole.fn += sum(codes != [NIL] for codes in expected.values()) - right
    measured = measure(link_spans(gold), [gold_codes(span) for span in gold])
    scores = {name: measured[name] for name in _RANKING_SCORES}
    scores |= {"p": whole.precision, "r": whole.recall, "f": whole.fscore} if found_any else dict.fromkeys("prf")
    return {f"{extension}_{name}": value for name, value in scores.items()}

"""The loop behind `pipe`, for a component that has `predict` and `set_annotations`."""

from collections.abc import Iterable, Iterator
from typing import Any

from spacy.tokens import Doc
from spacy.util import minibatch

from .collector import collector_paused


def annotate_in_batches(component: Any, stream: Iterable[Doc], batch_size: int) -> Iterator[Doc]:
    for docs in minibatch(stream, size=batch_size):
        try:
            with collector_paused():
                component.set_annotations(docs, component.predict(docs))
        except Exception as error:
            component.get_error_handler()(component.name, component, docs, error)
        else:
            yield from docs

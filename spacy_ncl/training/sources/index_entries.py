"""What the coded entries of an alphabetic index say."""

from collections.abc import Iterator

from .alias import Alias
from .index import Term, walk
from .phrases import phrase, phrases
from .wording import is_link


def index_aliases(terms: list[Term], source: str) -> Iterator[Alias]:
    for path in walk(terms):
        if path[-1].code and not is_link(path[-1].title):
            # Deep paths of the external-cause index are already long, and differ from each other by one word.
            texts = [phrase(path)] if source == "external_cause" and len(path) > 3 else phrases(path)
            yield from (Alias(text, path[-1].code, source) for text in texts)

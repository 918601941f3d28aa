"""What the coded entries of an alphabetic index say."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..ontology.tree import Ontology
from .alias import Alias
from .codes import nearest_code
from .index import Term, walk
from .phrases import phrase, phrases
from .wording import is_link

_COMPANION_SHARE = 0.8
_COMPANION_ENTRIES = 2


def index_aliases(terms: list[Term], source: str) -> Iterator[Alias]:
    for path in walk(terms):
        if path[-1].code and not is_link(path[-1].title):
            # Deep paths of the external-cause index are already long, and differ from each other by one word.
            texts = [phrase(path)] if source == "external_cause" and len(path) > 3 else phrases(path)
            yield from (Alias(text, path[-1].code, source) for text in texts)


def companions(terms: list[Term], ontology: Ontology) -> dict[str, list[str]]:
    """The manifestation code that nearly every entry of a code carries, as F02.80 goes with G30.9.

    Codes of one category count as the same, since "with agitation" only refines F02.80. The plainest entry decides.
    """
    carried = defaultdict(list)
    for path in sorted(walk(terms), key=len):
        # An incomplete code says nothing about the codes below it.
        if (code := nearest_code(ontology, path[-1].code)) and ontology[code].billable:
            carried[code].append(nearest_code(ontology, path[-1].manifestation) or "")
    found = {}
    for code, manifestations in sorted(carried.items()):
        category, count = Counter(each[:3] for each in manifestations).most_common(1)[0]
        if category and count >= max(_COMPANION_ENTRIES, _COMPANION_SHARE * len(manifestations)):
            found[code] = [next(each for each in manifestations if each.startswith(category))]
    return found

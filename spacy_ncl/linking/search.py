"""Finds codes by clinical wording, for `ontology.search`."""

import re
from functools import partial

from ..candidates.protocol import EMPTY
from ..model.bundle import Bundle
from ..ontology.tree import Ontology
from ..ranking.profiles import TERM_FEATURES, Profiles
from ..text.cues import NEGATED
from ..text.query import Batch, Query
from ..text.vocabulary import UNKNOWN
from .linker import MAX_CHARACTERS, Linker, Settings

_CANDIDATES = 200
# A candidate this likely is listed first, even if no wording of it holds all the words.
_LIKELY = 0.1
_BEFORE_TITLES = 5
_PLURAL = re.compile(r"(?<=...)e?s$")
_MINOR_WORDS = frozenset(["of", "the", "a", "an", "in", "to", "and", "or"])


def searchable_ontology(bundle: Bundle) -> Ontology:
    """The model's code set, with a `search` that knows the model's wordings as well as the titles."""
    bundle.ontology._search_words = partial(_search_words, bundle)
    return bundle.ontology


def _search_words(bundle: Bundle, text: str) -> list[str]:
    """The linker's best answers, then titles that hold the words, then its other answers, then parts of words."""
    ontology, linker = bundle.ontology, bundle.stage(_unfiltered_linker)
    typed = re.findall(r"\w+", text[:MAX_CHARACTERS].casefold())
    query = linker.parse(text)
    if not isinstance(query, Query):
        return ontology._titled(typed)
    (link,) = linker.link([text])
    likely = [link.code, *(each.code for each in link.candidates if each.confidence >= _LIKELY)] if link.code else []
    spelled = [word for word in (each.lstrip(NEGATED).casefold() for each in query.tokens) if word not in _MINOR_WORDS]
    # Shorthand is no part of a word: "uti" should not find "Cutis laxa".
    is_shorthand = any(word in bundle.vocabulary.abbreviations for word in typed)
    # A guess at a word that leads to no answer was probably no medical word at all.
    if link.code is None and (query.corrections or query.ids != query.concept_ids):
        return ontology._titled(typed)
    worded = _worded(linker, query)
    found = [
        *likely,
        *worded[:_BEFORE_TITLES],
        *ontology._titled([_PLURAL.sub("", word) for word in spelled], pattern=r"\b{}e?s?\b"),
        *worded,
        *ontology._titled(typed, pattern=r"\b{}\b" if is_shorthand else r"\b{}"),
        *(() if is_shorthand else ontology._titled(typed)),
    ]
    return list(dict.fromkeys(found))


def _worded(linker: Linker, query: Query) -> list[str]:
    """The codes whose index terms and other aliases hold all of the query's terms, best first."""
    bundle = linker.bundle
    if UNKNOWN in query.concept_ids:
        return []
    batch = Batch([query], bundle.vocabulary)
    ranked = linker.rank(batch)
    kept = ranked.answers[0] != EMPTY
    if not kept.any():
        return []
    match = bundle.source.stage(Profiles).match(batch, ranked.families[:, kept])
    covered = match.term_features()[TERM_FEATURES.index("covered"), 0] > 0.99
    return [bundle.coder.spell(answer)[0] for answer in ranked.answers[0, kept][covered].tolist()]


def _unfiltered_linker(bundle: Bundle) -> Linker:
    """Search covers the whole code set, whatever codes the user's own linker is held to."""
    return Linker(bundle, Settings(k=_CANDIDATES, cache_size=0, release=bundle.ontology.release))

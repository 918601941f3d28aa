"""Query rewriting (section 5 of the COM-AID paper): from a mention's words to words that concepts use."""

from functools import lru_cache

import numpy as np

from ..arrays import Arrays
from ..link import FAMILY, HISTORICAL, PRESENT
from . import cues
from .normalise import BREAK
from .query import Query
from .spelling import Speller
from .vocabulary import UNKNOWN, Vocabulary

_ASSERTIONS = {cues.History.NONE: PRESENT, cues.History.PERSONAL: HISTORICAL, cues.History.FAMILY: FAMILY}


class Rewriter:
    """Corrects words that have no embedding, then replaces those that no concept uses by the nearest that one does.

    `neighbours` holds equation 13 solved for every word, so that the embeddings need not be stored.
    """

    def __init__(
        self, vocabulary: Vocabulary, neighbours: Arrays | None, *, aliases: bool, min_similarity: float
    ) -> None:
        self._vocabulary = vocabulary
        self.normalise = vocabulary.normalise
        self.speller = Speller(vocabulary)
        self.correct = lru_cache(maxsize=4096)(self.speller.correct)
        self._replacements: dict[int, int] = {}
        if neighbours is not None:
            index = "aliases" if aliases else "titles"
            nearest, similarity = neighbours[f"{index}.nearest"], neighbours[f"{index}.similarity"]
            replaced = np.flatnonzero((nearest != UNKNOWN) & (similarity >= min_similarity))
            self._replacements = dict(zip(replaced.tolist(), nearest[replaced].tolist(), strict=True))

    def __call__(self, words: list[str]) -> Query:
        known = self._vocabulary.ids
        spelled: list[str] = []
        corrections = 0
        for word in words:
            if word in known or word == BREAK:
                spelled.append(word)
            else:
                corrected = self.correct(word)
                corrections += corrected[0] != word
                spelled += corrected
        # In a user's vocabulary, "probable" or "new onset" may be what tells two codes apart.
        spelled = spelled if self._vocabulary.is_custom else cues.drop_filler(spelled)
        tokens = cues.mark_negated(spelled)
        ids = self._vocabulary.encode(tokens)
        head = cues.head_length(tokens)
        side = cues.stated_side(tokens[:head]) or cues.stated_side(tokens[head:])
        concept_ids = [self._replacements.get(each, each) for each in ids]
        history = cues.stated_history(spelled)
        return Query(
            tokens,
            ids,
            concept_ids,
            head,
            min(head, cues.lead_length(spelled)),
            side,
            history,
            corrections,
            _ASSERTIONS[history] if self._vocabulary.is_english else None,
        )

    def spell_out(self, query: Query) -> str:
        """The rewritten query as text."""
        words = self._vocabulary.words
        pairs = zip(query.tokens, query.concept_ids, strict=True)
        text = " ".join([token if each == UNKNOWN else words[each] for token, each in pairs]).replace(cues.NEGATED, "")
        return text if self._vocabulary.is_english else text.lower()

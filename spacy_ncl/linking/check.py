"""Audits a code that someone else assigned, against the code set, the patient and the text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ..context.assertion import assertion_of_title
from ..link import Candidate, Link
from ..mention import Mention
from ..ontology.codes import Kind, kind_of
from ..text.cues import NEGATED, SIDE_WORDS, History, Side, mark_negated, stated_side
from .linker import MAX_CHARACTERS, Linker

# To call a coder's code wrong takes more than to pass a link without review.
_SURE = 0.97
# Unless the linker is sure, a category that it gives this much is a possible reading, and is not called wrong.
_POSSIBLE = 0.02
# Whether a code is of another kind altogether is clear long before the exact code is.
_SURE_OF_CATEGORY = 0.6
_SAME_CATEGORY, _SAME_FAMILY = 1, 2
_LONGEST_ABBREVIATION = 4
_NOT_AFFIRMED = {
    "negated": "denies",
    "uncertain": "only suspects",
    "hypothetical": "only warns of",
    "family": "gives a relative's",
}
# What a title says it leaves open: "unspecified organism", "site not specified".
_LEFT_OPEN = re.compile(
    r"\b(?:other and )?unspecified(?: (?:organism|site|part|type|side|severity|whether)\b[^,]*)?"
    r"|\b(?:site )?not (?:otherwise )?specified\b|\buncomplicated\b|\(.*?\)|\[.*?\]",
    re.IGNORECASE,
)
_IS_VAGUE = re.compile(r"unspecified|not (?:otherwise )?specified|uncomplicated|without", re.IGNORECASE)
# From the reading that is kindest to the code to the least kind.
_BY_KINDNESS = (
    "supported",
    "not_affirmed",
    "other_side",
    "less_specific_than_text",
    "more_specific_than_text",
    "unsure",
    "other_condition",
)


@dataclass(frozen=True, slots=True)
class CodeCheck:
    """What `linker.check` found.

    verdict (str): "supported" or, without a text, "valid" for a sound code; "unsure" where the linker is in doubt; or
        "unknown_code", "not_billable", "conflicts_with_patient", "not_affirmed", "other_side",
        "more_specific_than_text", "less_specific_than_text" or "other_condition".
    message (str): The same in a sentence. It never quotes the text.
    suggested (str | None): A billable code to use in its place, where one is known.
    """

    verdict: str
    message: str
    suggested: str | None = None


class _Title(NamedTuple):
    """`terms` leaves out the side, and whatever the title denies or leaves open."""

    terms: frozenset[int]
    side: Side


class Checker:
    def __init__(self, linker: Linker) -> None:
        self._linker, self._bundle, self._ontology = linker, linker.bundle, linker.bundle.ontology
        self._title = lru_cache(maxsize=8192)(self._read_title)

    def check(self, typed: str, mention: Mention, links: Sequence[Link]) -> CodeCheck:
        """`links` has one for each diagnosis of the mention. A mention with no text still describes the patient."""
        ontology = self._ontology
        code_set = f"{ontology.system}, release {ontology.release}"
        affirmed = [link for link in links if link.code and link.assertion not in _NOT_AFFIRMED]
        own = affirmed[0].code if len(links) == len(affirmed) == 1 and not affirmed[0].needs_review else None
        if typed not in ontology:
            return CodeCheck("unknown_code", f"This is not a code of {code_set}.", own)
        code = ontology[typed].code
        if not ontology[code].billable:
            below = next((link.code for link in affirmed if code in link.ancestors), own)
            return CodeCheck("not_billable", f"{code} is not billable in {code_set}; use a code below it.", below)
        if not self._bundle.coder.patients.fits(ontology._require(code)[0], mention):
            return CodeCheck("conflicts_with_patient", f"{self._name(code)} does not fit this age or sex.", own)
        if not mention.text.strip():
            return CodeCheck("valid", f"{code} is a billable code of {code_set}.")
        checks = [self._against(code, link, mention) for link in links]
        # One code may name several of the diagnoses together, and a formal title is sometimes cut in two.
        if len(links) > 1 and all(link.assertion == "present" for link in links):
            whole = self._against(code, next(self._linker.link([mention])), mention)
            checks += [whole] if whole.verdict in ("supported", "other_side") else []
        kindest = min(checks, key=lambda each: _BY_KINDNESS.index(each.verdict))
        if kindest.verdict == "other_condition" and len(links) > 1:
            return CodeCheck(kindest.verdict, f"{self._name(code)} is none of the text's {len(links)} conditions.")
        return kindest

    def _against(self, code: str, link: Link, mention: Mention) -> CodeCheck:
        """Against one diagnosis of the mention."""
        if not link.candidates or link.code is None and link.candidates[0].code != code:
            reason = (link.reason or "").replace("_", " ")
            return CodeCheck("unsure", f"The linker has no code for the text ({reason}), so it cannot tell.")
        found = link.candidates[0].code
        if refusal := self._not_affirmed(code, link):
            return refusal
        # The visit, and not the wording, says whether an encounter is initial or subsequent.
        is_later_visit = self._adds_encounter(code, link) and code.endswith("D")
        if link.code and (code in (found, *link.additional) or is_later_visit):
            return CodeCheck("supported", f"The text supports {self._name(code)}.")
        verdict = self._by_side(code, link) or self._by_condition(code, link, mention)
        if verdict == "unsure":
            return CodeCheck(verdict, f"The linker cannot tell; its own best reading is {self._name(found)}.")
        fault = {
            "other_side": "is for another side than the text's",
            "more_specific_than_text": "says more than the text does",
            "less_specific_than_text": "says less than the text does",
            "other_condition": "is another condition than the text's",
        }[verdict]
        if verdict == "other_condition" and self._kinship(code, found) == _SAME_FAMILY:
            fault = "has a last character that does not fit"
        suggested = None if link.assertion in _NOT_AFFIRMED and self._is_asserted_by_text(link) else found
        return CodeCheck(verdict, f"{self._name(code)} {fault}; the text reads as {self._name(found)}.", suggested)

    def _not_affirmed(self, code: str, link: Link) -> CodeCheck | None:
        found = link.candidates[0].code
        if link.assertion in ("historical", "family") and code != found:
            history = History.FAMILY if link.assertion == "family" else History.PERSONAL
            if self._bundle.rules.after_history(code, history) == found:
                when = "a relative's" if history is History.FAMILY else "past"
                return CodeCheck("not_affirmed", f"In the text the condition is {when}: {self._name(found)}.", found)
        is_same = code in (found, *link.additional) or self._kinship(code, found) > 0
        if link.assertion in _NOT_AFFIRMED and is_same and self._is_asserted_by_text(link):
            return CodeCheck("not_affirmed", f"The text {_NOT_AFFIRMED[link.assertion]} {self._name(found)}.")
        return None

    def _is_asserted_by_text(self, link: Link) -> bool:
        """False where the code itself says so, as a family history and a suspected abuse do."""
        code, title = link.candidates[0][:2]
        if link.assertion == "uncertain":
            return "suspected" not in title.lower()
        is_family_code = kind_of(code, link.system) is Kind.FAMILY_HISTORY or assertion_of_title(title) == "family"
        return not is_family_code or link.assertion != "family"

    def _adds_encounter(self, code: str, link: Link) -> bool:
        """Whether a code differs only in a seventh character that the text leaves open."""
        return "encounter" in link.defaulted and code[:-1] == link.candidates[0].code[:-1]

    def _by_side(self, code: str, link: Link) -> str | None:
        """A side is read by rule, so the linker need only have the right kind of condition."""
        found = link.candidates[0].code
        given, read, kinship = self._title(code).side, self._title(found).side, self._kinship(code, found)
        stated = stated_side(link.rewritten.split())
        if given == read or not kinship:
            return None
        if given and stated and given != stated and read in (stated, Side.UNSTATED):
            return "other_side"
        if kinship == _SAME_FAMILY and bool(given) != bool(stated):
            return "more_specific_than_text" if given else "less_specific_than_text"
        return None

    def _by_condition(self, code: str, link: Link, mention: Mention) -> str:
        found, is_sure = link.candidates[0].code, not link.needs_review and link.confidence >= _SURE
        given, read, said = self._title(code).terms, self._title(found).terms, self._terms(mention.text)
        if link.code is None:
            return "unsure"
        is_sure_of_category = self._confidence(link.candidates, found, _SAME_CATEGORY) >= _SURE_OF_CATEGORY
        # Between two codes of a category, a doubtful link will do where the text's own words settle it.
        is_near = is_sure_of_category and self._kinship(code, found)
        if given < read or self._is_residual(code, found):
            is_plain = is_near and given < read and not said.isdisjoint(read - given)
            return "less_specific_than_text" if is_sure or is_plain else "unsure"
        if given <= said:
            return "unsure"
        is_same_kind = kind_of(code, link.system) is kind_of(found, link.system)
        if is_same_kind and (read <= given or self._is_residual(found, code) or self._adds_encounter(code, link)):
            # An "other" code takes whatever the index sends there, however plain the wording.
            is_plain = is_near and said <= read and "other" not in self._ontology[code].description.lower()
            return "more_specific_than_text" if (is_sure or is_plain) and not given - read <= said else "unsure"
        is_far = self._confidence(link.candidates, code, _SAME_CATEGORY) < _POSSIBLE
        # An abbreviation may have a sense that the linker has never met.
        may_be_abbreviation = len(link.text.strip()) <= _LONGEST_ABBREVIATION
        return "other_condition" if is_sure or is_far and is_sure_of_category and not may_be_abbreviation else "unsure"

    def _confidence(self, candidates: Sequence[Candidate], code: str, kinship: int) -> float:
        """That of all the candidates which are so near to a code."""
        return sum(each.confidence for each in candidates if self._kinship(code, each.code) >= kinship)

    def _is_residual(self, code: str, other: str) -> bool:
        """Whether, where two codes of a category part in the tree, only the first takes the unspecified branch."""
        lineages = ((*self._ontology[each].ancestors[::-1], each) for each in (code, other))
        branches = next(((own, others) for own, others in zip(*lineages, strict=False) if own != others), None)
        if branches is None or not self._kinship(code, other):
            return False
        own, others = (len(_IS_VAGUE.findall(self._ontology[each].description)) for each in branches)
        return own > others

    def _kinship(self, code: str, other: str) -> int:
        """Codes of a family differ at most in side and seventh character. Those of two categories have 0."""
        families = self._bundle.families
        if families.find(code) == families.find(other):
            return _SAME_FAMILY
        if self._ontology._is_custom:
            parents = self._ontology[code].ancestors[:1]
            return int(bool(parents) and parents == self._ontology[other].ancestors[:1])
        return int(code.partition(".")[0] == other.partition(".")[0])

    def _read_title(self, code: str) -> _Title:
        title = self._ontology[code].description
        # In a title, "both" is seldom a side: "with both ulcer and inflammation".
        side = stated_side([word for word in self._linker.rewriter.normalise(title) if word != "both"])
        return _Title(self._terms(_LEFT_OPEN.sub("", title)), side)

    def _terms(self, text: str) -> frozenset[int]:
        return frozenset(self._each_term(text[:MAX_CHARACTERS]))

    def _each_term(self, text: str) -> Iterator[int]:
        vocabulary = self._bundle.vocabulary
        tokens = mark_negated(self._linker.rewriter.normalise(text))
        stated = [each for each in tokens if not each.startswith(NEGATED) and each not in (*SIDE_WORDS, "without")]
        return (term for term in vocabulary.terms[vocabulary.encode(stated)].tolist() if term >= 0)

    def _name(self, code: str) -> str:
        return f"{code} ({self._ontology[code].description})"

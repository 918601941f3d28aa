"""How far each trigger reaches along its sentence, after the ConText algorithm (Harkema et al., 2009).

medspaCy's ConText holds spaCy below 3.8, and negspacy knows only negation, so neither can be depended on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..link import FAMILY, HISTORICAL, HYPOTHETICAL, NEGATED, PRESENT, UNCERTAIN
from .forms import read_form
from .marked import ARTICLES, JOINTS, Cue, MarkedSentence, Range
from .negation import denies_something_else, negation_goes_on, passes_verb
from .rules import ALL, FAMILY_HISTORY, NAME, NORMAL, PERSONAL_HISTORY, Match, Rules
from .subject import is_subject
from .trailing import read_trailing

ASSERTION_OF = {PERSONAL_HISTORY: HISTORICAL, FAMILY_HISTORY: FAMILY, NORMAL: NEGATED}
# The most words in a row, outside mentions, that a trigger reaches over.
_LONGEST_GAP = {NEGATED: 12, FAMILY: 20, HYPOTHETICAL: 20, UNCERTAIN: 10, HISTORICAL: 10}
_NEXT_GAP = 5
# "History of" changes a code only down a plain list, with no more words than this between its items.
_OUTRIGHT_GAP = 3


@dataclass(slots=True)
class _Scope:
    """`since` is the token after the trigger, or after the last mention that it reached."""

    cue: Cue
    reach: str
    since: int

    @property
    def is_unused(self) -> bool:
        return self.since == self.cue.last


def find_cues(keys: Sequence[str], mentions: Sequence[Range], rules: Rules) -> list[list[Cue]]:
    """The cues that reach each mention of one sentence. `mentions` are sorted and non-overlapping."""
    sentence = MarkedSentence(keys, mentions, rules)
    read_form(sentence)
    read_trailing(sentence)
    _Scopes(sentence).read()
    return sentence.cues


class _Scopes:
    """One pass from left to right, with at most one open scope for each assertion."""

    def __init__(self, sentence: MarkedSentence) -> None:
        self._sentence, self._keys, self._words = sentence, sentence.keys, sentence.words
        self._open: dict[str, _Scope] = {}

    def read(self) -> None:
        sentence, at = self._sentence, 0
        starts = sentence.rules.triggers["before"].starts_in(self._keys) | sentence.spent
        for mention, cues in zip(sentence.mentions, sentence.cues, strict=True):
            # A trigger inside a mention is part of its name, as in "asthma without exacerbation".
            while at < mention[0]:
                at = self._step(at, mention[0]) if at in starts or self._keys[at] == "?" else at + 1
            if self._open:
                cues += self._reach(mention, any(cue.meaning == PRESENT for cue in cues))
            at = max(at, mention[1])

    def _step(self, at: int, mention: int) -> int:
        """Opens or ends the scopes of the phrase at this token, and says where to read on."""
        keys, rules = self._keys, self._sentence.rules
        if at in self._sentence.spent:
            if keys[at] in (":", "?", "="):
                self._open.pop(NEGATED, None)
        elif match := self._trigger(at, mention):
            for meaning, reach in match[1].items():
                self._apply(Cue(meaning, at, match[0]), reach)
            if set(match[1].values()) != {"stop"}:
                return match[0]
            # "But she" ends all that "but" does. A stop may also hold a trigger, as "patient denies" does.
            _, meanings = rules.triggers["before"].match(keys[at : at + 1], 0) or (0, {})
            for meaning in (each for each, reach in meanings.items() if reach == "stop" and each not in match[1]):
                self._apply(Cue(meaning, at, at + 1), "stop")
        elif keys[at] in rules.relatives.first and (match := rules.relatives.match(keys, at)) and match[0] <= mention:
            if is_subject(self._sentence, at, match[0], mention):
                self._apply(Cue(FAMILY, at, match[0]), "list")
            return match[0]
        elif keys[at] == "?" and self._sentence.key(at + 1).isalnum():
            self._apply(Cue(UNCERTAIN, at, at + 1), "next")
        return at + 1

    def _trigger(self, at: int, mention: int) -> Match | None:
        table = self._sentence.rules.triggers["before"]
        match = table.match(self._keys, at)
        if match and match[0] > mention and "pseudo" not in match[1].values():
            match = table.match(self._keys[at:mention], 0)
            return match and (at + match[0], match[1])
        return match

    def _apply(self, cue: Cue, reach: str) -> None:
        assertion, opening = ASSERTION_OF.get(cue.meaning, cue.meaning), self._keys[cue.first]
        if reach == "stop":
            self._stop(assertion, cue.first)
        elif reach == "pseudo":
            # "No change in vision, headache or fever" still denies the rest of its list.
            is_in_list = self._sentence.key(cue.last) in ("in", ",", "or") and self._sentence.has_choice_from(cue.last)
            if opening == "no" and is_in_list:
                self._apply(Cue(NEGATED, cue.first, cue.first + 1), "list")
        elif assertion == PRESENT:
            self._open.clear()
        # "If no better, or fever" denies nothing.
        elif not (assertion == NEGATED and HYPOTHETICAL in self._open and opening in ("no", "not")):
            # In "history of gout, prior stroke and asthma", the list goes on.
            outer = None if assertion == NEGATED else self._open.get(assertion)
            is_in_list = outer is not None and outer.reach == "list" and cue.last - outer.since < _NEXT_GAP
            self._open[assertion] = _Scope(cue, "list" if is_in_list else reach, cue.last)

    def _stop(self, assertion: str, at: int) -> None:
        scope = self._open.get(NEGATED)
        # The "c/o" of "no c/o" ends nothing.
        is_denied = scope and scope.is_unused and at - scope.since <= (self._keys[at - 1] in ("any", "been", "new"))
        if assertion == NEGATED and is_denied:
            return
        # "Father had a stroke; gout too" is all his.
        for each in set(self._open) - {FAMILY} if assertion == ALL else [assertion]:
            self._open.pop(each, None)

    def _reach(self, mention: Range, is_affirmed: bool) -> list[Cue]:
        cues = []
        for assertion, scope in list(self._open.items()):
            if not self._goes_on(assertion, scope, mention):
                del self._open[assertion]
                continue
            gap = self._keys[scope.since : mention[0]]
            if scope.cue.meaning == PERSONAL_HISTORY and sum(map(str.isalnum, gap)) > _OUTRIGHT_GAP:
                scope.cue = scope.cue._replace(meaning=HISTORICAL)
            if not self._passes_over(assertion, scope, mention, is_affirmed):
                cues.append(scope.cue)
            scope.since = mention[1]
        return cues

    def _goes_on(self, assertion: str, scope: _Scope, mention: Range) -> bool:
        gap = list(self._keys[scope.since : mention[0]])
        gap = gap[1:] if scope.is_unused and gap[:1] == [":"] else gap
        if scope.reach == "adjacent":
            is_near = len(gap) <= (scope.cue.meaning not in (NAME, NORMAL))
            return (
                scope.is_unused and is_near and all(key.isalpha() and key not in self._words["closing"] for key in gap)
            )
        if assertion not in (FAMILY, HYPOTHETICAL) and self._has_new_clause(scope.since, mention[0]):
            return False
        if scope.reach == "next":
            return self._is_next(assertion, gap) if scope.is_unused else self._is_alternative(scope, gap)
        longest = _LONGEST_GAP.get(assertion, 0)
        if len(gap) > longest and _longest_run(gap) > longest:
            return False
        if assertion == NEGATED:
            is_blocked = (
                scope.reach == "verb" and scope.is_unused and not passes_verb(self._sentence, scope.since, mention[0])
            )
            return not is_blocked and negation_goes_on(self._sentence, scope.cue, scope.since, mention)
        return assertion != HISTORICAL or scope.is_unused or gap[-1:] != ["for"]

    def _is_next(self, assertion: str, gap: list[str]) -> bool:
        """False for "prior surgery for her hernia" and "consider a statin for hyperlipidemia"."""
        gap = gap[:-1] if gap[-1:] == [":"] else gap
        is_beside = "with" in gap[1:] and gap[gap.index("with", 1) - 1] not in self._words["passing"]
        ends = {",", ":", ")", "for", "and"} if assertion == HISTORICAL else {",", ":", ")", "for"}
        return len(gap) <= _NEXT_GAP + 2 * (assertion == UNCERTAIN) and ends.isdisjoint(gap) and not is_beside

    def _is_alternative(self, scope: _Scope, gap: list[str]) -> bool:
        joints = JOINTS if self._sentence.has_choice_from(scope.since) else JOINTS - {","}
        if gap in (["such", "as"], [",", "such", "as"], [",", "e.g"], ["(", "e.g"]):
            return True
        return 0 < len(gap) <= 3 and gap[0] in joints and (joints | ARTICLES).issuperset(gap)

    def _has_new_clause(self, first: int, last: int) -> bool:
        key, words = self._sentence.key, self._words
        for at, each in enumerate(self._keys[first:last], first):
            if each in (",", "and", "(") or each == "-" and at > first:
                opening = key(at + 1 + (key(at + 1) in ("also", "still", "now", "then", "the", "and")))
                if opening in words["subjects"] or opening in words["verbs"]:
                    return True
        return False

    def _passes_over(self, assertion: str, scope: _Scope, mention: Range, is_affirmed: bool) -> bool:
        """A scope may leave out a mention and still reach the next: "no relief of her pain, fever or cough"."""
        keys, (first, last) = self._keys, mention
        if assertion == HISTORICAL:
            return self._sentence.has_duration(last)
        if assertion == UNCERTAIN:
            # One is evaluated for a symptom that one has, and for a disease that one may have.
            is_workup = keys[scope.cue.first].startswith(("eval", "assess", "work")) and scope.reach == "list"
            is_known = self._sentence.key(first - 1) in self._words["possessives"] and self._sentence.key(
                first - 2
            ) in ("of", "for", "about")
            return is_known or is_workup and keys[last - 1] in self._words["symptoms"]
        if assertion not in (NEGATED, HYPOTHETICAL):
            return False
        if is_affirmed and keys[scope.cue.first] != "if" and self._sentence.key(last) not in self._words["copulas"]:
            return not (assertion == NEGATED and scope.is_unused)
        start = next((at for at in range(first, scope.since, -1) if keys[at - 1] in JOINTS), scope.since)
        # "If her asthma worsens" takes the asthma as a fact.
        phrase = keys[max(start, first - 3) : first]
        if not self._words["possessives"].isdisjoint(phrase) and phrase[-1] not in self._words["prepositions"]:
            return True
        if assertion == HYPOTHETICAL:
            return is_affirmed and keys[scope.cue.first] != "if"
        return denies_something_else(self._sentence, scope.cue, start, mention)


def _longest_run(gap: Sequence[str]) -> int:
    longest = run = 0
    for key in gap:
        run = 0 if key in JOINTS else run + 1
        longest = max(longest, run)
    return longest

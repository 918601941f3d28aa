"""How far each trigger reaches along its sentence, after the ConText algorithm (Harkema et al., 2009).

medspaCy's ConText holds spaCy below 3.8, and negspacy knows only negation, so neither can be depended on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..link import FAMILY, HISTORICAL, HYPOTHETICAL, NEGATED, PRESENT, UNCERTAIN
from .forms import Cue, find_answers, find_ticks
from .rules import ALL, FAMILY_HISTORY, NAME, NORMAL, PERSONAL_HISTORY, Rules

# A mention's tokens, from the first up to the last.
Range = tuple[int, int]

ASSERTION_OF = {PERSONAL_HISTORY: HISTORICAL, FAMILY_HISTORY: FAMILY, NORMAL: NEGATED}
_CHOICES = frozenset(["or", "nor", "/"])
_JOINTS = _CHOICES | {",", "and"}
_ARTICLES = frozenset(["a", "an", "the", "any"])
# The most words in a row, outside mentions, that a trigger reaches over.
_LONGEST_GAP = {NEGATED: 12, FAMILY: 20, HYPOTHETICAL: 20, UNCERTAIN: 10, HISTORICAL: 10}
_NEXT_GAP = 5
# "History of" changes a code only down a plain list, with no more words than this between its items.
_OUTRIGHT_GAP = 3


@dataclass(slots=True)
class _Open:
    """A trigger whose scope has not ended. `since` is the token after it, or after the last mention it reached."""

    cue: Cue
    reach: str
    since: int


class Scopes:
    """The cues that reach each mention of one sentence. `mentions` are sorted and non-overlapping."""

    def __init__(self, keys: Sequence[str], mentions: Sequence[Range], rules: Rules) -> None:
        self._keys, self._mentions, self._rules, self._words = keys, mentions, rules, rules.words
        self._inside = [False] * len(keys)
        for first, last in mentions:
            self._inside[first:last] = [True] * (last - first)
        # Tokens that are spent on the mention before them, and so trigger nothing after.
        self._spent: set[int] = set()
        self._last_choice = max((at for at, key in enumerate(keys) if key in ("or", "nor")), default=-1)
        self._repeats_no = sum(key == "no" and at > 0 and keys[at - 1] == "," for at, key in enumerate(keys)) > 0
        self.cues: list[list[Cue]] = [[] for _ in mentions]
        self._read_form()
        self._read_backward()
        self._read_forward()

    def _key(self, at: int) -> str:
        return self._keys[at] if 0 <= at < len(self._keys) else ""

    def _read_form(self) -> None:
        keys = self._keys
        answers = find_answers(keys, self._inside, self._rules)
        for start, answer in answers.items():
            self._spent.update(range(start, answer.last if keys[answer.first] != "never" else answer.first))
        ticks = list(find_ticks(keys, answers))
        if not answers and not ticks:
            return
        before = {cue.last: cue for cue, is_before in ticks if is_before}
        after = {cue.first: cue for cue, is_before in ticks if not is_before} | answers
        for (first, last), cues in zip(self._mentions, self.cues, strict=True):
            for at in range(last, min(last + 10, len(keys))):
                # A question may be long, and may name several conditions. A label is short.
                if at in after and (
                    at - last < 3 and not any(self._inside[last:at]) or self._is_one_question(last, at)
                ):
                    cues.append(after[at])
                if at in after or keys[at] in ":;|" or at + 1 in before:
                    break
            for at in range(first, max(first - 4, 0), -1):
                if at in before and not cues:
                    cues.append(before[at])
                if at in before or keys[at - 1] in ",;:":
                    break

    def _is_one_question(self, last: int, at: int) -> bool:
        between = self._keys[last:at]
        return self._keys[at] == "?" or self._keys[at] == ":" and between[0] in ("or", "/", "(") and "," not in between

    def _read_backward(self) -> None:
        """Triggers after a mention, which also reach back down its list."""
        carried: Cue | None = None
        following, is_list = len(self._keys), False
        for number in reversed(range(len(self._mentions))):
            first, last = self._mentions[number]
            between = [key for key in self._keys[last : min(following, last + 4)] if key not in _ARTICLES]
            own = None if self.cues[number] else self._trigger_after(last, following)
            if own is not None:
                self._spent.update(range(own.first, own.last) if self._key(own.first) not in ("vs", "versus") else ())
                carried, is_list = own, False
            elif carried and self._carries_back(carried, between, first, is_list):
                is_list = True
            else:
                carried = None
            self.cues[number] += [carried] if carried else []
            following = first

    def _carries_back(self, cue: Cue, between: list[str], first: int, is_list: bool) -> bool:
        keys, words = self._keys, self._words
        if not between or not _JOINTS.issuperset(between) or between == [","] and not is_list:
            return False
        if cue.meaning in (NAME, NORMAL, PERSONAL_HISTORY) or cue.meaning == HISTORICAL and cue.last - cue.first > 1:
            return False
        if cue.meaning == FAMILY:
            return keys[cue.first][0].isalpha()
        # "She has a cough and pneumonia was ruled out" is two clauses.
        verbs = keys[max(cue.first - 3, 0) : cue.first]
        if "and" in between and not words["singular"].isdisjoint(verbs):
            return False
        return self._key(first - 1 - (self._key(first - 1) in _ARTICLES)) not in ("has", "with", "reports", "c/o")

    def _trigger_after(self, last: int, limit: int) -> Cue | None:
        keys, words, triggers = self._keys, self._words, self._rules.triggers
        if last == len(keys):
            return None
        if keys[last] == "?" or keys[last : last + 3] == ["(", "?", ")"]:
            # In "cough ?pneumonia" and "fever ?cause", the doubt is about what follows.
            is_own = keys[last] == "(" or not self._key(last + 1)[:1].isalnum()
            return Cue(UNCERTAIN, last, last + 1 + 2 * (keys[last] == "(")) if is_own else None
        found = None
        suffix = triggers["suffix"].match(keys, last)
        if (
            suffix
            and suffix[0] <= limit
            and not triggers["before"].match(keys, last - 1)
            and self._is_suffix(last, suffix[0])
        ):
            found = Cue(next(iter(suffix[1])), last, suffix[0])
        at = self._after_phrase(last, limit)
        while at < min(limit, last + 12):
            match = triggers["after"].match(keys, at)
            if match and match[0] <= limit:
                cue = Cue(next(iter(match[1])), at, match[0])
                if self._closes(cue, last) and (found is None or cue.last > found.last):
                    found = cue
            if keys[at] not in words["linking"] or keys[at] in ("and", "but") and found is None:
                break
            at += 1
        return found

    def _is_suffix(self, first: int, last: int) -> bool:
        """False for "cough, history of asthma" and "fever, mother says"."""
        following = self._key(last)
        if self._keys[first][0].isalpha():
            return following != "of" or self._keys[first] not in ("free", "risk")
        return not following[:1].isalpha() or following in ("and", "at", "age") and self._keys[first] != ","

    def _after_phrase(self, last: int, limit: int) -> int:
        """Skips the "at the left base" of "pneumonia at the left base cannot be excluded"."""
        if self._keys[last] in ("in", "of", "at", "on", "within"):
            for at in range(last + 2, min(last + 7, limit)):
                if self._keys[at] in self._words["copulas"]:
                    return at
                if not self._keys[at][0].isalnum() or self._keys[at] in ("and", "which", "that", "who"):
                    break
        return last

    def _closes(self, cue: Cue, mention_end: int) -> bool:
        """False for "cough, likely viral" and "CT negative for bleed", where the trigger is about what follows."""
        following, between = self._key(cue.last), self._keys[mention_end : cue.first]
        if cue.meaning == FAMILY:
            return following != "'s" or self._key(cue.last + 1) in ("side", "family")
        if cue.meaning == PERSONAL_HISTORY and not {"since", "started", "began", "for"}.isdisjoint(
            self._keys[cue.first - 1 : cue.last - 1]
            if cue.last - cue.first > 1 or self._keys[cue.first].isdigit()
            else ()
        ):
            return False
        if not following[:1].isalnum():
            return following != ":"
        if self._inside[cue.last] or following in ("for", "of", "to", "due", "secondary", "from", "related"):
            return False
        has_verb = not self._words["copulas"].isdisjoint(between)
        if cue.meaning == UNCERTAIN and cue.last - cue.first < 3 and self._keys[cue.first] != "not":
            return (
                following in self._words["closing"]
                and following not in ("in", "with")
                or has_verb
                and following == "the"
            )
        return following in self._words["closing"] or "," not in between and (has_verb or cue.last - cue.first > 1)

    def _read_forward(self) -> None:
        keys, table, relatives = self._keys, self._rules.triggers["before"], self._rules.relatives
        scopes: dict[str, _Open] = {}
        at = 0
        for number, (first, last) in enumerate(self._mentions):
            while at < first:
                if at in self._spent:
                    scopes.pop(NEGATED, None) if keys[at] in ":?=" else None
                    at += 1
                    continue
                # A trigger inside a mention is part of its name, as in "asthma without exacerbation".
                match = table.match(keys, at)
                if match and match[0] > first and "pseudo" not in match[1].values():
                    match = table.match(keys[at:first], 0)
                    match = match and (at + match[0], match[1])
                if match:
                    self._open(scopes, at, *match)
                    # A stop may hold a trigger, as "patient denies" does.
                    match = None if set(match[1].values()) == {"stop"} else match
                elif keys[at] in relatives.first and (match := relatives.match(keys, at)) and match[0] <= first:
                    if self._is_subject(at, match[0], first):
                        scopes[FAMILY] = _Open(Cue(FAMILY, at, match[0]), "list", match[0])
                elif keys[at] == "?" and self._key(at + 1)[:1].isalnum():
                    scopes[UNCERTAIN] = _Open(Cue(UNCERTAIN, at, at + 1), "next", at + 1)
                at = match[0] if match else at + 1
            is_affirmed = any(cue.meaning == PRESENT for cue in self.cues[number])
            for assertion, scope in list(scopes.items()):
                if not self._goes_on(assertion, scope, first, last):
                    del scopes[assertion]
                    continue
                if scope.cue.meaning == PERSONAL_HISTORY and self._count(scope.since, first) > _OUTRIGHT_GAP:
                    scope.cue = scope.cue._replace(meaning=HISTORICAL)
                if self._applies(assertion, scope, first, last, is_affirmed):
                    self.cues[number].append(scope.cue)
                scope.since = last
            at = max(at, last)

    def _open(self, scopes: dict[str, _Open], first: int, last: int, meanings: dict[str, str]) -> None:
        for meaning, reach in meanings.items():
            assertion = ASSERTION_OF.get(meaning, meaning)
            if reach == "stop":
                # "Mother had a stroke; father, gout" and "if it is no better but ..." go on.
                is_part = meaning == NEGATED and NEGATED in scopes and self._is_passed(scopes[NEGATED], first)
                for each in [each for each in scopes if each != FAMILY] if meaning == ALL else [assertion]:
                    if not is_part:
                        scopes.pop(each, None)
            elif reach == "pseudo":
                # "No change in vision, headache or fever" still denies the rest of its list.
                if self._keys[first] == "no" and self._last_choice > last and self._key(last) in ("in", ",", "or"):
                    scopes[NEGATED] = _Open(Cue(NEGATED, first, first + 1), "list", first + 1)
            elif assertion == PRESENT:
                scopes.clear()
            elif assertion != NEGATED or HYPOTHETICAL not in scopes or self._keys[first] not in ("no", "not"):
                # In "history of gout, prior stroke and asthma", the list goes on.
                is_in_list = assertion in scopes and scopes[assertion].reach == "list" and reach in ("next", "adjacent")
                is_in_list = is_in_list and assertion != NEGATED and last - scopes[assertion].since < _NEXT_GAP
                scopes[assertion] = _Open(Cue(meaning, first, last), "list" if is_in_list else reach, last)

    def _is_passed(self, scope: _Open, at: int) -> bool:
        """True for the "c/o" of "no c/o", and the "significant for" of "not significant for"."""
        return scope.since == scope.cue.last and at - scope.since <= (self._key(at - 1) in ("any", "been", "new"))

    def _is_subject(self, first: int, last: int, mention: int) -> bool:
        """False for a relative who only brings the patient, tells of them or cares for them."""
        keys, words = self._keys, self._words
        gap = keys[last : min(mention, last + 20)]
        if gap[:1] == ["'s"]:
            return len(gap) <= 3 and words["caring"].isdisjoint(gap) or gap[1] in ("side", "family", "history")
        before = self._key(first - 1 - (self._key(first - 1) in words["possessives"] | _ARTICLES))
        if before in ("with", "by", "per", "to", "from") and "who" not in gap[:2] and gap[:1] != ["has"]:
            return False
        if gap and gap[-1] in words["possessives"] or len(gap) > 2 and gap[-1] == "the":
            return False
        if gap[-2:] == ["to", "have"] and gap[0] in ("is", "was"):
            return True
        if not words["caring"].isdisjoint(gap):
            return False
        for at, key in enumerate(gap, last):
            if key in words["having"]:
                # "Has been giving" and "has arranged" are deeds, and no conditions.
                deed = next((each for each in keys[at + 1 : mention] if each not in words["auxiliary"]), "")
                return (
                    key not in ("has", "had", "have")
                    or deed in words["having"]
                    or not deed.endswith("ing")
                    and (not deed.endswith("ed") or mention - at <= 2)
                )
            if key not in words["auxiliary"] and not key[0].isdigit() and not self._rules.relatives.match(keys, at):
                return False
        return True

    def _count(self, first: int, last: int) -> int:
        return sum(key[0].isalnum() for key in self._keys[first:last])

    def _goes_on(self, assertion: str, scope: _Open, first: int, last: int) -> bool:
        """Whether a scope is still open at the mention from `first` up to `last`."""
        gap, is_first = self._keys[scope.since : first], scope.since == scope.cue.last
        if is_first:
            gap = [key for at, key in enumerate(gap) if key != ":" or at > 8]
        if scope.reach == "adjacent":
            is_near = len(gap) <= (0 if assertion == NAME or scope.cue.meaning == NORMAL else 1)
            return is_first and is_near and all(key.isalpha() and key not in self._words["closing"] for key in gap)
        if assertion != FAMILY and assertion != HYPOTHETICAL and self._has_new_clause(scope.since, first):
            return False
        if scope.reach == "next":
            if is_first:
                return len(gap) <= _NEXT_GAP + 2 * (assertion == UNCERTAIN) and self._is_one_phrase(assertion, gap)
            joints = _JOINTS if self._last_choice >= scope.since else _JOINTS - {","}
            return bool(gap) and gap[0] in joints and len(gap) <= 3 and (joints | _ARTICLES).issuperset(gap)
        longest = run = 0
        for key in gap:
            run = 0 if key in _JOINTS else run + 1
            longest = max(longest, run)
        if longest > _LONGEST_GAP.get(assertion, 0):
            return False
        if assertion == NEGATED:
            return self._negation_goes_on(scope, gap, first, last)
        return assertion != HISTORICAL or is_first or gap[-1:] != ["for"]

    def _is_one_phrase(self, assertion: str, gap: Sequence[str]) -> bool:
        if "," in gap or ":" in gap or ")" in gap:
            return False
        # "Prior surgery for her hernia" and "consider a statin for hyperlipidemia".
        is_beside = "with" in gap and gap[gap.index("with") - 1] not in self._words["passing"]
        return "for" not in gap and not is_beside and (assertion != HISTORICAL or "and" not in gap)

    def _has_new_clause(self, first: int, last: int) -> bool:
        keys, words = self._keys, self._words
        for at in range(first, last):
            if keys[at] in (",", "and", "-", "(") and not (keys[at] == "-" and at == first):
                following = at + 1 + (self._key(at + 1) in ("also", "still", "now", "then", "the", "and"))
                key = self._key(following)
                if key in words["subjects"] or key in words["verbs"]:
                    return True
        return False

    def _negation_goes_on(self, scope: _Open, gap: Sequence[str], first: int, last: int) -> bool:
        keys, words = self._keys, self._words
        is_first, has_choice = scope.since == scope.cue.last, self._last_choice >= scope.since
        if ":" in gap or "+" in gap or ")" in gap and "(" not in gap and self._key(scope.cue.first - 1) == "(":
            return False
        if is_first and scope.reach == "verb":
            others = [at for at, key in enumerate(gap) if key not in words["passing"]]
            # Words that only modify the condition may follow the verb, as in "did not show a large effusion".
            if others and "any" not in gap and not (others[0] > 0 and gap[others[0] - 1] not in ("been", "be", "to")):
                return False
            if others and not has_choice and not {",", "and"}.isdisjoint(gap):
                return False
        joint = next((at for at in range(first - 1, scope.since - 1, -1) if keys[at] in _JOINTS), None)
        if joint is None or keys[joint] in _CHOICES:
            return is_first or joint is not None or "-" not in gap
        opening, following = keys[joint + 1], self._key(last)
        if not has_choice:
            if opening in words["affirming"] or opening in ("a", "with") and keys[scope.cue.first] == "no":
                return False
            is_bare_no = keys[scope.cue.first : scope.cue.last] in (["no"], ["without"], ["not"])
            if is_bare_no and (
                keys[last - 1] in words["adjectives"] or self._repeats_no and self._is_alone(joint, last)
            ):
                return False
            if (
                keys[scope.cue.first] in ("without", "w/o")
                and keys[joint] == ","
                and scope.cue.first
                and "and" not in keys[last : last + 6]
            ):
                return False
            if self._has_duration(last) and keys[joint] == ",":
                return False
        is_statement = following in words["predicates"] and words["observed"].isdisjoint(keys[last + 1 : last + 4])
        return not is_statement and keys[last - 1] not in ("controlled", "stable", "improving")

    def _is_alone(self, joint: int, last: int) -> bool:
        """Where each denial has its own "no", an item without one is affirmed: "no fever, no rash, cough"."""
        return (
            self._keys[joint] == ","
            and "no" in self._keys[max(joint - 12, 0) : joint][1:][::-1][:4]
            and (self._keys[:joint].count("no") > 1 if joint < 60 else False)
            and self._key(last) in ("", ",")
            and self._key(last + 1) in ("", "no")
        )

    def _has_duration(self, last: int) -> bool:
        ahead = self._keys[last : last + 5]
        is_timed = bool(ahead) and ahead[0] in ("for", "x", "since", "today", "this")
        return is_timed and not self._words["durations"].isdisjoint(ahead)

    def _applies(self, assertion: str, scope: _Open, first: int, last: int, is_affirmed: bool) -> bool:
        """A scope may pass over a mention: "no relief of her pain, fever or cough"."""
        keys, words = self._keys, self._words
        if assertion == HISTORICAL:
            return not self._has_duration(last)
        if assertion == UNCERTAIN:
            # One is evaluated for a symptom that one has, and for a disease that one may have.
            return (
                not keys[scope.cue.last - 2].startswith(("eval", "assess", "work"))
                or keys[last - 1] not in words["symptoms"]
            )
        if assertion not in (NEGATED, HYPOTHETICAL):
            return True
        if is_affirmed and (assertion == NEGATED and scope.since != scope.cue.last or keys[scope.cue.first] != "if"):
            return assertion == NEGATED and scope.since == scope.cue.last and keys[last : last + 1] == ["present"]
        start = first
        while start > scope.since and keys[start - 1] not in _JOINTS:
            start -= 1
        phrase = keys[start:first]
        # "If her asthma worsens" takes the asthma as a fact.
        if not words["possessives"].isdisjoint(phrase[-3:]) and words["prepositions"].isdisjoint(phrase[-1:]):
            return False
        if assertion == HYPOTHETICAL or "any" in phrase[-2:]:
            return True
        for at in range(start, first):
            head = self._key(at - 1)
            if keys[at] in words["prepositions"] and at > scope.cue.last:
                is_denied_too = keys[at] == "to" and self._key(at + 1) in words["passing"] - _ARTICLES
                if (
                    not words["absorbing"].isdisjoint(keys[start:at])
                    or keys[at] != "of"
                    and head not in words["passing"]
                    and not is_denied_too
                ):
                    return False
        return self._key(last) not in words["absorbing"] - {"radiation"} or self._key(last) in ("change", "changes")

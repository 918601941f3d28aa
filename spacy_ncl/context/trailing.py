"""Triggers that follow their mention: "pneumonia was ruled out", "diabetes in her mother"."""

from ..link import FAMILY, HISTORICAL, UNCERTAIN
from .marked import ARTICLES, JOINTS, Cue, MarkedSentence
from .rules import NAME, NORMAL, PERSONAL_HISTORY

_FURTHEST = 12
# After a trigger, these show that it is about what follows: "negative for", "likely due to".
_POINTING_ON = frozenset(["for", "of", "to", "due", "secondary", "from", "related"])


def read_trailing(sentence: MarkedSentence) -> None:
    """A trigger also reaches back down its list."""
    carried: Cue | None = None
    following, is_list = len(sentence.keys), False
    for (first, last), cues in zip(reversed(sentence.mentions), reversed(sentence.cues), strict=True):
        own = None if cues else _trigger_after(sentence, last, following)
        if own is not None:
            if sentence.keys[own.first] not in ("vs", "versus"):
                sentence.spent.update(range(own.first, own.last))
            carried, is_list = _without_history_code(sentence, own, first), False
        elif carried:
            between = [key for key in sentence.keys[last : min(following, last + 4)] if key not in ARTICLES]
            is_list = (is_list or between != [","]) and _carries_back(sentence, carried, between, first)
            carried = carried if is_list else None
        cues += [carried] if carried else []
        following = first


def _trigger_after(sentence: MarkedSentence, last: int, limit: int) -> Cue | None:
    """The one that ends furthest on, before the next mention: "testing was negative", and not "testing"."""
    keys = sentence.keys
    if last == len(keys):
        return None
    if list(keys[last : last + 3]) == ["(", "?", ")"]:
        return Cue(UNCERTAIN, last, last + 3)
    if keys[last] == "?":
        # In "cough ?pneumonia" and "fever ?cause", the doubt is about what follows.
        return None if sentence.key(last + 1).isalnum() else Cue(UNCERTAIN, last, last + 1)
    found = _suffix(sentence, last, limit)
    for at in range(_skip_place(sentence, _skip_others(sentence, last, limit), limit), min(limit, last + _FURTHEST)):
        match = sentence.rules.triggers["after"].match(keys, at)
        if match and match[0] <= limit and (found is None or match[0] > found.last):
            cue = Cue(next(iter(match[1])), at, match[0])
            found = cue if _is_about_mention(sentence, cue, last) else found
        if (
            keys[at] not in sentence.words["linking"]
            and not keys[at].isdigit()
            or keys[at] in ("and", "but")
            and found is None
        ):
            break
    return found


def _suffix(sentence: MarkedSentence, last: int, limit: int) -> Cue | None:
    """None for "cough, history of asthma", "fever, mother says" and "graft versus host"."""
    keys, triggers = sentence.keys, sentence.rules.triggers
    match = triggers["suffix"].match(keys, last)
    if not match or match[0] > limit:
        return None
    overlapping, following = triggers["before"].match(keys, last - 1), sentence.key(match[0])
    if overlapping and overlapping[0] > last:
        return None
    if keys[last].isalpha():
        is_own = following not in ("of", "from", "for") or keys[last] not in ("free", "risk")
    else:
        is_own = not following.isalpha() or following in ("and", "at", "age") and keys[last] != ","
    return Cue(next(iter(match[1])), last, match[0]) if is_own else None


def _skip_others(sentence: MarkedSentence, last: int, limit: int) -> int:
    """Passes the tests that are no mentions in "HIV/RPR/HBsAg negative"."""
    for _ in range(4):
        last += 2 * (sentence.key(last) == "/" and last + 2 < limit)
    return last


def _skip_place(sentence: MarkedSentence, last: int, limit: int) -> int:
    """Passes the "at the left base" of "pneumonia at the left base cannot be excluded"."""
    if sentence.keys[last] in ("in", "of", "at", "on", "within"):
        for at in range(last + 1, min(last + 7, limit)):
            if sentence.keys[at] in sentence.words["copulas"]:
                return at
            if not sentence.keys[at].isalnum() or sentence.keys[at] in ("and", "which", "that", "who"):
                break
    return last


def _is_about_mention(sentence: MarkedSentence, cue: Cue, mention_end: int) -> bool:
    """False for "cough, likely viral" and "CT negative for bleed", where the trigger is about what follows."""
    following, between = sentence.key(cue.last), sentence.keys[mention_end : cue.first]
    if cue.meaning == FAMILY:
        return following != "'s" or sentence.key(cue.last + 1) in ("side", "family")
    if cue.meaning == PERSONAL_HISTORY and "since" in between:
        return False
    if not following.isalnum():
        return following != ":"
    if sentence.inside[cue.last] or following in _POINTING_ON:
        return False
    has_verb, closes = not sentence.words["copulas"].isdisjoint(between), following in sentence.words["closing"]
    if cue.meaning == UNCERTAIN and cue.last - cue.first < 3 and sentence.keys[cue.first] != "not":
        return closes and following not in ("in", "with") or has_verb and following == "the"
    return closes or "," not in between and (has_verb or cue.last - cue.first > 1)


def _without_history_code(sentence: MarkedSentence, cue: Cue, first: int) -> Cue:
    """A cancer that was "diagnosed in 2023", or is still "on chemotherapy", is not over."""
    around = (*sentence.before(first, 5), *sentence.keys[cue.last : cue.last + 6])
    is_open = cue.meaning == PERSONAL_HISTORY and not sentence.words["unfinished"].isdisjoint(around)
    return cue._replace(meaning=HISTORICAL) if is_open else cue


def _carries_back(sentence: MarkedSentence, cue: Cue, between: list[str], first: int) -> bool:
    is_dated = cue.meaning == PERSONAL_HISTORY or cue.meaning == HISTORICAL and cue.last - cue.first > 1
    if not between or not JOINTS.issuperset(between) or is_dated or cue.meaning in (NAME, NORMAL):
        return False
    if cue.meaning == FAMILY:
        return sentence.keys[cue.first].isalpha()
    # "She has a cough and pneumonia was ruled out" is two clauses.
    if "and" in between and not sentence.words["singular"].isdisjoint(sentence.before(cue.first, 3)):
        return False
    return sentence.key(first - 1 - (sentence.key(first - 1) in ARTICLES)) not in ("has", "with", "reports", "c/o")

"""What a string that stands alone asserts: "r/o MI", "pt denies chest pain", "pneumonia, resolved"."""

from typing import NamedTuple

from ..link import FAMILY, HISTORICAL, HYPOTHETICAL, PRESENT, UNCERTAIN
from .assertion import Assessment, decide, trigger_of
from .marked import Cue
from .reading import Place
from .rules import NAME, NORMAL, PERSONAL_HISTORY, Rules
from .scope import find_cues
from .tokens import TICKED, UNTICKED, Tokens, tokenize

# After one of these, a trigger at the end is about another condition: "chest pain, MI ruled out".
_SEVERAL = frozenset([",", ";", "due", "secondary", "from", "with", "r/o", "2/2", "d/t"])


class Stated(NamedTuple):
    assessment: Assessment
    # The string without its triggers, a hedged cause, or the words of a triage note.
    condition: Place
    # Whether a trigger stands before the condition.
    is_led: bool
    is_normal: bool


def read_string(text: str, rules: Rules) -> Stated | None:
    """Finds the condition between the triggers at either end, and assesses it. None if the string is all condition."""
    tokens = tokenize(text, (0, len(text)), skipped=rules.words["skipped"])
    keys = tokens.keys
    if rules.cue_words.isdisjoint(keys) and not (keys and len(keys[-1]) == 4 and keys[-1].isdigit()):
        return None
    whole = rules.triggers["before"].match(keys, 0)
    if whole and whole[0] == len(keys) and NORMAL in whole[1]:
        return Stated(decide([(NORMAL, trigger_of(text, tokens, Cue(NORMAL, 0, len(keys))))]), (0, 0), False, True)
    first, is_led = _start(keys, rules)
    last = _end(keys, first, rules)
    if (first, last) == (0, len(keys)) or not any(key[0].isalnum() for key in keys[first:last]):
        return None
    cues = [cue for cue in find_cues(keys, [(first, last)], rules)[0] if cue.meaning != NAME]
    if is_led and not cues and rules.words["absorbing"].isdisjoint(keys[:first]):
        return None
    assessment = decide([(cue.meaning, trigger_of(text, tokens, cue)) for cue in cues])
    # The other of two rivals is part of the condition, and so is the end of "abuse, suspected, initial encounter".
    goes_on = assessment.assertion == UNCERTAIN and any(
        keys[cue.first] in ("vs", "versus") or keys[cue.last : cue.last + 1] == [","]
        for cue in cues
        if cue.first >= last
    )
    condition = _place(text, tokens, first, len(keys) if goes_on else last)
    return Stated(assessment, condition, is_led, any(cue.meaning == NORMAL for cue in cues))


def _place(text: str, tokens: Tokens, first: int, last: int) -> Place:
    return tokens.starts[first] if first else 0, tokens.ends[last - 1] if last < len(tokens.keys) else len(text)


def _start(keys: list[str], rules: Rules) -> tuple[int, bool]:
    """Where the condition starts, and whether a trigger was passed on the way."""
    words, at, is_led = rules.words, 0, False
    while at < len(keys) - 1:
        match = rules.triggers["before"].match(keys, at) or (None if is_led else rules.relatives.match(keys, at))
        # "No worsening of asthma" and "no change in asthma" leave it standing.
        if is_led and keys[at] in words["absorbing"] and keys[at + 1] in ("of", "in", "for", "from"):
            at += 2
            continue
        if match and "pseudo" in match[1].values():
            if keys[at] != "no" or keys[match[0] - 1] not in words["absorbing"]:
                break
            at, is_led = max(match[0] - 1, at + 1), True
            continue
        if match and FAMILY in match[1] and not words["caring"].isdisjoint(keys[match[0] : match[0] + 1]):
            at = match[0] + 1
            continue
        meanings = [meaning for meaning, reach in match[1].items() if reach != "stop"] if match else []
        if match and meanings and match[0] < len(keys):
            # "Screening for depression" and "absence of the kidney" have codes of their own.
            if not words["coded_triggers"].isdisjoint(keys[at : match[0]]) or meanings == [NAME]:
                break
            at, is_led = match[0], True
        elif keys[at] in ("?", TICKED, UNTICKED):
            at, is_led = at + 1, True
        elif (
            keys[at] in words["padding" if is_led else "opening"]
            or not keys[at][0].isalpha()
            and (not is_led or not keys[at][0].isdigit())
        ):
            at += 1
        else:
            break
    is_prose = is_led or not words["speakers"].isdisjoint(keys[:at])
    return (at, is_led) if is_prose else (0, False)


def _end(keys: list[str], first: int, rules: Rules) -> int:
    """Where the condition ends: at a trigger that closes the string, at a hedged cause, or at a time."""
    words = rules.words
    for last in range(first + 1, len(keys)):
        key = keys[last]
        if key in rules.cue_words or key in words["linking"] or key in words["prepositions"]:
            if _SEVERAL.isdisjoint(keys[first:last]) and _is_closed_by_trigger(keys, first, last, rules):
                return last
            if _is_hedged_cause(keys, last, rules) and not words["qualifying"].issuperset(keys[first:last]):
                return last
        is_timed = (key in words["timing"] or first > 0 and key.isdigit()) and _is_time(keys[last:], rules)
        if is_timed or key in words["story"] and not words["speakers"].isdisjoint(keys[:first]):
            return last - (keys[last - 1] == "," and last - 1 > first)
    return len(keys)


def _is_hedged_cause(keys: list[str], at: int, rules: Rules) -> bool:
    """True for the ", likely alcoholic" of a cirrhosis, which must not choose its code (Guidelines IV.H)."""
    start = at + (keys[at] in (",", "(", "-", ";", "with"))
    if keys[at - 1] in ("or", "for", "of") or keys[start : start + 1] in (["vs"], ["versus"]):
        return False
    end, meanings = rules.triggers["before"].match(keys, start) or (start + 1, {})
    is_hedge = UNCERTAIN in meanings or keys[start : start + 1] == ["?"]
    return (
        is_hedge
        and end < len(keys)
        and keys[end] != ","
        and any(len(key) > 2 and key not in rules.words["qualifying"] for key in keys[end:])
    )


def _is_closed_by_trigger(keys: list[str], first: int, last: int, rules: Rules) -> bool:
    if len(keys) - last > 12 and keys[last] not in ("vs", "versus"):
        return False
    pseudo = rules.triggers["before"].match(keys, last - 1)
    if pseudo and "pseudo" in pseudo[1].values() and pseudo[0] > last:
        return False
    for cue in find_cues(keys[first:], [(0, last - first)], rules)[0]:
        if cue.meaning in (NAME, HYPOTHETICAL) or cue.meaning == PRESENT and keys[last] not in ":?=":
            continue
        # A bare "negative" or "absent" is often part of a name, as in "Rh negative" and "kidney, absent".
        if keys[last] in ("negative", "neg", "absent", "n", "y") and keys[last - 1] in rules.words["typed_by_sign"]:
            continue
        # "Infant in mother's care" and "cleared ear" go on to name something else.
        rest = keys[first + cue.last :]
        if cue.meaning not in (FAMILY, HISTORICAL, PERSONAL_HISTORY) or not any(key.isalpha() for key in rest):
            return True
    return False


def _is_time(keys: list[str], rules: Rules) -> bool:
    """True for "since this am" and "x 3 days"."""
    times = rules.words["times"]
    is_timed = keys[-1] in times or keys[-1][0].isdigit() and keys[-1][-1] in "dhw"
    return is_timed and all(key in times or key in rules.words["timing"] or key[0].isdigit() for key in keys)

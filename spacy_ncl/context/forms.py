"""The answers of a form: "Asthma: no", "Fever? Yes", tick boxes, and plus and minus signs."""

from collections.abc import Iterator, Sequence

from ..link import NEGATED, PRESENT
from .marked import Cue, MarkedSentence
from .rules import Rules
from .tokens import TICKED, UNTICKED

_SEPARATORS = frozenset(":?=|-")
_ENDS = frozenset(",;|()-")
_BOXES = (TICKED, UNTICKED)
# These answer even with nothing but space before them, as in a table that lost its rules.
_BARE = frozenset(["yes", "no", "y", "n", "none", "denies", "never", "true", "false", "nil"])
_SIGNS = frozenset([*_BOXES, "+", "−"])
_LONGEST_LABEL, _LONGEST_QUESTION = 4, 10


def read_form(sentence: MarkedSentence) -> None:
    keys = sentence.keys
    if _SIGNS.isdisjoint(keys) and sentence.rules.triggers["answer"].first.keys().isdisjoint(keys):
        return
    answers = _find_answers(keys, sentence.inside, sentence.rules)
    ticks = list(_find_ticks(keys, answers)) if not _SIGNS.isdisjoint(keys) else []
    if not answers and not ticks:
        return
    for start, answer in answers.items():
        # The "never" of "Tobacco: never smoker" also denies what follows it.
        sentence.spent.update(range(start, answer.first if keys[answer.first] == "never" else answer.last))
    before = {cue.last: cue for cue, is_before in ticks if is_before}
    # A row may open with its boxes: "[x] Yes [ ] No Asthma".
    is_box_first = 0 in answers
    before |= {cue.last: cue for cue in answers.values() if is_box_first}
    answers = {} if is_box_first else answers
    after = {cue.first: cue for cue, is_before in ticks if not is_before} | answers
    for (first, last), cues in zip(sentence.mentions, sentence.cues, strict=True):
        cue = _cue_after(sentence, last, before, after) or _tick_before(keys, first, before)
        cues += [cue] if cue else []


def _cue_after(sentence: MarkedSentence, last: int, before: dict[int, Cue], after: dict[int, Cue]) -> Cue | None:
    """A question may be long, and may name several conditions. A label is short."""
    keys = sentence.keys
    for at in range(last, min(last + _LONGEST_QUESTION, len(keys))):
        if at in after:
            is_label = at - last < 3 and not any(sentence.inside[last:at]) and "," not in keys[last:at]
            is_choice = keys[at] == ":" and keys[last] in ("or", "/", "(") and "," not in keys[last:at]
            return after[at] if is_label or is_choice or keys[at] == "?" else None
        if keys[at] in (":", ";", "|") or at + 1 in before:
            break
    return None


def _tick_before(keys: Sequence[str], first: int, before: dict[int, Cue]) -> Cue | None:
    for at in range(first, max(first - _LONGEST_LABEL, 0), -1):
        if at in before or keys[at - 1] in (",", ";", ":"):
            return before.get(at)
    return None


def _find_answers(keys: Sequence[str], inside: Sequence[bool], rules: Rules) -> dict[int, Cue]:
    """By the token where each starts, its separator included. `inside` marks the tokens of mentions."""
    openings, answers, done = rules.triggers["answer"].first, {}, 0
    for at in [at for at, key in enumerate(keys) if key in openings or key in _BOXES]:
        if at < done:
            continue
        if found := _ticked_choice(keys, at, rules) or (_written_answer(keys, inside, at, rules) if at else None):
            first = at
            while first > 1 and (keys[first - 1] in _SEPARATORS or keys[first - 1] in ("(", ",")):
                first -= 1
            answers[first], done = found, found.last
    return answers


def _find_ticks(keys: Sequence[str], answers: dict[int, Cue]) -> Iterator[tuple[Cue, bool]]:
    """Each box or sign that is no part of an answer, and whether it stands before its words."""
    answered = {at for each in answers.values() for at in range(each.first, each.last)}
    boxes = [at for at, key in enumerate(keys) if key in _BOXES and at not in answered]
    if boxes:
        opens = boxes[0] == 0 or keys[boxes[0] - 1] == ":"
        closes = boxes[-1] + 1 == len(keys) or keys[boxes[-1] + 1] in _ENDS
        for at in boxes:
            is_alone = at + 1 == len(keys) or keys[at + 1] in _ENDS
            yield Cue(PRESENT if keys[at] == TICKED else NEGATED, at, at + 1), not is_alone and (opens or not closes)
    for at, key in enumerate(keys):
        is_last = at + 1 == len(keys) or keys[at + 1] in ",;"
        if key == "+" and not (at and keys[at - 1].isdigit()):
            yield Cue(PRESENT, at, at + 1), not is_last
        elif key == "−" and at and ("+" in keys or keys[at - 1] in ",:"):
            yield Cue(NEGATED, at, at + 1), True
        elif key == "-" and at and "+" in keys and (is_last or keys[at - 1] in ",:"):
            yield Cue(NEGATED, at, at + 1), not is_last


def _written_answer(keys: Sequence[str], inside: Sequence[bool], at: int, rules: Rules) -> Cue | None:
    match = rules.triggers["answer"].match(keys, at)
    is_enclosed = keys[at - 1] in ("(", ",") and keys[at] in _BARE and list(keys[at + 1 : at + 2]) in ([], [")"])
    is_set_off = keys[at - 1] in _SEPARATORS or is_enclosed
    if not match or not (is_set_off or keys[at] in _BARE and inside[at - 1] and not inside[at]):
        return None
    last, meanings = match
    cue = Cue(next(iter(meanings)), at, last)
    if last == len(keys) or keys[last] in _ENDS or is_set_off and keys[at] in ("never", "yes", "former", "quit"):
        return cue
    # The next row may follow on the same line: "Nausea: No Vomiting: No".
    for ahead in range(last + 1, min(last + _LONGEST_LABEL + 1, len(keys))):
        if keys[ahead] in _ENDS:
            break
        if keys[ahead] in ":?=" and is_set_off or keys[ahead] in ("yes", "y"):
            return cue
    return cue if keys[at] == "yes" or not is_set_off and keys[-1] in ("yes", "no") else None


def _ticked_choice(keys: Sequence[str], at: int, rules: Rules) -> Cue | None:
    """Reads "[ ] Yes [x] No", or "Yes [ ] No [x]". A row where nothing is ticked affirms nothing."""
    table, is_box_first = rules.triggers["answer"], keys[at] in _BOXES
    meaning, last, count = NEGATED, at, 0
    while last + 1 < len(keys):
        box, word = (last, last + 1) if is_box_first else (last + 1, last)
        match = table.match(keys[word : word + 1], 0) if keys[box] in _BOXES else None
        if not match:
            break
        meaning = next(iter(match[1])) if keys[box] == TICKED else meaning
        last, count = last + 2, count + 1
        if keys[last : last + 1] in (["/"], ["|"], [","]) and last + 2 < len(keys):
            last += 1
    is_whole = count > 1 or count == 1 and is_box_first and (last == len(keys) or keys[last - 1] in _ENDS)
    return Cue(meaning, at, last) if is_whole else None

"""Where a negation ends, and when it is about something other than the condition."""

from .marked import ARTICLES, CHOICES, JOINTS, Cue, MarkedSentence, Range


def negation_goes_on(sentence: MarkedSentence, cue: Cue, since: int, mention: Range) -> bool:
    """`since` is the token after the trigger, or after the last mention that it reached."""
    keys, (first, last) = sentence.keys, mention
    gap = keys[since:first]
    is_aside = sentence.key(cue.first - 1) == "(" and ")" in gap and "(" not in gap
    if is_aside or "+" in gap or ":" in gap[8 * (since == cue.last) :]:
        return False
    joint = next((at for at in range(first - 1, since - 1, -1) if keys[at] in JOINTS), None)
    if joint is None:
        return since == cue.last or "-" not in gap
    if keys[joint] in CHOICES:
        return True
    if _is_subject(sentence, last):
        return False
    return sentence.has_choice_from(since) or not _is_affirmed_item(sentence, cue, joint, last)


def passes_verb(sentence: MarkedSentence, since: int, first: int) -> bool:
    """True for "not have a large effusion", and false for "not treat the effusion"."""
    gap = [key for key in sentence.keys[since:first] if key != ":"]
    other = next((at for at, key in enumerate(gap) if key not in sentence.words["passing"]), None)
    if other is None:
        return True
    if not sentence.has_choice_from(since) and ("," in gap or "and" in gap):
        return False
    is_verb = other == 0 or gap[other - 1] in ("been", "be", "to") or gap[other + 1 : other + 2] == ["the"]
    return "any" in gap or not is_verb


def denies_something_else(sentence: MarkedSentence, cue: Cue, start: int, mention: Range) -> bool:
    """True for "no treatment for gout" and "no gout treatment". `start` opens the mention's item of the list."""
    keys, words, (first, last) = sentence.keys, sentence.words, mention
    if "any" in keys[max(start, first - 2) : first]:
        return False
    for at in range(max(start, cue.last + 1), first):
        if keys[at] in words["prepositions"]:
            is_infinitive = keys[at] == "to" and keys[at + 1] in words["passing"] and keys[at + 1] not in ARTICLES
            passes = keys[at] == "of" or keys[at - 1] in words["passing"] or is_infinitive
            if not passes or not words["absorbing"].isdisjoint(keys[start:at]):
                return True
    return sentence.key(last) in words["absorbing"] and sentence.key(last) not in ("change", "changes", "radiation")


def _is_subject(sentence: MarkedSentence, last: int) -> bool:
    """True for the cough of "denies fever, cough has worsened"."""
    if sentence.keys[last - 1] in ("controlled", "stable", "improving"):
        return True
    is_observed = not sentence.words["observed"].isdisjoint(sentence.keys[last + 1 : last + 4])
    return sentence.key(last) in sentence.words["predicates"] and not is_observed


def _is_affirmed_item(sentence: MarkedSentence, cue: Cue, joint: int, last: int) -> bool:
    keys, words = sentence.keys, sentence.words
    trigger, opening = " ".join(keys[cue.first : cue.last]), keys[joint + 1]
    if opening in words["affirming"] or trigger == "no" and opening in ("a", "with"):
        return True
    is_adjective = (
        keys[last - 1] in words["adjectives"] or opening in words["adjectives"] and sentence.key(joint + 2) == "at"
    )
    if trigger in ("no", "without", "not") and is_adjective:
        return True
    if keys[joint] != ",":
        return False
    if trigger in ("without", "w/o") and cue.first and "and" not in keys[last : last + 6]:
        return True
    if trigger == "no" and sentence.key(last) in ("at", "in", "on", "over") and "," not in keys[cue.last : joint]:
        return True
    # Where each denial has its own "no", an item without one is affirmed: "no fever, no rash, cough".
    is_repeated = trigger == "no" and sentence.key(cue.first - 1) == "," and "no" in sentence.before(cue.first, 6)
    is_alone = sentence.key(last) in ("", ",") and sentence.key(last + 1) in ("", "no")
    return is_repeated and is_alone and "," not in keys[cue.last : joint] or sentence.has_duration(last)

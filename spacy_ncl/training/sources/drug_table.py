"""The table of drugs and chemicals. A bare drug name is not a poisoning, so every wording says what happened."""

from collections.abc import Iterator

from .alias import Alias
from .index import Term, TermPath, cell, walk
from .phrases import split_title
from .wording import draw, is_adjective, lower_first, starts_with_link

# Where no intent is stated, the guidelines assume an accident.
_OVERDOSE = ("{} overdose", "poisoning by {}", "overdose of {}", "{} poisoning", "accidental overdose of {}")
_TOXIC = ("{} poisoning", "toxic effect of {}", "poisoning by {}", "accidental {} poisoning")
_ADVERSE = ("adverse effect of {}", "adverse reaction to {}", "{} side effect", "side effect of {}")
_RARER = (
    ("self-harm", "intentional {} overdose"),
    ("self-harm", "suicide attempt with {}"),
    ("self-harm", "intentional self-poisoning by {}"),
    ("underdosing", "underdosing of {}"),
    ("underdosing", "{} underdosing"),
    ("assault", "assault by poisoning with {}"),
    ("undetermined", "{} poisoning, undetermined intent"),
)


def drug_aliases(terms: list[Term]) -> Iterator[Alias]:
    for path in walk(terms):
        term, name = path[-1], _substance(path)
        number = draw(name)
        accidental = _OVERDOSE if cell(term, "adverse") else _TOXIC
        chosen = (
            ("accidental", accidental[number % len(accidental)]),
            ("adverse", _ADVERSE[number // 7 % len(_ADVERSE)]),
            _RARER[number // 64 % len(_RARER)],
        )
        for column, wording in chosen:
            if code := cell(term, column):
                yield Alias(wording.format(name), code, "drug_table")


def substances(terms: list[Term]) -> list[str]:
    return [_substance(path) for path in walk(terms)]


def _substance(path: TermPath) -> str:
    name = ""
    for term in path:
        forms, qualifiers = split_title(term.title)
        for words in (forms[0], *qualifiers):
            if not name:
                name = lower_first(words)
            elif is_adjective(words) and not starts_with_link(words) and not words.endswith("ine"):
                name = f"{words} {name}"
            else:
                name = f"{name} {words}"
    return name

"""Mentions that are codes, or hold one. A code is looked up and never spell-corrected."""

import re
from typing import NamedTuple

from .codes import bare
from .families import best_title, default_leaf
from .rules import Rules
from .tree import Ontology

_ONE_LABEL = r"(?:(?:icd[- ]?\d*(?:[- ]?cm)?|dx|code)[: ]+)"
_LABEL = f"{_ONE_LABEL}*"
_ANY_CODE = r"[a-z][\da]\w(?:\.?\w{1,4})?|\d{3}\.?\d{0,2}|e\d{3}\.\d"
_ALONE = re.compile(rf"[\s(\[]*{_LABEL}({_ANY_CODE})\.?-?[\s)\]]*", re.I | re.A)
_AMONG_WORDS = re.compile(rf"(?<![\w.]){_LABEL}([a-z]\d\w\.\w{{1,4}})(?!\w|\.\w)", re.I | re.A)
# Most ICD-9-CM codes look like measurements, so they need a label, or brackets and a value that is no fever.
_ICD9_AMONG_WORDS = re.compile(
    rf"(?<![\w.])(?:{_ONE_LABEL}+(?=\d{{3}})|(?<=[(\[])(?!10\d)(?=\d{{3}}\.\d\d?[)\]])|{_LABEL}(?=[a-z]\d\w+\.))"
    r"(\d{3}(?:\.\d\d?)?|[a-z]\d\w\d?\.\w{1,4})(?!\w|\.\w)",
    re.I | re.A,
)
_CODE_SHAPE = re.compile(r"[a-z]\d\w\.\w+|[a-z]\d\d[\w.]+|\d.*", re.I)


class TypedCode(NamedTuple):
    code: str
    # The billable codes that it can stand for, the default first.
    choices: list[str]
    # Why it cannot be taken as it is, if so.
    problem: str | None
    # The words beside it.
    words: str = ""


def find_typed_code(text: str, ontology: Ontology, rules: Rules) -> TypedCode | None:
    if ontology._is_custom:
        is_code = text in ontology and text.strip() not in rules.codes_that_are_words
        return _look_up(text, ontology, rules) if is_code else None
    alone = _ALONE.fullmatch(text)
    # "b12" and "t21" have the shape of a category, so they are words unless that category exists.
    if alone and (alone[1] in ontology or _CODE_SHAPE.fullmatch(alone[1])):
        return _look_up(alone[1], ontology, rules)
    if ontology.system == "icd9cm":
        among = list(_ICD9_AMONG_WORDS.finditer(text))
    else:
        among = list(_AMONG_WORDS.finditer(text)) if "." in text else []
    if len(among) == 1:
        words = f"{text[: among[0].start()]} {text[among[0].end() :]}"
        return _look_up(among[0][1], ontology, rules)._replace(words=words)
    return None


def _look_up(typed: str, ontology: Ontology, rules: Rules) -> TypedCode:
    if typed not in ontology:
        spelling = bare(typed)
        prefix = next((spelling[:n] for n in range(len(spelling) - 1, 2, -1) if spelling[:n] in ontology), None)
        return TypedCode(typed.upper(), billable_choices(prefix, ontology) if prefix else [], "unknown_code")
    concept = ontology[typed]
    if not concept.billable:
        return TypedCode(concept.code, billable_choices(concept.code, ontology), "incomplete_code")
    # Only ICD-9-CM has a dot after the fourth character.
    is_ambiguous = concept.code in rules.shared_with_other_system and typed[4:5] != "."
    return TypedCode(concept.code, [concept.code], "ambiguous_code" if is_ambiguous else None)


def billable_choices(code: str, ontology: Ontology) -> list[str]:
    row, _ = ontology._require(code)
    leaf = ontology._billable_codes(default_leaf(ontology, row, frozenset()))
    default = leaf[best_title([ontology[each].description for each in leaf], frozenset())]
    return [default, *(each for each in ontology._billable_codes(row) if each != default)]

"""The tables of neoplasms and of drugs and chemicals, worded as clinicians word them."""

import re
from collections.abc import Iterator

from .alias import Alias
from .index import Term, TermPath, cell, walk
from .phrases import split_title
from .wording import draw, is_adjective, lower_first, starts_with_link

# How references name a behaviour, and a word of its column's heading.
BEHAVIOURS = {
    "malignant": "primary",
    "secondary": "secondary",
    "in situ": "in situ",
    "benign": "benign",
    "uncertain behavior": "uncertain",
    "unspecified behavior": "unspecified",
}
_WORDINGS = {
    "primary": ("{} cancer", "malignant neoplasm of {}", "carcinoma of {}", "cancer of {}", "malignant tumor of {}"),
    "secondary": ("metastasis to {}", "secondary malignant neoplasm of {}", "{} metastases", "cancer metastatic to {}"),
    "in situ": ("carcinoma in situ of {}", "{} carcinoma in situ"),
    "benign": ("benign neoplasm of {}", "benign {} tumor"),
    "uncertain": ("neoplasm of uncertain behavior of {}", "{} tumor of uncertain behavior"),
    "unspecified": ("{} tumor", "neoplasm of {}", "tumor of {}", "{} neoplasm"),
}
_TISSUES = ("skin", "bone", "connective tissue", "nerve", "lymph")
_HISTOLOGY = re.compile(r"(?:basal|squamous) cell carcinoma|sebaceous cell")
_NOT_A_SITE = re.compile(r"specified|carcinoma|melanoma|cell\b|malignant|benign|unknown|disseminated|generalized|^with")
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


def neoplasm_aliases(terms: list[Term]) -> Iterator[Alias]:
    for path in walk([child for term in terms for child in term.children]):
        term = path[-1]
        if _HISTOLOGY.fullmatch(term.title):
            if (code := cell(term, "primary")) and (name := site(path[:-1])):
                yield Alias(f"{term.title} of {name}", code, "neoplasm_table")
                yield Alias(f"{term.title} of {site(path[1:-1]) or name}", code, "neoplasm_table")
            continue
        names = list(dict.fromkeys(name for form in range(2) if (name := site(path, form))))
        for column, wordings in _WORDINGS.items():
            for name in names if (code := cell(term, column)) else ():
                yield from (Alias(text, code, "neoplasm_table") for text in _word(name, wordings, path, column))


def site(path: TermPath, form: int = 0) -> str:
    """The name of a site, such as "lower lobe of lung", or "" for a row that is not one."""
    if not path or any(_NOT_A_SITE.search(term.title) for term in path):
        return ""
    name, adjectives = "", ""
    for term in path:
        forms, qualifiers = split_title(term.title)
        for words in (forms[min(form, len(forms) - 1) if len(path) == 1 else 0], *qualifiers):
            if not name or (name, words) == ("lymph", "lymphatic channel"):
                name = words
            elif name == "lymphatic channel" and words == "gland":
                name = "lymph node"
            elif starts_with_link(words) or (is_adjective(name) and not is_adjective(words)):
                name = f"{name} {words}"
            elif is_adjective(words):
                adjectives = f"{words} {adjectives}"
            elif name.startswith(_TISSUES):
                name, adjectives = f"{adjectives}{name.split(' of ')[0]} of {words}", ""
            else:
                name, adjectives = words if " of " in words else f"{words} of {adjectives}{name}", ""
    return adjectives + name


def _word(name: str, wordings: tuple[str, ...], path: TermPath, column: str) -> list[str]:
    if is_adjective(name):
        usable = [each for each in wordings if not each.endswith("{}")]
    else:
        usable = [each for each in wordings if each.endswith("{}") or " of " not in name]
    if path[0].title.startswith(_TISSUES[1:]) and column == "primary":
        # A carcinoma in these tissues is coded as a metastasis.
        usable = [each for each in usable if "carcinoma" not in each]
    if not usable:
        return []
    count = len(usable) if len(path) == 1 and column == "primary" else 2 if len(path) == 1 or column == "primary" else 1
    start = draw(name + column)
    return [usable[(start + step) % len(usable)].format(name) for step in range(min(count, len(usable)))]


def drug_aliases(terms: list[Term]) -> Iterator[Alias]:
    """A bare drug name is not a poisoning, so every wording says what happened."""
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

"""Follows an index's "see" references to their codes."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ..ontology.tree import Ontology
from .alias import Alias
from .codes import common_code
from .index import Term, TermPath, cell, walk
from .neoplasm_table import BEHAVIOURS, site
from .phrases import phrase, phrases, split_title
from .wording import is_link, sample, singular, split_modifiers

_LONGEST_CHAIN = 5
_FORMS_A_REFERENCE = 3
_BELOW_MAIN_TERM = 24
_BELOW_SUBTERM = 6
_SITES_OF_COMMON_TUMOUR = 500
_SITES_OF_RARE_TUMOUR = 3
_SUBTERMS_OF_COMMON_TUMOUR = 30
# Tissues with tumours of their own kinds: there is no adenocarcinoma of the femur.
_OTHER_TISSUES = ("bone", "connective", "nerve", "lymph", "skin", "cartilage", "muscle")
_DIABETES = re.compile(r"E08-E13 with (\.\d+)")


def see_aliases(terms: list[Term], neoplasms: list[Term], ontology: Ontology) -> Iterator[Alias]:
    """Each referring term with its target's code, and again with some of the target's subterms."""
    finder = _Finder(Term("", children=terms))
    tumours = _Finder(Term("", children=neoplasms))
    for path in walk(terms):
        term = path[-1]
        reference = term.see or term.see_also
        if is_link(term.title) or not reference:
            continue
        if diabetes := _DIABETES.search(term.see):
            found = [(phrase(path), "E11" + diabetes[1])]  # The guidelines assume type 2.
        elif reference.startswith("Neoplasm"):
            found = list(_tumour_wordings(path, reference, tumours))
        elif term.see and (target := finder.find(_parts(term.see))) and target is not term:
            found = list(_wordings(path, target, ontology))
        else:
            continue
        yield from (Alias(text, code, "index_see") for text, code in found)


def _wordings(path: TermPath, target: Term, ontology: Ontology) -> Iterator[tuple[str, str]]:
    term = path[-1]
    code = target.code or _shared_code(target, ontology)
    if code and not term.code:
        yield from ((text, code) for text in list(phrases(path))[:_FORMS_A_REFERENCE])
    # The referring term's own subterms are exceptions to the reference, and its words need no repeating.
    said = {word for each in (*path, *term.children) for word in _key(each.title).split()}
    below = [
        steps
        for steps in walk(target.children, depth=2)
        if steps[-1].code
        and not any("specified" in step.title or said & set(_key(step.title).split()) - {"with"} for step in steps)
        and (len(steps) == 1 or is_link(steps[0].title) or len(target.children) <= 3)
    ]
    # A narrow term sent to a broad heading, as "Pneumonia, parenchymatous" is, does not inherit all its kinds.
    if len(path) > 1 and len(target.children) > 12 and "by " not in term.see:
        return
    count = _BELOW_MAIN_TERM if len(path) == 1 else _BELOW_SUBTERM
    for steps in sample(below, count, lambda steps: term.title + steps[-1].title):
        yield phrase((*path, *steps)), steps[-1].code


def _shared_code(target: Term, ontology: Ontology) -> str | None:
    codes = {steps[-1].code for steps in walk(target.children, depth=2) if steps[-1].code}
    return common_code(ontology, sorted(codes)) if len(codes) > 1 else None


def _tumour_wordings(path: TermPath, reference: str, tumours: "_Finder") -> Iterator[tuple[str, str]]:
    parts = _parts(reference)
    named = [part for part in parts if part in BEHAVIOURS]
    target = tumours.find([part for part in parts if part not in BEHAVIOURS])
    if not named or target is None:
        return
    term, column = path[-1], BEHAVIOURS["secondary" if "secondary" in named else named[0]]
    has_site = target not in tumours.root.children
    name = phrase(path)
    if "specified" in name:
        return
    if term.see and not term.code and (code := cell(target, column)):
        yield from ((text, code) for text in list(phrases(path))[:_FORMS_A_REFERENCE])
    own = {_key(child.title) for child in term.children}
    sites = [
        steps
        for steps in walk(target.children, depth=1)
        if cell(steps[0], column)
        and _key(steps[0].title) not in own
        and (has_site or not steps[0].title.startswith(_OTHER_TISSUES))
        and site(steps)
    ]
    is_common = len(path) == 1 and len(term.children) >= _SUBTERMS_OF_COMMON_TUMOUR
    if has_site and "skin" not in parts and "connective tissue" not in parts and "bone" not in parts:
        return
    count = _SITES_OF_COMMON_TUMOUR if is_common else _BELOW_SUBTERM if has_site else _SITES_OF_RARE_TUMOUR
    for steps in sample(sites, count, lambda steps: name + steps[0].title):
        yield f"{name} of {site(steps)}", cell(steps[0], column)


@lru_cache(maxsize=100_000)
def _key(words: str) -> str:
    found = re.findall(r"[^\W_]+", words.casefold().replace("'s", ""))
    return " ".join(singular(word) for word in found if word not in ("nec", "nos"))


def _parts(reference: str) -> list[str]:
    text = re.sub(r"\bby (?:site|type)\b[^,]*", "", split_modifiers(reference)[0])
    return [key for part in text.split(",") if (key := _key(part)) and not key.startswith("by ")]


class _Finder:
    def __init__(self, root: Term) -> None:
        self.root = root
        self._children: dict[Term, dict[str, list[Term]]] = {}

    def find(self, parts: list[str], chain: int = 0) -> Term | None:
        return self._descend(self.root, parts, chain) if parts and chain <= _LONGEST_CHAIN else None

    def _descend(self, term: Term, parts: list[str], chain: int) -> Term | None:
        if not parts and (term.code or term.cells or not term.see):
            return term
        for length in range(min(len(parts), 4), 0, -1):
            for child in self._named(term).get(" ".join(parts[:length]), ()):
                if found := self._descend(child, parts[length:], chain):
                    return found
        if term.see:
            return self.find(_parts(term.see) + parts, chain + 1)
        if term is self.root:
            return None
        if parts[0] in map(_key, term.modifiers):
            return self._descend(term, parts[1:], chain)
        # References leave out "with" headings, or run them together with the next one.
        for child in term.children:
            if is_link(child.title):
                rest = [parts[0].removeprefix(child.title + " "), *parts[1:]]
                if found := self._descend(child, rest, chain):
                    return found
        return None

    def _named(self, term: Term) -> dict[str, list[Term]]:
        if term not in self._children:
            names: dict[str, list[Term]] = {}
            for child in term.children:
                names.setdefault(_key(child.title), []).append(child)
            # Looser names come second, so that an exact heading wins.
            for child in term.children:
                forms, qualifiers = split_title(child.title)
                loose = [*forms, *(" ".join((form, *qualifiers)) for form in forms), *child.title.split(" or ")]
                loose += (f"{forms[0]} {modifier}" for modifier in child.modifiers)
                for name in dict.fromkeys(map(_key, loose)):
                    if name != _key(child.title):
                        names.setdefault(name, []).append(child)
            self._children[term] = names
        return self._children[term]

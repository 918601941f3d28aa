"""The aliases of an alphabetic index: its coded entries, and its "see" references followed to their codes."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ...ontology.tree import Ontology
from .alias import Alias, common_code
from .index import Term, TermPath, cell, walk
from .index_tables import BEHAVIOURS, site
from .phrases import phrase, phrases, split_title
from .wording import is_adjective, is_link, sample, singular, split_modifiers

_FORMS_A_REFERENCE = 3
_BELOW_MAIN_TERM = 24
_BELOW_SUBTERM = 6
_SITES_OF_COMMON_TUMOUR = 1000
_SITES_OF_RARE_TUMOUR = 4
_COMMON_TUMOURS = ("adenocarcinoma", "squamous cell carcinoma", "adenoma", "sarcoma", "osteosarcoma", "malignancy")
_WIDESPREAD_TISSUES = frozenset(("skin", "bone", "connective tissue"))
# Bone, skin, nerve, brain and soft tissue have tumours of their own kinds: there is no adenocarcinoma of the femur.
_OTHER_TISSUES = ("C4", "C70", "C71", "C72", "C76", "D04", "D16", "D21", "D23", "D32", "D33", "D36")
_OTHER_ICD9_TISSUES = ("170", "171", "173", "191", "192", "195", "213", "215", "216", "225", "229", "232")
_SUBTERMS_OF_BROAD_HEADING = 12
_DIABETES = re.compile(r"E08-E13 with (\.\d+)")


def index_aliases(terms: list[Term], source: str) -> Iterator[Alias]:
    for path in walk(terms):
        if path[-1].code and not is_link(path[-1].title):
            # Deep paths of the external-cause index are already long, and differ from each other by one word.
            texts = [phrase(path)] if source == "external_cause" and len(path) > 3 else phrases(path)
            yield from (Alias(text, path[-1].code, source) for text in texts)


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
    # A narrow term sent to a broad heading, as "Wound, bullet, internal organ" is, does not inherit all its kinds.
    if len(path) > 1 and len(target.children) > _SUBTERMS_OF_BROAD_HEADING and not _is_synonym(path, term.see):
        return
    # The referring term's own subterms are exceptions to the reference, and its words need no repeating.
    said = {word for each in (*path, *term.children) for word in _key(each.title).split()}
    below = [
        steps
        for steps in walk(target.children, depth=2)
        if steps[-1].code
        and not any("specified" in step.title or said & set(_key(step.title).split()) - {"with"} for step in steps)
        and (len(steps) == 1 or is_link(steps[0].title) or len(target.children) <= 3)
    ]
    count = _BELOW_MAIN_TERM if len(path) == 1 else _BELOW_SUBTERM
    for steps in sample(below, count, lambda steps: term.title + steps[-1].title):
        yield phrase((*path, *steps)), steps[-1].code


def _is_synonym(path: TermPath, reference: str) -> bool:
    """Whether a reference only swaps words, as "Stone, kidney" for "Calculus, kidney" does."""
    return len(path) == 2 and _key(path[1].title) in _parts(reference)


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
    if has_site and not _WIDESPREAD_TISSUES.intersection(parts):
        return
    own = {_key(child.title) for child in term.children}
    sites = [
        child
        for child in target.children
        if (code := cell(child, column))
        and _key(child.title) not in own
        and (has_site or not code.startswith(_OTHER_TISSUES + _OTHER_ICD9_TISSUES))
    ]
    count = _SITES_OF_COMMON_TUMOUR if name in _COMMON_TUMOURS else _SITES_OF_RARE_TUMOUR
    for child in sample(sites, count, lambda child: name + child.title):
        if place := site((child,)):
            yield f"{place} {name}" if is_adjective(place) else f"{name} of {place}", cell(child, column)


@lru_cache(maxsize=100_000)
def _key(words: str) -> str:
    found = re.findall(r"[^\W_]+", words.casefold().replace("'s", ""))
    return " ".join(singular(word) for word in found if word not in ("nec", "nos"))


def _parts(reference: str) -> list[str]:
    text = re.sub(r"\bby (?:site|type)\b[^,]*", "", split_modifiers(reference)[0])
    return [key for part in text.split(",") if (key := _key(part)) and not key.startswith("by ")]


def _is_inflection(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    return len(shorter) >= 5 and 0 < len(longer) - len(shorter) <= 3 and longer.startswith(shorter[:-1])


class _Finder:
    def __init__(self, root: Term) -> None:
        self.root = root
        self._children: dict[Term, dict[str, list[Term]]] = {}

    def find(self, parts: list[str]) -> Term | None:
        return self._descend(self.root, parts, set()) if parts else None

    def _descend(self, term: Term, parts: list[str], followed: set[Term]) -> Term | None:
        if not parts and (term.code or term.cells or not term.see):
            return term
        for length in range(min(len(parts), 4), 0, -1):
            for child in self._named(term).get(" ".join(parts[:length]), ()):
                if found := self._descend(child, parts[length:], followed):
                    return found
        if term.see:
            # References run in circles, so each is followed once.
            if term in followed or not _parts(term.see):
                return None
            followed.add(term)
            return self._descend(self.root, _parts(term.see) + parts, followed)
        if term is self.root:
            return None
        if parts[0] in map(_key, term.modifiers):
            return self._descend(term, parts[1:], followed)
        for child in term.children:
            # References leave out "with" headings, run them together with the next, or write "retina" for "retinal".
            if is_link(child.title):
                rest = [parts[0].removeprefix(child.title + " "), *parts[1:]]
            elif _is_inflection(parts[0], _key(child.title)):
                rest = parts[1:]
            else:
                continue
            if found := self._descend(child, rest, followed):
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
                loose = [
                    *forms,
                    *(" ".join((form, *qualifiers)) for form in forms),
                    *re.split(",| or ", child.title)[:1],
                ]
                loose += child.title.split(" or ")
                loose += (f"{forms[0]} {modifier}" for modifier in child.modifiers)
                for name in dict.fromkeys(map(_key, loose)):
                    if name != _key(child.title):
                        names.setdefault(name, []).append(child)
            self._children[term] = names
        return self._children[term]

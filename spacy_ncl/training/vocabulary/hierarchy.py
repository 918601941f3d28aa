"""Checks a vocabulary's entries, and makes a tree of them."""

import hashlib
import unicodedata
from collections.abc import Iterator

import numpy as np

from ...errors import NclError
from ...link import NIL
from ...ontology.codes import ICD_SYSTEMS
from ...ontology.tree import Node, Ontology
from ..sources.terminology import Definition, Terminology
from ..sources.user_aliases import Problems

_CYCLE_SHOWN = 8


def checked_ontology(terminology: Terminology) -> Ontology:
    """A code with several parents lies under the first."""
    errors, oddities = Problems(terminology.path), Problems(terminology.path)
    entries = _distinct(terminology.entries, errors, oddities)
    for code, entry in entries.items():
        for parent, line in entry.parents:
            if parent not in entries and terminology.has_imports:
                oddities.add(line, f"names the parent {parent}, which is not a term of the file; it is passed over")
            elif parent not in entries:
                errors.add(line, f"names the parent {parent}, which is not defined; add it, or correct the parent")
        entries[code] = entry._replace(parents=tuple(each for each in entry.parents if each[0] in entries))
    ordered = list(_parents_first(entries, errors))
    errors.refuse()
    if all(entry.is_heading for entry in ordered):
        raise NclError(f"{terminology.path} has no codes; add some, each with its title.")
    oddities.warn()

    nodes = [Node(each.code, each.title, each.parents[0][0] if each.parents else None) for each in ordered]
    # Without a stated release, a digest tells the outputs of two versions of a file apart.
    release = terminology.release or hashlib.sha256(repr([node[:3] for node in nodes]).encode()).hexdigest()[:8]
    name = terminology.name or terminology.path.stem
    # These names switch on the rules of the bundled code sets.
    system = f"{name}-custom" if name in ICD_SYSTEMS else name
    tree = Ontology._from_nodes(nodes, system=system, release=release)
    return Ontology(tree._arrays | {"answers": np.array([not each.is_heading for each in ordered], np.uint8)})


def _distinct(listed: list[Definition], errors: Problems, oddities: Problems) -> dict[str, Definition]:
    """Entries of one code are joined if their titles agree, which is how a table or OBO file can add a parent."""
    entries: dict[str, Definition] = {}
    for entry in listed:
        entry = entry._replace(title=unicodedata.normalize("NFC", " ".join(entry.title.split())))
        code, first = entry.code, entries.get(entry.code)
        if not code:
            errors.add(entry.line, "has no code; add one or remove the line")
        elif code == NIL or "|" in code or not code.isprintable():
            errors.add(entry.line, f"has a code that is {NIL}, or holds | or an invisible character; rename it")
        elif first is None:
            entries[code] = entry
        elif entry.title and first.title and entry.title != first.title:
            errors.add(
                entry.line,
                f"defines the code {code} again, after line {first.line}; keep one, and give other names as aliases",
            )
        else:
            added = tuple(each for each in entry.parents if each[0] not in dict(first.parents))
            entries[code] = first._replace(title=first.title or entry.title, parents=first.parents + added)
            if not added:
                oddities.add(entry.line, f"repeats the code {code} of line {first.line}; the two are taken as one")
    for entry in entries.values():
        if not entry.title:
            errors.add(entry.line, f"gives the code {entry.code} no title; add one")
    return entries


def _parents_first(entries: dict[str, Definition], errors: Problems) -> Iterator[Definition]:
    """In the file's order as far as possible. Unlike graphlib, it goes on after a cycle, to report them all."""
    done: set[str] = set()
    for start in entries:
        path = {} if start in done else {start: iter(entries[start].parents)}
        while path:
            code = next(reversed(path))
            parent, line = next(path[code], ("", 0))
            if not parent:
                path.popitem()
                done.add(code)
                yield entries[code]
            elif parent in path:
                cycle = list(path)[list(path).index(parent) :]
                shown = cycle if len(cycle) <= _CYCLE_SHOWN else [parent, "...", code]
                errors.add(line, f"closes a cycle of parents ({' < '.join([*shown, parent])}); remove one of them")
            elif parent not in done:
                path[parent] = iter(entries[parent].parents)

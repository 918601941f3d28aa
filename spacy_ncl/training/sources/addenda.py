"""The CMS's addenda, which say what a fiscal year adds, deletes and retitles in the release before it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ...ontology.codes import dotted
from ...ontology.tree import Extension, Node, Ontology
from .archive import Member

_CHANGE = re.compile(r"(Add|Delete|Revise to): +([A-Z]\w{2,6}) +(.+)")
_HEADER = re.compile(r"([A-Z]\w{2,6}) +(.+)")
_CATEGORY = 3


def apply_addenda(earlier: Ontology, addenda: Member, headers: Member, release: str) -> Ontology:
    """`headers` lists the new codes that are not billable. The addenda have no notes, so new codes have none."""
    changes: dict[str, dict[str, str]] = defaultdict(dict)
    for match in filter(None, map(_CHANGE.fullmatch, map(str.strip, addenda.lines()))):
        changes[match[1]][dotted(match[2])] = match[3]
    new_headers = {dotted(each[1]): each[2] for line in headers.lines() if (each := _HEADER.fullmatch(line.strip()))}
    if not changes or not all(code in earlier for code in (*changes["Delete"], *changes["Revise to"])):
        raise addenda.damaged(f"it is no list of changes to release {earlier.release}")

    nodes = {node.code: node for node in earlier._nodes()}
    children: dict[str | None, list[str]] = defaultdict(list)
    for node in nodes.values():
        children[node.parent].append(node.code)
    for code, title in changes["Revise to"].items():
        nodes[code] = nodes[code]._replace(title=title)
    for code, title in sorted((new_headers | changes["Add"]).items()):
        parent = nodes[_parent(code, nodes)]
        if len(code) == len("T52.811A") and parent.code in new_headers and title.startswith(f"{parent.title}, "):
            extension = Extension(code[len(parent.code) :], title.removeprefix(f"{parent.title}, "))
            nodes[parent.code] = parent._replace(extensions=(*parent.extensions, extension))
        else:
            nodes[code], siblings = Node(code, title, parent.code), children[parent.code]
            siblings.insert(max((at for at, each in enumerate(siblings, 1) if each < code), default=0), code)
    for stem in {earlier._codes[earlier._require(code)[0]] for code in changes["Delete"]}:
        _remove_unless_parent(stem, nodes, children)

    def below(parent: str | None) -> Iterator[Node]:
        for code in children[parent]:
            yield nodes[code]
            yield from below(code)

    return Ontology._from_nodes(list(below(None)), system=earlier.system, release=release)


def _parent(code: str, nodes: dict[str, Node]) -> str:
    """A new category joins the block of the category before it."""
    prefixes = (code[:length] for length in range(len(code) - 1, _CATEGORY - 1, -1))
    if parent := next((each for each in prefixes if each in nodes), None):
        return parent
    return str(nodes[max(each for each in nodes if len(each) == _CATEGORY and each < code)].parent)


def _remove_unless_parent(code: str | None, nodes: dict[str, Node], children: dict[str | None, list[str]]) -> None:
    """A code that was split stays as a parent. A parent goes with its last child."""
    while code is not None and not children[code]:
        children[nodes[code].parent].remove(code)
        code = nodes[code].parent

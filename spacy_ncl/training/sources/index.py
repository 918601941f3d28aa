"""The tree of terms that the CDC's two indexes and two tables share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from .archive import Member
from .wording import split_modifiers

_ASIDE = re.compile(r"\s*\[[^\]]*\]|\s+[-–—]+\s*(?:code|see|omit)\b.*")


@dataclass(eq=False)
class Term:
    """One line of an index. `cells` holds a table's codes by column heading, in lower case."""

    title: str
    modifiers: tuple[str, ...] = ()
    code: str = ""
    see: str = ""
    see_also: str = ""
    cells: dict[str, str] = field(default_factory=dict)
    children: list["Term"] = field(default_factory=list)


TermPath = tuple[Term, ...]


def read_terms(member: Member) -> list[Term]:
    """The main terms of an index or table."""
    root = member.xml()
    headings = {head.get("col", ""): (head.text or "").casefold() for head in root.findall("indexHeading/head")}
    terms = [_term(element, headings, member) for element in root.iter("mainTerm")]
    if not terms:
        raise member.damaged("it has no terms")
    return terms


def walk(terms: list[Term], above: TermPath = (), depth: int = 99) -> Iterator[TermPath]:
    """The path to every term, parents first."""
    for term in terms if depth else ():
        path = (*above, term)
        yield path
        yield from walk(term.children, path, depth - 1)


def cell(term: Term, column: str) -> str:
    """The code in the first column whose heading holds a word, or "" where the table has a dash."""
    return next((code for heading, code in term.cells.items() if column in heading), "")


def _term(element: Element, headings: dict[str, str], member: Member) -> Term:
    heading = element.find("title")
    if heading is None:
        raise member.damaged("a term has no title")
    # The XML drops the space before a modifier, and some modifiers are not marked up at all.
    text = (heading.text or "") + "".join(f"{each.text or ''}{each.tail or ''}" for each in heading)
    title, modifiers = split_modifiers(_ASIDE.sub("", text))
    cells = {headings.get(each.get("col", ""), ""): _cited(each.text) for each in element.findall("cell")}
    return Term(
        title=re.sub(r"[()]", "", title),
        modifiers=tuple(modifiers),
        code=_cited(element.findtext("code") or element.findtext("subcat") or element.findtext("seecat")),
        see=element.findtext("see", "").strip(),
        see_also=element.findtext("seeAlso", "").strip(),
        cells={name: code for name, code in cells.items() if code},
        children=[_term(child, headings, member) for child in element.findall("term")],
    )


def _cited(text: str | None) -> str:
    return (text or "").strip().strip("-.[] ")

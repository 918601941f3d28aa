"""The CDC's tabular list, with the terms printed under its codes, and the short titles of its order file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ...errors import NclError
from ...ontology.codes import dotted
from ...ontology.tree import Extension, Node, Note, Ontology
from .alias import Alias
from .archive import Member
from .cdc import CdcFile
from .wording import is_adjective, sample, split_modifiers, variants

_NOTE_KINDS = {
    "excludes1": "excludes1",
    "excludes2": "excludes2",
    "codeFirst": "code_first",
    "useAdditionalCode": "use_additional_code",
    "codeAlso": "code_also",
    "includes": "includes",
    "inclusionTerm": "inclusion_term",
}
_RANGE = re.compile(r"\s*\(([A-Z]\w\w)(?:\s*-\s*([A-Z]\w\w))?\)\s*$")
_EXCEPTION = re.compile(r"7th characters? (.+?) do(?:es)? not apply to codes in category \w+ with 6th character (.+)")
_CROSS_REFERENCE = re.compile(r"(.+?)\s*\(([A-Z]\d[0-9A-Z](?:\.[0-9A-Z]*)?)-?\)")
_ANY_CODE = re.compile(r"\b[A-Z]\d[0-9A-Z](?:\.|-[A-Z]\d|\))|\b[A-Z]\d\d\b(?<!B12)(?<!B19)")
# Notes that instruct the coder, or lean on the title above them, are not names of a condition.
_INSTRUCTION = re.compile(
    r"\b(?:conditions? (?:in|listed|classifi\w+)|any condition|listed|above|this (?:code|category|subcategory)|"
    r"code (?:to|for|the)|codes|categor(?:y|ies)|7th|classifiable)\b|^(?:that|those|the|when|with|without)\b|:$",
    re.IGNORECASE,
)
_LONGEST_TERM = 22


class Tabular(NamedTuple):
    ontology: Ontology
    aliases: list[Alias]


def read_tabular(file: CdcFile) -> Tabular:
    """The ontology, and aliases from its titles, inclusion terms and Excludes notes."""
    reader = _Reader(file.member)
    for chapter in file.member.xml().findall("chapter"):
        reader.add_chapter(chapter)
    if not reader.nodes:
        raise file.member.damaged("it has no codes")
    try:
        ontology = Ontology._from_nodes(reader.nodes, system="icd10cm", release=file.release)
    except NclError:
        raise file.member.damaged("a code is defined twice") from None
    return Tabular(ontology, reader.aliases)


def check_code_list(ontology: Ontology, code_list: Member) -> None:
    """Raise unless the categories and codes are exactly those of the official list."""
    listed = {line.strip() for line in code_list.lines()}
    official = {code for code in listed if "-" not in code and not code.isdigit()}
    ours = {code.replace(".", "") for code in ontology if "-" not in code}
    if differing := sorted(official ^ ours):
        raise NclError(
            f"The tabular list and {code_list} disagree on {len(differing)} codes, such as {differing[0]}; "
            "use both from the same release."
        )


class _Reader:
    def __init__(self, member: Member) -> None:
        self.member = member
        self.nodes: list[Node] = []
        self.aliases: list[Alias] = []

    def add_chapter(self, chapter: Element) -> None:
        sections = [section for section in chapter.findall("section") if section.find("diag") is not None]
        if not sections:
            return
        code = self._add_range(chapter, None)
        for section in sections:
            block = self._add_range(section, code)
            for diag in section.findall("diag"):
                self._add_diag(diag, block, _seventh_characters(section) or _seventh_characters(chapter), [])

    def _add_range(self, element: Element, parent: str | None) -> str:
        title = self._required(element, "desc")
        ends = _RANGE.search(title)
        if element.get("id"):
            first, _, last = element.attrib["id"].partition("-")
        elif ends:
            first, last = ends.groups()
        else:
            raise self.member.damaged("a chapter or block has no range")
        code = f"{first}-{last or first}"
        if code == parent:
            return code
        self.nodes.append(Node(code, _RANGE.sub("", title), parent, (), _notes(element)))
        self.aliases += _cross_references(element)
        return code

    def _add_diag(self, diag: Element, parent: str, sevenths: dict[str, str], barred: list[tuple[str, str]]) -> None:
        code, title = self._required(diag, "name"), self._required(diag, "desc")
        sevenths = _seventh_characters(diag) or sevenths
        barred = barred + _barred_pairs(diag)
        children = diag.findall("diag")
        extensions = () if children else _extensions(code, sevenths, barred)
        self.nodes.append(Node(code, title, parent, extensions, _notes(diag)))
        self.aliases += (Alias(text, code, "title") for text in (title, *variants(title)))
        for term in (*_texts(diag, "inclusionTerm"), *_texts(diag, "includes")):
            if _is_name(term):
                self.aliases += (Alias(text, code, "inclusion") for text in variants(term))
        self.aliases += _cross_references(diag)
        for child in children:
            self._add_diag(child, code, sevenths, barred)

    def _required(self, element: Element, tag: str) -> str:
        text = " ".join(element.findtext(tag, "").split())
        if not text:
            raise self.member.damaged(f"a {element.tag} has no {tag}")
        return text


def _texts(element: Element, tag: str) -> list[str]:
    texts = (" ".join("".join(note.itertext()).split()) for note in element.findall(f"{tag}/note"))
    return [text for text in texts if text]


def _seventh_characters(element: Element) -> dict[str, str]:
    return {
        each.get("char", ""): " ".join((each.text or "").split()) for each in element.findall("sevenChrDef/extension")
    }


def _barred_pairs(diag: Element) -> list[tuple[str, str]]:
    """Pairs of sixth and seventh character that only a prose note rules out, as under S06."""
    pairs: list[tuple[str, str]] = []
    for text in (*_texts(diag, "notes"), *_texts(diag, "sevenChrNote")):
        if match := _EXCEPTION.search(text):
            sixths, sevenths = re.findall(r"\b[0-9A-Z]\b", match[2]), re.findall(r"\b[0-9A-Z]\b", match[1])
            pairs += ((sixth, seventh) for sixth in sixths for seventh in sevenths)
    return pairs


def _extensions(code: str, sevenths: dict[str, str], barred: list[tuple[str, str]]) -> tuple[Extension, ...]:
    padded = (code if "." in code else code + ".").ljust(7, "X")
    if len(padded) > 7:
        return ()
    return tuple(
        Extension(padded[len(code) :] + character, title)
        for character, title in sevenths.items()
        if (padded[-1], character) not in barred
    )


def _notes(element: Element) -> tuple[Note, ...]:
    notes = []
    for tag, kind in _NOTE_KINDS.items():
        for group in element.findall(tag):
            texts = [text.lstrip(", ") for text in _texts(group, ".")]
            lead_in = ""
            for place, text in enumerate(texts, 1):
                if text.endswith(":") and place < len(texts):
                    follows_lead_in = place > 1 and texts[place - 2].endswith(":")
                    lead_in = f"{lead_in} {text}" if follows_lead_in else text
                    continue
                if re.match(r"codes?\b", text):
                    lead_in = ""
                notes.append(Note(kind, f"{lead_in} {text}".strip()))
    return tuple(notes)


def _cross_references(element: Element) -> Iterator[Alias]:
    for kind, note in _notes(element):
        # An item under a lead-in, as in "myocarditis (in): mumps", is not a name by itself.
        match = _CROSS_REFERENCE.fullmatch(note) if kind.startswith("excludes") and ":" not in note else None
        name = split_modifiers(match[1])[0] if match else ""
        # A lone word or an adjective, such as "gonococcal (A54.82)", borrows its meaning from the title above.
        if match and " " in name and _is_name(match[1]) and not is_adjective(name):
            yield from (Alias(text, match[2], "cross_reference") for text in variants(match[1]))


def _is_name(term: str) -> bool:
    return len(term.split()) <= _LONGEST_TERM and not _INSTRUCTION.search(term) and not _ANY_CODE.search(term)


class OrderLine(NamedTuple):
    code: str
    short_title: str
    long_title: str


def read_order_file(member: Member) -> Iterator[OrderLine]:
    for number, line in enumerate(member.lines(), 1):
        if len(line) <= 77 or line[14] not in "01" or not line[:5].isdigit():
            raise member.damaged(f"line {number} is incomplete")
        yield OrderLine(dotted(line[6:13].strip()), line[16:76].strip(), line[77:].strip())


def short_title_aliases(member: Member, ontology: Ontology) -> Iterator[Alias]:
    """Short titles that differ from the long ones. One seventh character is enough for each stem."""
    by_stem = defaultdict(list)
    for line in read_order_file(member):
        if line.short_title != line.long_title and line.code in ontology:
            row, extension = ontology._require(line.code)
            by_stem[row, extension is None].append(line)
    for lines in by_stem.values():
        yield from (Alias(line.short_title, line.code, "short_title") for line in sample(lines, 1, lambda x: x.code))

"""The CDC's RTF files of ICD-9-CM, read into the tree of terms that ICD-10-CM's XML gives."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .archive import Member
from .index import Term
from .wording import split_modifiers, tidy

_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d+)? ?|\\'([0-9a-f]{2})|\\(.)|([{}])|([^\\{}]+)", re.DOTALL)
_NOT_TEXT = frozenset(["fonttbl", "colortbl", "stylesheet", "info", "header", "footer", "headerr", "footerr", "pict"])
_CHARACTERS = {"tab": "\t", "line": " ", "emdash": "-", "endash": "-", "lquote": "'", "rquote": "'"}
_SYMBOLS = {"~": " ", "_": "-", "\\": "\\", "{": "{", "}": "}"}
_INDENT = 360
_CODE = r"(?:E\d{3}|V\d\d|\d{3})(?:\.\d{1,2})?"
# A code in brackets is that of a manifestation, and comes second.
_LAST_CODE = re.compile(rf"(?<=[\s)])(?<!-\s)({_CODE})(?:\s*\[[^\]]*\])*\s*$")
_SEE_ALSO = re.compile(r"\(see also ((?:[^()]|\([^()]*\))*)\)")
_DASHED = re.compile(r"\s*(?:\xad|[-–—]+)\s*(see also|see|omit code|code to)\b(.*)")
_ASIDE = re.compile(r"\(M\d{4}/\d\)|\[[^\]]*\]")
_PROSE = re.compile(r"Notes?\b|.{400}")
# Columns have the headings of ICD-10-CM's tables. A poisoning has one code whatever its intent.
_NEOPLASM_COLUMNS = ("primary", "secondary", "in situ", "benign", "uncertain", "unspecified")
_DRUG_COLUMNS = ("accidental, self-harm, assault, undetermined", "", "adverse", "", "", "")


class Paragraph(NamedTuple):
    """`indent` is that of the first line, in twips."""

    indent: int
    text: str


def read_paragraphs(member: Member) -> Iterator[Paragraph]:
    """The non-blank paragraphs with their indents, which the libraries that turn RTF into text drop."""
    source = member.read().decode("latin-1")
    # For each open group, whether its text is hidden.
    indents, hidden = {"li": 0, "fi": 0}, [False]
    parts: list[str] = []
    for word, number, byte, symbol, brace, text in (match.groups() for match in _TOKEN.finditer(source)):
        if brace == "{":
            hidden.append(hidden[-1])
        elif brace:
            hidden = hidden[:-1] or hidden
        elif symbol == "*" or word in _NOT_TEXT:
            hidden[-1] = True
        elif hidden[-1]:
            continue
        elif word == "par":
            if line := re.sub("[\r\n]", "", "".join(parts)).strip():
                yield Paragraph(sum(indents.values()), line)
            parts = []
        elif word == "pard":
            indents = {"li": 0, "fi": 0}
        elif word in indents:
            indents[word] = int(number or 0)
        elif byte:
            parts.append(bytes.fromhex(byte).decode("cp1252", "replace"))
        else:
            parts.append(text or _CHARACTERS.get(word) or _SYMBOLS.get(symbol, ""))
    if len(hidden) > 1:
        raise member.damaged("a group is not closed")


class Icd9Index(NamedTuple):
    terms: list[Term]
    neoplasms: list[Term]


def read_icd9_index(member: Member) -> Icd9Index:
    """The index of diseases or of external causes. The first has the table of neoplasms among its terms."""
    terms = _tree(member, _NEOPLASM_COLUMNS)
    return Icd9Index([term for term in terms if not term.cells], [term for term in terms if term.cells])


def read_icd9_drugs(member: Member) -> list[Term]:
    return [term for term in _tree(member, _DRUG_COLUMNS) if term.cells or term.children]


def _tree(member: Member, columns: tuple[str, ...]) -> list[Term]:
    root = Term("")
    path = [(-1, root)]
    for indent, text in read_paragraphs(member):
        if _PROSE.match(split_modifiers(text)[0]):
            continue
        depth = round(indent / _INDENT)
        while path[-1][0] >= depth:
            path.pop()
        term = _term(text, columns)
        if term.title:
            path[-1][1].children.append(term)
        path.append((depth, term))
    terms = [term for term in root.children if term.code or term.see or term.see_also or term.cells or term.children]
    if not terms:
        raise member.damaged("it has no terms")
    return terms


def _term(line: str, columns: tuple[str, ...]) -> Term:
    text, *cells = (cell.strip() for cell in line.split("\t"))
    codes = [cell if re.fullmatch(_CODE, cell) else "" for cell in cells]
    term = Term("")
    if len(codes) == len(columns):
        term.cells = {column: code for column, code in zip(columns, codes, strict=True) if column and code}
    elif len(codes) == 3:
        term.code, term.children = codes[-1], list(_kinds_of_hypertension(codes))
    else:
        text = " ".join(line.split())
    if dashed := _DASHED.search(text):
        text = text[: dashed.start()]
        term.see, term.see_also = (tidy(dashed[2]) if dashed[1] == kind else "" for kind in ("see", "see also"))
    elif code := _LAST_CODE.search(text):
        text, term.code = text[: code.start()], code[1]
    if see_also := _SEE_ALSO.search(text):
        text, term.see_also = text.replace(see_also[0], ""), tidy(see_also[1])
    title, modifiers = split_modifiers(_ASIDE.sub("", text.replace("\xad", " ")))
    term.title, term.modifiers = re.sub(r"[()]", "", title), tuple(modifiers)
    return term


def _kinds_of_hypertension(codes: list[str]) -> Iterator[Term]:
    """The table of hypertension has three columns: malignant, benign and unspecified."""
    kinds = zip(("malignant", "benign"), codes, strict=False)
    return (Term(kind, code=code) for kind, code in kinds if code and code != codes[-1])

"""ClaML (ISO 13120), in which WHO's ICD-10 and its national editions are published."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ...errors import NclError
from ...io.encoding import read_text
from .alias import Alias
from .terminology import Definition, Terminology

_RESIDUAL_TITLES = Path(__file__).parent / "data" / "residual_titles.txt"
_ICD_CATEGORY = re.compile(r"[A-Z]\d\d")
_GROUPING_KINDS = ("chapter", "block")
_ICD = re.compile(r"\b(?:ICD|CIM|CIE|CID)(?![a-z])", re.I)
_LATIN_DECLARATION = re.compile(rb"<\?xml[^>]*encoding=.((?:iso-8859|windows)-\d+)", re.I)


def read_claml(path: Path) -> Terminology:
    """Modifiers are multiplied out into codes. A code with anything but optional ones below it is no answer."""
    root, lines = _parse(path)
    classifications = root.findall("Classification") or [root]
    if root.tag != "ClaML":
        raise NclError(f"{path} is XML but not ClaML (its root is <{root.tag}>); give a table, OBO or ClaML file.")
    if len(classifications) > 1:
        raise NclError(f"{path} holds {len(classifications)} classifications; give a file with one.")
    return _Classification(path, classifications[0], lines).terminology


class _Classification:
    def __init__(self, path: Path, root: Element, lines: dict[Element, int]) -> None:
        self._path, self._lines = path, lines
        title = next(root.iter("Title"), Element("Title"))
        stated = [meta.get("value") for meta in root.findall("Meta") if meta.get("name") == "lang"]
        labelled = [label.get("xml:lang") for label in root.findall("Class/Rubric/Label")[:1]]
        self._language = _primary(next(filter(None, [root.get("xml:lang"), *stated, *labelled]), ""))
        self.terminology = Terminology(
            path, name=title.get("name", ""), release=title.get("version", ""), language=self._language
        )
        self._modifiers: dict[str, list[Element]] = defaultdict(list)
        for value in root.findall("ModifierClass"):
            self._modifiers[value.get("modifier", "")].append(value)
        classes = root.findall("Class")
        self._classes = {_code(each): each for each in classes}
        self._has_children = {_code(parent) for each in classes for parent in each.findall("SuperClass")}
        self._is_icd = bool(_ICD.search(self.terminology.name))
        self._optional = {_code(each) for each in root.findall("Modifier") if _is_optional(each)}
        # Each code's own label, without what a long title repeats from above it.
        self._short_titles = {_code(each): self._title(each) for each in classes}
        for each in classes:
            self._add_class(each)
        if self._is_icd:
            self._redirect_to_residuals()

    def _add_class(self, element: Element) -> None:
        code, line = _code(element), self._lines[element]
        # The short label of C25.2 is "Tail of pancreas", which names no disease.
        title = next(filter(None, self._labels(element, ("preferredLong",))), self._title(element))
        for child in element.findall("SubClass"):
            if _code(child) not in self._classes:
                raise NclError(
                    f"Line {self._lines[child]} of {self._path} names the subclass {_code(child)}, which is not "
                    "defined; add it or remove the line."
                )
        parents = tuple((_code(parent), self._lines[parent]) for parent in element.findall("SuperClass"))
        is_heading = code in self._has_children or element.get("kind") in _GROUPING_KINDS
        self.terminology.synonyms += (Alias(text, code, "synonym") for text in self._labels(element, ("inclusion",)))
        self._add(
            Definition(code, title, line, parents, is_heading), [] if is_heading else self._modified_by(element), ""
        )

    def _add(self, entry: Definition, modified_by: Sequence[Element], preceding: str) -> None:
        """Adds an entry, and below it the codes that its modifiers make, one level for each."""
        values = list(self._values(modified_by[0], entry.code, preceding)) if modified_by else []
        needs_modifier = bool(values) and not (_is_optional(modified_by[0]) or _code(modified_by[0]) in self._optional)
        self.terminology.entries.append(entry._replace(is_heading=entry.is_heading or needs_modifier))
        for value in values:
            code = self._extended(entry.code, _code(value))
            if code not in self._classes:
                self._short_titles[code] = self._title(value)
                child = Definition(
                    code, f"{entry.title}: {self._title(value)}", entry.line, ((entry.code, entry.line),)
                )
                inclusions = self._labels(value, ("inclusion",))
                self.terminology.synonyms += (Alias(f"{entry.title}: {each}", code, "synonym") for each in inclusions)
                self._add(child, modified_by[1:], f"{value.get('modifier')} {_code(value)}")

    def _extended(self, code: str, ending: str) -> str:
        if self._is_icd and _ICD_CATEGORY.fullmatch(code):
            return f"{code}.{ending.lstrip('.')}"
        return code + (ending.lstrip(".") if "." in code else ending)

    def _modified_by(self, element: Element) -> list[Element]:
        """A class has its ancestors' modifiers too, unless it or one in between excludes them."""
        lineage = [element]
        while (above := lineage[-1].find("SuperClass")) is not None:
            parent = self._classes.get(_code(above))
            if parent is None or parent in lineage:
                break
            lineage.append(parent)
        in_force: dict[str, Element] = {}
        for each in reversed(lineage):
            for excluded in each.findall("ExcludeModifier"):
                in_force.pop(_code(excluded), None)
            in_force.update((_code(modified_by), modified_by) for modified_by in each.findall("ModifiedBy"))
        if all(map(_position, in_force.values())):
            return sorted(in_force.values(), key=_position)
        return list(in_force.values())

    def _values(self, modified_by: Element, code: str, preceding: str) -> Iterator[Element]:
        if _code(modified_by) not in self._modifiers:
            raise NclError(
                f"Line {self._lines[modified_by]} of {self._path} names the modifier {_code(modified_by)}, which has "
                "no classes; add them or remove the line."
            )
        # A fifth character cannot follow a code that has no fourth.
        if _position(modified_by) > len(re.sub(r"\W", "", code)) + 1 and "-" not in code:
            return
        valid = set(map(_code, modified_by.findall("ValidModifierClass")))
        for value in self._modifiers[_code(modified_by)]:
            barred = (
                meta.get("value") for meta in value.findall("Meta") if meta.get("name") == "excludeOnPrecedingModifier"
            )
            if (not valid or _code(value) in valid) and preceding not in barred:
                yield value

    def _redirect_to_residuals(self) -> None:
        """In the ICD, a category named alone is coded to its "unspecified" code. Not every code in 9 is one: T31.9."""
        phrases = [line for line in _RESIDUAL_TITLES.read_text("utf8").splitlines() if not line.startswith("#")]
        is_residual = re.compile(rf"\b(?:{'|'.join(map(re.escape, phrases))}|(?-i:NOS)\b)", re.I).search
        for entry in self.terminology.entries:
            residual = entry.code + ("9" if "." in entry.code else ".9")
            if entry.is_heading and is_residual(self._short_titles.get(residual, "")):
                self.terminology.redirects[entry.code] = residual
                self.terminology.synonyms.append(Alias(entry.title, entry.code, "synonym"))

    def _title(self, element: Element) -> str:
        return next(self._labels(element, ("preferred",)), "")

    def _labels(self, element: Element, kinds: Sequence[str]) -> Iterator[str]:
        """Of each rubric, the label in the classification's language, or else its first."""
        for rubric in element.findall("Rubric"):
            labels = rubric.findall("Label")
            if labels and rubric.get("kind") in kinds:
                label = max(labels, key=lambda each: _primary(each.get("xml:lang", "")) == self._language)
                yield " ".join(_text(label).split())


def _text(element: Element) -> str:
    """Without references to other codes. The fragments of a list, "Diabetes:" and "brittle", make one phrase."""
    parts = [element.text or ""]
    for child in element:
        if child.tag == "Term":
            parts.append(_text(child))
        elif child.tag != "Reference":
            parts.append(f" {_text(child).strip().removesuffix(':')} ")
        parts.append(child.tail or "")
    return "".join(parts)


def _code(element: Element) -> str:
    return element.get("code", "").strip()


def _is_optional(element: Element) -> bool:
    stated = [meta.get("value", "").lower() for meta in element.findall("Meta") if meta.get("name") == "usage"]
    return "optional" in stated or element.get("optionalmodifier") == "true"


def _position(modified_by: Element) -> int:
    position = modified_by.get("position", "")
    return int(position) if position.isdecimal() else 0


def _primary(language_tag: str) -> str:
    return language_tag.partition("-")[0].lower()


def _parse(path: Path) -> tuple[Element, dict[Element, int]]:
    """The tree, and the line of each element, which ElementTree's own parser does not keep."""
    builder, parser, lines = TreeBuilder(), expat.ParserCreate(), {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        lines[builder.start(tag, attributes)] = parser.CurrentLineNumber

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(_decoded(path), True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise NclError(f"Line {error.lineno} of {path} is not valid XML ({cause}); correct it.") from None
    return builder.close(), lines


def _decoded(path: Path) -> str:
    """An editor that saves the file as UTF-8 or UTF-16 leaves the old declaration, so that is the last resort."""
    data = path.read_bytes()
    declared = _LATIN_DECLARATION.match(data)
    try:
        return data.decode("utf-8").lstrip() if declared else read_text(path).lstrip()
    except UnicodeDecodeError:
        assert declared is not None
        try:
            return data.decode(declared[1].decode())
        except (UnicodeDecodeError, LookupError):
            raise NclError(f"{path} is not in the encoding that it declares; save it as UTF-8.") from None

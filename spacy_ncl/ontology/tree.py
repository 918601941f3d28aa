"""A code set as a tree of concepts."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Arrays, pack_json, pack_lines, unpack_json, unpack_lines
from ..errors import NclError
from .codes import bare, dotted

if TYPE_CHECKING:
    from .crosswalk import Equivalent

_LONGEST_SUFFIX = len(".XXXA")
_START_OF_CODE = re.compile(r"([A-Z]?\d[\dA-Z.]*)[-*%]?", re.IGNORECASE)


class Note(NamedTuple):
    """An instruction of the code set, such as `excludes1`, `code_first` or `use_additional_code`.

    kind (str): "excludes1", "excludes2", "code_first", "use_additional_code", "code_also", "includes" or
        "inclusion_term".
    text (str): The instruction as the code set prints it.
    """

    kind: str
    text: str


class Extension(NamedTuple):
    """A last character that completes a leaf. `suffix` includes any placeholders: "XXA"."""

    suffix: str
    title: str


class Node(NamedTuple):
    """One entry of a code set. A node without children is billable, or its extensions are."""

    code: str
    title: str
    parent: str | None
    extensions: tuple[Extension, ...] = ()
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Concept:
    """A chapter, block, category or code.

    code (str): As the code set spells it, with its dot.
    description (str): Its official title.
    billable (bool): Whether it is complete, and so may go on a claim.
    ancestors (tuple[str, ...]): The codes above it, from its parent up to its chapter.
    """

    code: str
    description: str
    billable: bool
    ancestors: tuple[str, ...]


class Ontology:
    """Looks up and searches the codes of one release of a code set.

    Extended codes are not stored one by one, which halves ICD-10-CM.

    system (str): The code set's name, such as "icd10cm".
    release (str): The release's name, such as "2026-04".
    """

    # A code set knows only its titles. The linker, which knows the other wordings, gives it a search of its own.
    _search_words: Callable[[str], list[str]] | None = None

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        header = unpack_json(arrays["header"])
        self.system: str = header["system"]
        self.release: str = header["release"]
        self._extension_sets = [tuple(Extension(*pair) for pair in each) for each in header["extensions"]]
        self._codes = unpack_lines(arrays["codes"])
        self._titles = unpack_lines(arrays["titles"])
        self._parents: list[int] = arrays["parents"].tolist()
        self._extension_set: list[int] = arrays["extension_set"].tolist()
        self._rows = dict(zip(self._codes, range(len(self._codes)), strict=True))
        self._is_leaf: list[bool] = (~np.isin(np.arange(len(self._codes)), arrays["parents"])).tolist()
        # A user's own vocabulary lists the rows that can be answers. Its codes are exact, and no ICD rule applies.
        self._is_custom = "answers" in arrays
        self._is_answer: list[bool] = arrays["answers"].astype(bool).tolist() if self._is_custom else self._is_leaf

    @classmethod
    def _from_nodes(cls, nodes: Sequence[Node], *, system: str, release: str) -> "Ontology":
        """Parents must come before their children, which also rules out cycles."""
        rows: dict[str, int] = {}
        extension_sets: dict[tuple[Extension, ...], int] = {(): 0}
        for node in nodes:
            if node.code in rows:
                raise NclError(f"The code {node.code} is defined twice in {system}; remove one of them.")
            if node.parent is not None and node.parent not in rows:
                raise NclError(f"The parent {node.parent} of {node.code} is missing; define it first.")
            rows[node.code] = len(rows)
            extension_sets.setdefault(node.extensions, len(extension_sets))
        return cls(
            {
                "header": pack_json({"system": system, "release": release, "extensions": list(extension_sets)}),
                "codes": pack_lines(rows),
                "titles": pack_lines(" ".join(node.title.split()) for node in nodes),
                "parents": np.array([-1 if n.parent is None else rows[n.parent] for n in nodes], np.int32),
                "extension_set": np.array([extension_sets[n.extensions] for n in nodes], np.int32),
                "notes": pack_json({node.code: node.notes for node in nodes if node.notes}),
            }
        )

    def _revised(self, codes: list[str], changed: Sequence[Node], release: str) -> "Ontology":
        """With these codes, each as it is here unless it is among `changed`. Far quicker than `_from_nodes`."""
        rows = dict(zip(codes, range(len(codes)), strict=True))
        old_rows = np.array([self._rows.get(code, -1) for code in codes])
        new_rows = np.array([*(rows.get(code, -1) for code in self._codes), -1], np.int32)
        titles = [self._titles[row] for row in old_rows.tolist()]
        parents, extension_set = new_rows[self._arrays["parents"][old_rows]], self._arrays["extension_set"][old_rows]
        extension_sets = list(dict.fromkeys([*self._extension_sets, *(node.extensions for node in changed)]))
        for code, title, parent, extensions, _ in changed:
            row = rows[code]
            titles[row], parents[row] = title, -1 if parent is None else rows[parent]
            extension_set[row] = extension_sets.index(extensions)
        notes = {node.code: node.notes for node in changed if node.notes and node.code not in self._rows}
        return Ontology(
            {
                "header": pack_json({"system": self.system, "release": release, "extensions": extension_sets}),
                "codes": pack_lines(codes),
                "titles": pack_lines(titles),
                "parents": parents,
                "extension_set": extension_set,
                "notes": pack_json(self._notes | notes) if notes else self._arrays["notes"],
            }
        )

    def __contains__(self, code: object) -> bool:
        """Whether the release has a code.

        code (str): The code, in any case, with or without its dot.
        RETURNS (bool): True for a chapter, block or category too.
        """
        return isinstance(code, str) and self._locate(code) is not None

    def __getitem__(self, code: str) -> Concept:
        """Looks up a code.

        code (str): The code, in any case, with or without its dot.
        RETURNS (Concept): Its concept. A code that the release lacks raises KeyError.
        """
        row, extension = self._require(code)
        if extension is not None:
            return Concept(*self._spell(row, extension), True, self._lineage(row))
        billable = self._is_answer[row] and not self._extension_set[row]
        return Concept(*self._spell(row, None), billable, self._lineage(self._parents[row]))

    def __iter__(self) -> Iterator[str]:
        """Every chapter, block, category and code, in the code set's order."""
        for row, code in enumerate(self._codes):
            yield code
            yield from (code + extension.suffix for extension in self._extensions(row))

    def __len__(self) -> int:
        return len(self._codes) + sum(len(self._extension_sets[each]) for each in self._extension_set)

    def children(self, code: str) -> tuple[str, ...]:
        """The codes directly below a code.

        code (str): A code, in any case, with or without its dot. An unknown one raises KeyError.
        RETURNS (tuple[str, ...]): Them, in the code set's order.
        """
        row, extension = self._require(code)
        if extension is not None:
            return ()
        extended = (self._codes[row] + each.suffix for each in self._extensions(row))
        return (*(self._codes[child] for child in self._child_rows[row]), *extended)

    def notes(self, code: str) -> tuple[Note, ...]:
        """The instructions that apply to a code.

        code (str): A code, in any case, with or without its dot. An unknown one raises KeyError.
        RETURNS (tuple[Note, ...]): Its own, then those of its ancestors.
        """
        lineage = self._lineage(self._require(code)[0])
        return tuple(Note(*note) for each in lineage for note in self._notes.get(each, ()))

    def search(self, text: str, *, limit: int = 20) -> list[Concept]:
        """Looks up wording, a code or the start of a code.

        text (str): Wording, which may have shorthand, plurals, misspellings, index terms and parts of words; a code,
            which gives itself and its children; or the start of codes, such as "N1".
        limit (int): The most concepts to return.
        RETURNS (list[Concept]): For wording, the best first.
        """
        if text in self:
            codes = [self[text].code, *self.children(text)]
        elif self._search_words is None:
            codes = self._starting_with(text) or self._titled(re.findall(r"\w+", text.casefold()))
        else:
            codes = self._starting_with(text) or self._search_words(text)
        return [self[code] for code in codes[:limit]]

    def equivalents(
        self,
        code: str,
        *,
        conversion_table: str | Path | None = None,
        gems: str | Path | None = None,
        release: str | None = None,
    ) -> tuple["Equivalent", ...]:
        """Maps an ICD-10-CM code to ICD-9-CM, or the reverse, by the GEMs.

        code (str): A billable code of this code set.
        conversion_table (str | Path | None): The CDC's conversion table, as CSV or xlsx. A code that is newer than the
            GEMs goes through it, or else through its parent.
        gems (str | Path | None): The CMS's zip of the diagnosis GEMs, or the folder that it unpacks to. None is the
            bundled FY2013 GEMs, which are not the final ones of FY2018.
        release (str | None): From ICD-9-CM, the bundled release whose codes to give. None is the newest.
        RETURNS (tuple[Equivalent, ...]): Alternatives, in no order of merit. There may be none.
        """
        from .crosswalk import OTHER_SYSTEM, load_crosswalk  # Here, as it imports this module.

        if self._is_custom or self.system not in OTHER_SYSTEM:
            raise NclError(f"The GEMs do not cover {self.system}; map codes of an icd10cm or icd9cm model.")
        concept = self[code]
        if not concept.billable:
            raise NclError(f"{concept.code} is not billable, so the GEMs do not map it; give a code below it.")
        return load_crosswalk(conversion_table, gems).equivalents(concept.code, self.system, release)

    def _starting_with(self, text: str) -> list[str]:
        """The broadest codes that start with part of a code, as in "N1", "T07.X" or "E11.-"."""
        match = _START_OF_CODE.fullmatch(text.strip())
        if match is None:
            return []
        start = bare(match[1])
        if start in self:
            return [self[start].code, *self.children(start)]
        # Chapters and blocks are named by a range, which is no code.
        rows = (row for row, code in enumerate(self._codes) if code.startswith(start[:3]) and "-" not in code)
        near = (code for row in rows for code in dict.fromkeys([self._codes[row], *self._own_codes(row)]))
        codes = [code for code in near if bare(code).startswith(start)]
        found = set(codes)
        return [code for code in codes if found.isdisjoint(self[code].ancestors)]

    def _titled(self, words: Sequence[str], pattern: str = "{}") -> list[str]:
        """The codes whose titles hold all the words, each as `pattern` frames it; shortest title first."""
        titles = self._folded_titles
        rows: Sequence[int] = range(len(titles) if words else 0)
        for word in words:
            holds = re.compile(pattern.format(re.escape(word))).search
            rows = [row for row in rows if word in titles[row] and holds(titles[row])]
        return [self._codes[row] for row in sorted(rows, key=lambda row: len(titles[row]))]

    def _locate(self, typed: str) -> tuple[int, Extension | None] | None:
        if self._is_custom:
            return self._locate_exactly(typed.strip())
        found = self._locate_exactly(typed)
        if found is None:
            code = typed.strip().upper().rstrip(".")
            found = self._locate_exactly(code if "." in code or "-" in code else dotted(code, self.system))
        return found

    def _locate_exactly(self, code: str) -> tuple[int, Extension | None] | None:
        row = self._rows.get(code)
        if row is not None:
            return row, None
        for length in range(1, _LONGEST_SUFFIX + 1):
            row = self._rows.get(code[:-length])
            if row is not None:
                for extension in self._extensions(row):
                    if extension.suffix == code[-length:]:
                        return row, extension
        return None

    def _require(self, code: str) -> tuple[int, Extension | None]:
        found = self._locate(code)
        if found is None:
            raise KeyError(f"{code} is not a code of {self.system} {self.release}")
        return found

    def _spell(self, row: int, extension: Extension | None) -> tuple[str, str]:
        if extension is None:
            return self._codes[row], self._titles[row]
        return self._codes[row] + extension.suffix, f"{self._titles[row]}, {extension.title}"

    def _extensions(self, row: int) -> tuple[Extension, ...]:
        return self._extension_sets[self._extension_set[row]]

    def _nodes(self) -> Iterator[Node]:
        """What `_from_nodes` takes."""
        for row, (code, title, parent) in enumerate(zip(self._codes, self._titles, self._parents, strict=True)):
            notes = tuple(map(Note._make, self._notes.get(code, ())))
            yield Node(code, title, None if parent < 0 else self._codes[parent], self._extensions(row), notes)

    def _lineage_rows(self, row: int) -> list[int]:
        rows = []
        while row >= 0:
            rows.append(row)
            row = self._parents[row]
        return rows

    def _lineage(self, row: int) -> tuple[str, ...]:
        return tuple(map(self._codes.__getitem__, self._lineage_rows(row)))

    def _leaf_rows(self, row: int) -> list[int]:
        """The rows that can be answers, at or below a row."""
        below = [leaf for child in self._child_rows[row] for leaf in self._leaf_rows(child)]
        return [row, *below] if self._is_answer[row] else below

    def _billable_codes(self, row: int | None = None) -> list[str]:
        """Those at or below a row, or all."""
        leaves = np.flatnonzero(self._is_answer).tolist() if row is None else self._leaf_rows(row)
        return [code for leaf in leaves for code in self._own_codes(leaf)]

    def _own_codes(self, row: int) -> list[str]:
        """A row's code, or its extended ones."""
        return [self._codes[row] + each.suffix for each in self._extensions(row)] or [self._codes[row]]

    @cached_property
    def _child_rows(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self._codes]
        for row, parent in enumerate(self._parents):
            if parent >= 0:
                children[parent].append(row)
        return children

    @cached_property
    def _folded_titles(self) -> list[str]:
        return [title.casefold() for title in self._titles]

    @cached_property
    def _notes(self) -> dict[str, list[list[str]]]:
        return unpack_json(self._arrays["notes"])

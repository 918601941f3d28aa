"""The project's own tables and word lists, under assets/. A file that is absent counts as empty."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...errors import NclError
from ...io.labelled import read_table
from ...ontology.tree import Ontology
from ...text.normalise import Normaliser

NOTE_WORDINGS = "note_wordings.tsv"
_TABLES_OF_CODES = ("sides.tsv", "history.tsv", "companions.tsv", "label_audit.tsv")


class Assets:
    def __init__(self, assets: Path, ontology: Ontology) -> None:
        self._assets, self._ontology = assets, ontology
        self.abbreviations: dict[str, str] = dict(self._rows("words/abbreviations.tsv", "short", "long"))
        self.normalise = Normaliser(self.abbreviations)

    def not_diagnoses(self) -> list[str]:
        return [text for (text,) in self._rows("not_diagnoses.tsv", "text")]

    def ambiguous_words(self) -> list[str]:
        return [word for (word,) in self._rows("words/ambiguous.tsv", "word")]

    def wording_files(self, split: str) -> list[Path]:
        """The project's own labelled sets of a split. They have ICD-10-CM codes."""
        return sorted((self._assets / "wordings" / split).glob("*.tsv")) if self._ontology.system == "icd10cm" else []

    def acceptable_errors(self) -> dict[str, float]:
        """By dev set, the share of the audited errors in which the model's code was acceptable."""
        rows = self._rows("label_audit.tsv", "set", "errors", "acceptable")
        return {name: int(acceptable) / int(errors) for name, errors, acceptable in rows}

    def sides(self) -> dict[str, list[str]]:
        rows = self._rows("sides.tsv", "code", "right", "left", "bilateral")
        self._check("sides.tsv", (code for row in rows for code in row))
        return {code: sides for code, *sides in rows}

    def rule_tables(self) -> dict[str, Any]:
        history = self._rows("history.tsv", "codes", "personal", "family")
        self._check("history.tsv", (code for _, *codes in history for code in codes))
        companions = [
            [codes, *(group.split("|") for group in groups.split(";"))]
            for codes, groups in self._rows("companions.tsv", "codes", "companions")
        ]
        self._check("companions.tsv", (code for _, *groups in companions for group in groups for code in group))
        everyday = [word for (word,) in self._rows("words/everyday.tsv", "word")]
        return {"history": history, "everyday_words": everyday, "companions": companions}

    def word_lists(self) -> dict[str, Any]:
        """Filler by its place, and groups of synonyms, normalised."""
        lists: dict[str, Any] = {"before": [], "after": [], "cause": []}
        for place, words in self._rows("words/filler.tsv", "place", "words"):
            if place not in lists:
                raise NclError(f"{self._assets / 'words/filler.tsv'} has the place '{place}'; use {', '.join(lists)}.")
            lists[place] += self._phrases(words)
        return lists | {"synonyms": [self._phrases(words) for (words,) in self._rows("words/synonyms.tsv", "words")]}

    def _phrases(self, joined: str) -> list[str]:
        return list(dict.fromkeys(filter(None, (" ".join(self.normalise(phrase)) for phrase in joined.split("|")))))

    def _path(self, name: str) -> Path:
        """ICD-9-CM has its tables of codes in a folder of its own."""
        is_own = self._ontology.system == "icd9cm" and name in _TABLES_OF_CODES
        return self._assets / "icd9cm" / name if is_own else self._assets / name

    def _rows(self, name: str, *columns: str) -> list[Any]:
        path = self._path(name)
        rows = read_table(path, columns) if path.exists() else ()
        return [tuple(row.cells[column] for column in columns) for row in rows]

    def _check(self, name: str, codes: Iterable[str]) -> None:
        ontology = self._ontology
        for code in codes:
            if code != "-" and not (code in ontology._rows and ontology._is_leaf[ontology._rows[code]]):
                raise NclError(
                    f"{self._path(name)} names {code}, which is no leaf of release {ontology.release}; correct it."
                )

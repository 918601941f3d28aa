"""Carries the codes that older sources cite into the release that is being built."""

import re
from pathlib import Path

from ...errors import NclError
from ...io.labelled import read_table, split_cell
from ...ontology.releases import BUNDLED_RELEASES, differences
from ...ontology.tree import Ontology

MOVED_WORDINGS = "releases/moved_wordings.tsv"


class Moves:
    """A new code takes the wordings that name it. The other wordings of a deleted code go to its counterpart."""

    def __init__(self, assets: Path, ontology: Ontology) -> None:
        self._counterparts: dict[str, str] = {}
        self._rules: list[tuple[tuple[str, ...], re.Pattern[str], str]] = []
        if (ontology.system, ontology.release) != ("icd10cm", BUNDLED_RELEASES[-1]):
            return
        self._counterparts = differences(BUNDLED_RELEASES[0]).counterparts
        path = assets / MOVED_WORDINGS
        for line, cells in read_table(path, ("codes", "pattern", "successor")) if path.exists() else ():
            if cells["successor"] not in ontology:
                raise NclError(f"The successor on line {line} of {path} is not in release {ontology.release}.")
            pattern = re.compile(cells["pattern"], re.IGNORECASE)
            self._rules.append((tuple(split_cell(cells["codes"])), pattern, cells["successor"]))
        self._ontology, self._added = ontology, differences(ontology.release).counterparts

    def __call__(self, text: str, code: str) -> str:
        for prefixes, pattern, successor in self._rules:
            if code.startswith(prefixes) and code not in self._added and pattern.search(text):
                return self._with_seventh_character(successor, code)
        return self._counterparts.get(code, code)

    def _with_seventh_character(self, successor: str, code: str) -> str:
        extended = (each for each in self._ontology.children(successor) if len(each) == len(code))
        return next((each for each in extended if each[-1] == code[-1]), successor)

"""The labelled mentions that a study is measured on."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from spacy_ncl.evaluation.metrics import rank_of
from spacy_ncl.io.labelled import labelled_files, read_labelled
from spacy_ncl.link import NIL, Link
from spacy_ncl.ontology.codes import bare
from spacy_ncl.ontology.families import Families


class Rows:
    """The dev and test rows of one code system. A result is an array with a value for each, or NaN to leave it out."""

    def __init__(self, folder: Path) -> None:
        found = [
            (split, path.stem, row)
            for split in ("dev", "test")
            for path in labelled_files([folder / split])
            for row in read_labelled(path)
            if NIL not in row.codes
        ]
        self.texts = [row.text for *_, row in found]
        self.accepted = [row.codes for *_, row in found]
        self.test = np.array([split == "test" for split, *_ in found])
        names = np.array([name for _, name, _ in found])
        self.test_sets = {str(name): self.test & (names == name) for name in np.unique(names[self.test])}
        # Rows of one category are near-copies, so the bootstrap draws them together.
        self.clusters = np.unique([bare(codes[0])[:3] for codes in self.accepted], return_inverse=True)[1]

    def accepted_families(self, families: Families) -> list[list[int]]:
        return [[each for each in map(families.find, codes) if each is not None] for codes in self.accepted]

    def ranks(self, links: Iterable[Link]) -> np.ndarray:
        """The place of each row's first accepted code, from 1; infinite if it is not listed."""
        return np.array([rank_of(link, codes) for link, codes in zip(links, self.accepted, strict=True)], float)

"""Measures `linker.check` on labelled rows, with their true codes and with altered ones.

python -m benchmarks.check_codes DATA/icd10cm/dev
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import spacy
import typer

from spacy_ncl.io.labelled import read_labelled
from spacy_ncl.io.terminal import format_table


class Alterations:
    """Wrong codes for a row, drawn without a look at the linker's answer."""

    def __init__(self, ontology, labels: list[str]) -> None:
        self._ontology, self._labels, self._random = ontology, labels, random.Random(0)
        self._by_title, self._by_block, self._by_category = {}, defaultdict(list), defaultdict(list)
        for concept in (ontology[code] for code in ontology if ontology[code].billable):
            self._by_title[concept.description] = concept.code
            self._by_block[concept.ancestors[-2]].append(concept.code)
            self._by_category[concept.code[:3]].append(concept.code)

    def of(self, codes: list[str]) -> Iterator[tuple[str, str]]:
        concept, categories = self._ontology[codes[0]], {code[:3] for code in codes}
        title = concept.description
        swapped = title.replace("left", "right") if "left" in title else title.replace("right", "left")
        if swapped != title and self._by_title.get(swapped, codes[0]) not in codes:
            yield "other side", self._by_title[swapped]
        pools = {
            "another row's condition": [code for code in self._labels if code[:3] not in categories],
            "other category of its block": [
                code for code in self._by_block[concept.ancestors[-2]] if code[:3] not in categories
            ],
            "other code of its category": [code for code in self._by_category[concept.code[:3]] if code not in codes],
        }
        yield from ((kind, self._random.choice(pool)) for kind, pool in pools.items() if pool)


def main(folder: Path, model: str = "icd10cm") -> None:
    linker = spacy.blank("en").add_pipe("ncl_linker", config={"pretrained": model})
    ontology = linker.ontology
    table = [["Set", "Code", "Rows", "Supported", "Unsure", "Called wrong"]]
    for path in sorted(folder.glob("*.tsv")):
        # A label that a later release has split is rightly called not billable, and is no test of the text.
        rows = [
            (row.text, list(row.codes))
            for row in read_labelled(path)
            if all(code in ontology and ontology[code].billable for code in row.codes)
        ]
        alterations, verdicts = Alterations(ontology, [codes[0] for _, codes in rows]), defaultdict(Counter)
        for text, codes in rows:
            for kind, code in [("true", codes[0]), *alterations.of(codes)]:
                verdicts[kind][linker.check(code, text).verdict] += 1
        for kind, counts in verdicts.items():
            total, supported, unsure = counts.total(), counts["supported"], counts["unsure"]
            shares = (f"{count / total:.3f}" for count in (supported, unsure, total - supported - unsure))
            table.append([path.stem, kind, f"{total:,}", *shares])
    print(format_table(table))


if __name__ == "__main__":
    typer.run(main)

"""What the checks share: their files, the linker's answers, and the baseline's."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import spacy
import srsly
from sklearn.feature_extraction.text import TfidfVectorizer

from spacy_ncl.io.terminal import format_table

_CHUNK = 128


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows([header, *rows])


def linker_answers(model: Path, texts: Sequence[str]) -> list[str | None]:
    """The first candidate, with no abstention."""
    linker = spacy.blank("xx").add_pipe("ncl_linker", config={"pretrained": str(model.absolute()), "threshold": 0})
    return [link.code for link in linker.link(texts)]


def tfidf_answers(names: Sequence[tuple[str, str]], texts: Sequence[str]) -> list[str]:
    """The code of the nearest name by TF-IDF over character 3-grams. The first name wins a tie."""
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), strip_accents="unicode")
    index = vectoriser.fit_transform(name for name, _ in names).T.tocsr()
    chunks = (vectoriser.transform(texts[start : start + _CHUNK]) for start in range(0, len(texts), _CHUNK))
    return [names[row][1] for chunk in chunks for row in (chunk @ index).toarray().round(9).argmax(1)]


def report(path: Path, rows: int, accuracies: dict[str, float]) -> None:
    srsly.write_json(path, {"rows": rows, "accuracy": accuracies})
    table = [[f"Top-1 of {rows:,}", "Accuracy"], *([name, f"{value:.3f}"] for name, value in accuracies.items())]
    print(format_table(table))

"""CodiEsp's Spanish diagnosis spans, with ICD-10-CM given as a plain table."""

from pathlib import Path

from spacy_ncl.io.labelled import read_labelled, read_table
from spacy_ncl.io.terminal import new_app, run
from spacy_ncl.model.bundle import Bundle, locate

from .common import linker_answers, report, tfidf_answers, write_table

app = new_app(__doc__)


@app.command()
def convert(data: Path, work: Path) -> None:
    """Writes the codes with their English titles. One with a seventh character is listed only if train has it."""
    ontology = Bundle.read(locate("icd10cm")).ontology
    trained = {code for row in read_labelled(data / "train.tsv") for code in row.codes}
    concepts = (ontology[code] for code in ontology if code in ontology._rows or code in trained)
    rows = [(each.code, each.description, "".join(each.ancestors[:1])) for each in concepts]
    # A code that is retired, or ends in a placeholder, takes a span as its title.
    unlisted = {
        code: row.text for row in read_labelled(data / "train.tsv") for code in row.codes if code not in ontology
    }
    rows += ((code, title, "") for code, title in unlisted.items())
    write_table(work / "codiesp.tsv", ("code", "title", "parent"), rows)


@app.command()
def score(data: Path, work: Path, split: str) -> None:
    rows = read_labelled(data / f"{split}.tsv")
    texts = [row.text for row in rows]
    spans = [(row.text, code) for row in read_labelled(data / "train.tsv") for code in row.codes]
    titles = [(cells["title"], cells["code"]) for _, cells in read_table(work / "codiesp.tsv", ("code", "title"))]
    answers = {
        "spacy-ncl": linker_answers(work / "model", texts),
        "Character TF-IDF over spans and titles": tfidf_answers(spans + titles, texts),
        "Character TF-IDF over spans": tfidf_answers(spans, texts),
    }
    accuracies = {
        name: sum(code in row.codes for code, row in zip(codes, rows, strict=True)) / len(rows)
        for name, codes in answers.items()
    }
    report(work / f"{split}.json", len(rows), accuracies)


if __name__ == "__main__":
    run(app, "python -m benchmarks.outside.codiesp")

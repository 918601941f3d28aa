"""Measures encounter coding on labelled notes, and fits its confidence: python -m benchmarks.encounters DATA [--fit]"""

import argparse
import hashlib
import re
import time
from pathlib import Path

import spacy
import srsly
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from spacy_ncl.encounter import confidence, tables
from spacy_ncl.evaluation.encounters import Expected, measure_encounters
from spacy_ncl.io.terminal import format_table

ROOT = Path(__file__).parent.parent
NOTES = ROOT / "assets/encounters"
# The labels are codes of this release.
RELEASE = "2026-04"
HEADING = re.compile(r"\b[A-Z][A-Z /&]{1,40}:[ ,]*")


def read_notes(path, data):
    """An open note is labelled by its line in the data folder's file, as its text is not ours to keep."""
    notes = list(srsly.read_jsonl(path))
    if any("open_note" in note for note in notes):
        texts = [each["text"] for each in srsly.read_jsonl(data / "notes/open_notes.jsonl")]
        for note in (each for each in notes if "open_note" in each):
            note["text"] = texts[note["open_note"] - 1]
            if not hashlib.sha256(note["text"].encode()).hexdigest().startswith(note["open_note_sha256"]):
                raise SystemExit(f"Line {note['open_note']} of open_notes.jsonl is not the note that was labelled.")
    return notes


def fit(nlp, notes):
    # Few of the notes lack headings, so the visits are used a second time without theirs.
    visits = (note for note in notes if note["kind"] in ("office", "consult", "emergency") and note["id"][0] == "d")
    notes = [*notes, *(note | {"text": HEADING.sub("", note["text"])} for note in visits)]
    docs = list(nlp.pipe((note["text"] for note in notes), disable=["ncl_encounter"]))
    rows, labels = [], []
    for note, claim in zip(notes, nlp.get_pipe("ncl_encounter")._claims(docs), strict=True):
        for problem in claim:
            rows.append(confidence.features_of(claim, problem))
            labels.append(problem.code in note["codes"] + note["optional"])
    vectorizer = DictVectorizer()
    model = LogisticRegression(C=1.0, fit_intercept=False, max_iter=1000).fit(vectorizer.fit_transform(rows), labels)
    weights = zip(vectorizer.feature_names_, model.coef_[0], strict=True)
    lines = ["# Learned from assets/encounters/train.jsonl; see confidence.py.", "feature\tweight"]
    lines += [f"{name}\t{weight:.2f}" for name, weight in weights]
    (ROOT / "spacy_ncl/encounter/data/confidence.tsv").write_text("\n".join(lines) + "\n", "utf8")
    tables.table.cache_clear()
    confidence._weights.cache_clear()


def sets(data, split):
    """Each set's name, its notes, the key of its codes, and whether supplementary codes count."""
    aci = read_notes(data / "encounters/aci_dev.jsonl", data)
    yield "aci_dev, codes", aci, "codes", False
    yield "aci_dev, second_codes", [note for note in aci if note.get("second_codes")], "second_codes", False
    yield "cases", read_notes(ROOT / "tests/encounter/cases.jsonl", data), "codes", True
    notes = read_notes(NOTES / f"{split}.jsonl", data)
    for style in ("dictated", "typed", "open"):
        yield f"{split}, {style}", [note for note in notes if note["id"].startswith(style)], "codes", True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The data folder.")
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument("--fit", action="store_true", help="Fit the confidence on the training notes first.")
    parser.add_argument("--model", default="icd10cm")
    options = parser.parse_args()
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions", config={"pretrained": options.model})
    nlp.add_pipe("ncl_linker", config={"pretrained": options.model, "release": RELEASE})
    encounter = nlp.add_pipe("ncl_encounter")
    if options.fit:
        fit(nlp, read_notes(NOTES / "train.jsonl", options.data))
    rows, seconds = [], [0.0, 0.0]
    for name, notes, key, count_supplementary in sets(options.data, options.split):
        start = time.process_time()
        docs = list(nlp.pipe((note["text"] for note in notes), disable=["ncl_encounter"]))
        linked = time.process_time()
        docs = list(encounter.pipe(docs))
        # The first sets load the model and the tables.
        if name.startswith(options.split):
            seconds = [seconds[0] + linked - start, seconds[1] + time.process_time() - linked]
        expected = (Expected(note[key], note.get("optional", [])) for note in notes)
        pairs = zip((doc._.ncl_encounter for doc in docs), expected, strict=True)
        figures = measure_encounters(pairs, count_supplementary=count_supplementary)
        rows.append([name, *map(str, figures.values())])
    print(format_table([["set", *figures], *rows]))
    print(f"The step adds {seconds[1] / seconds[0]:.0%} to the time of finding and linking the mentions.")


if __name__ == "__main__":
    main()

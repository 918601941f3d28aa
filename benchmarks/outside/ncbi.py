"""NCBI Disease with the MEDIC dictionary, under the protocol of BioSyn (Sung et al., ACL 2020)."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from spacy_ncl.errors import NclError
from spacy_ncl.io.encoding import read_text
from spacy_ncl.io.terminal import new_app, run
from spacy_ncl.mentions.abbreviations import Abbreviations

from .common import linker_answers, report, tfidf_answers, write_table
from .composites import split_composite

app = new_app(__doc__)
_FILES = {"train": "NCBItrainset_corpus.txt", "dev": "NCBIdevelopset_corpus.txt", "test": "NCBItestset_corpus.txt"}
_LEARNED_BEFORE = {"dev": ["train"], "test": ["train", "dev"]}


class Concept(NamedTuple):
    ids: list[str]
    names: list[str]


class Query(NamedTuple):
    """A mention's parts, and its gold ids."""

    parts: list[str]
    ids: list[str]


def read_medic(data: Path) -> dict[str, Concept]:
    """By first id. Each line is `id|id||name|name`."""
    rows = (line.split("||") for line in read_text(data / "medic_06Jul2012.txt").splitlines() if line.strip())
    return {ids.split("|")[0]: Concept(ids.split("|"), names.split("|")) for ids, names in rows}


def read_queries(data: Path, split: str) -> Iterator[Query]:
    """Every mention of a PubTator file, with the abbreviations that its abstract defines spelled out."""
    for document in re.split(r"\n\s*\n", read_text(data / _FILES[split]).replace("\r", "").strip()):
        title, abstract, *mentions = document.split("\n")
        abbreviations = Abbreviations(" ".join(line.split("|", 2)[2] for line in (title, abstract)))
        for _, _, _, text, _, label in (line.split("\t") for line in mentions):
            ids = [each.strip().split(":")[-1] for each in re.split(r"[|+]", label)]
            # A long form may itself hold an abbreviation.
            expanded = abbreviations.expand(abbreviations.expand(text))
            parts = split_composite(expanded)
            # As in BioSyn, a mention is split only into as many parts as it has gold ids.
            yield Query(parts if len(parts) == len(ids) else [expanded], ids)


def accuracy(queries: Sequence[Query], answers: Sequence[str | None], medic: dict[str, Concept]) -> float:
    """A mention is right if the answer for each of its parts has one of its gold ids."""
    rest = iter(answers)
    found = [[next(rest) for _ in query.parts] for query in queries]
    right = (
        all(code is not None and not set(medic[code].ids).isdisjoint(query.ids) for code in codes)
        for query, codes in zip(queries, found, strict=True)
    )
    return sum(right) / len(queries)


def _learned_mentions(data: Path, split: str, medic: dict[str, Concept]) -> Iterator[tuple[str, str]]:
    if split not in _LEARNED_BEFORE:
        raise NclError(f"The variable split is '{split}'; set it to dev or test.")
    codes = {each: code for code, concept in medic.items() for each in concept.ids} | {code: code for code in medic}
    for earlier in _LEARNED_BEFORE[split]:
        for parts, ids in read_queries(data, earlier):
            pairs = zip(parts * (len(ids) // len(parts)), ids, strict=True)
            yield from ((part, codes[each]) for part, each in pairs if each in codes)


def _escaped(name: str) -> str:
    return re.sub(r'(["\\!{])', r"\\\1", name)


@app.command()
def convert(data: Path, work: Path, split: str) -> None:
    """Writes MEDIC as OBO, and the mentions of the splits before `split` as aliases."""
    medic = read_medic(data)
    write_table(work / "aliases.tsv", ("text", "code"), _learned_mentions(data, split, medic))
    lines = ["format-version: 1.2", "ontology: medic", "data-version: 2012-07-06"]
    for code, (_, (title, *synonyms)) in medic.items():
        lines += ["", "[Term]", f"id: {code}", f"name: {_escaped(title)}"]
        lines += (f'synonym: "{_escaped(synonym)}" EXACT []' for synonym in synonyms)
    (work / "medic.obo").write_text("\n".join(lines) + "\n", encoding="utf8")


@app.command()
def score(data: Path, work: Path, split: str) -> None:
    medic, queries = read_medic(data), list(read_queries(data, split))
    texts = [part for query in queries for part in query.parts]
    names = [pair for pair, _ in Counter(_learned_mentions(data, split, medic)).most_common()]
    names += ((name, code) for code, concept in medic.items() for name in concept.names)
    answers = {"spacy-ncl": linker_answers(work / "model", texts), "Character TF-IDF": tfidf_answers(names, texts)}
    accuracies = {name: accuracy(queries, each, medic) for name, each in answers.items()}
    report(work / f"{split}.json", len(queries), accuracies)


if __name__ == "__main__":
    run(app, "python -m benchmarks.outside.ncbi")

"""The `evaluate` step: measures the finished model, and puts it in a pipeline with its figures and card."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
import srsly

from ...evaluation.files import Linked, concatenate, link_files, summarise, summary_rows
from ...evaluation.metrics import measure
from ...evaluation.report import model_card, plot_abstention
from ...io.terminal import format_table
from ...model.bundle import Bundle
from ...text.normalise import BREAK, Normaliser

PLOT = "abstention.png"


def publish(model: Path, trained: Path, test: Sequence[Path], collected: Path, pipeline: Path, report: Path) -> None:
    """`trained` is the output of `spacy train`, whose config and tokenizer the pipeline takes."""
    bundle = Bundle.read(model)
    for folder in (pipeline, report):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(trained, pipeline)
    report.mkdir(parents=True)
    bundle.write(pipeline / "ncl_linker")
    metrics = None
    if test:
        linker: Any = spacy.load(pipeline).get_pipe("ncl_linker")
        linked = link_files(linker.link, test)
        metrics = summarise(linked)
        normalise = Normaliser(bundle.vocabulary.abbreviations)
        aliases = {_bag(normalise(alias["text"])) for alias in srsly.read_jsonl(collected / "aliases.jsonl")}
        metrics |= _overlap(concatenate(linked.values()), aliases, normalise)
        for name, each in linked.items():
            metrics["files"][name] |= _overlap(each, aliases, normalise)
        plot_abstention(linked, report / PLOT)
        print(format_table(summary_rows(metrics)))
    else:
        print("There are no test files, so the model is not measured.")
    srsly.write_json(report / "metrics.json", metrics)
    bundle = bundle.replace(metrics=metrics)
    bundle.write(pipeline / "ncl_linker", model_card(bundle.meta))
    # The training run's own scores are of the model before it had a ranker.
    meta = srsly.read_json(pipeline / "meta.json")
    srsly.write_json(pipeline / "meta.json", meta | {"performance": {}, "license": "MIT"})
    (pipeline / "README.md").write_text(model_card(bundle.meta), encoding="utf8")


def _bag(words: list[str]) -> str:
    return " ".join(sorted(set(words) - {BREAK}))


def _overlap(linked: Linked, aliases: set[str], normalise: Normaliser) -> dict[str, float | None]:
    new = [at for at, link in enumerate(linked.links) if _bag(normalise(link.text)) not in aliases]
    rest = measure([linked.links[at] for at in new], [linked.accepted[at] for at in new])
    return {"equal_to_alias": 1 - len(new) / len(linked.links), "accuracy_without_aliases": rest["accuracy"]}

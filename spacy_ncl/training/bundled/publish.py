"""The last steps: `evaluate` makes a pipeline of the model, with its card, and `package` adds one for notes."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import spacy
import srsly
from spacy.cli.package import package

from ...evaluation.files import Linked, concatenate, summarise, summary_rows
from ...evaluation.metrics import is_right, paired_difference, review_curve
from ...evaluation.report import model_card, plot_review_curves
from ...io.labelled import Labelled, read_labelled
from ...io.terminal import format_table
from ...linking.linker import Linker, Settings
from ...model.bundle import Bundle
from ...ontology.releases import releases_of
from ...ranking.learned import without_comaid
from ...text.normalise import BREAK

PLOT = "review_curves.png"
_NOTES_DESCRIPTION = "Finds the diagnoses in a clinical note, links them to ICD-10-CM, and codes the encounter."


def publish(model: Path, trained: Path, test: Sequence[Path], collected: Path, pipeline: Path, report: Path) -> None:
    """`trained` is the output of `spacy train`, whose config and tokenizer the pipeline takes."""
    bundle = Bundle.read(model)
    for folder in (pipeline, report):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(trained, pipeline)
    report.mkdir(parents=True)
    metrics = None
    if test:
        metrics = _measure(bundle, test, collected, report / PLOT)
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


def package_for_notes(pipeline: Path, notes_pipeline: Path, packages: Path, name: str, version: str) -> None:
    """The same linker between `ncl_mentions` and `ncl_encounter`, as a wheel."""
    if Bundle.read(pipeline / "ncl_linker").meta["system"] != "icd10cm":
        print("The encounter rules are ICD-10-CM's, so no pipeline for notes is packaged.")
        return
    nlp = spacy.load(pipeline)
    nlp.add_pipe("ncl_mentions", first=True)
    nlp.add_pipe("ncl_encounter")
    nlp.meta["description"] = _NOTES_DESCRIPTION
    shutil.rmtree(notes_pipeline, ignore_errors=True)
    # It uses the installed package's model, and so has nothing to save.
    nlp.to_disk(notes_pipeline, exclude=["ncl_mentions"])
    shutil.copyfile(pipeline / "README.md", notes_pipeline / "README.md")
    package(notes_pipeline, packages, name=name, version=version, create_sdist=False, create_wheel=True, force=True)


def _measure(bundle: Bundle, test: Sequence[Path], collected: Path, plot: Path) -> dict[str, Any]:
    sets: dict[str, list[Labelled]] = {}
    for path in test:
        sets.setdefault(path.stem, []).extend(read_labelled(path))
    linked, ablated = (_link_sets(each, sets) for each in (bundle, without_comaid(bundle)))
    is_new = _new_wording_test(bundle, collected)
    metrics = summarise(linked)
    metrics |= _new_wording_measures(concatenate(linked.values()), concatenate(ablated.values()), is_new)
    for name, each in linked.items():
        metrics["files"][name] |= _new_wording_measures(each, ablated[name], is_new)
        metrics["files"][name] |= {"release": each.links[0].release, "review_curve": review_curve(*each)}
    plot_review_curves(linked, plot)
    return metrics


def _link_sets(bundle: Bundle, sets: dict[str, list[Labelled]]) -> dict[str, Linked]:
    """Each set in the release in which most of its labels are billable, or else the newest."""
    linker = Linker(bundle, Settings())
    linkers = [linker.in_release(release) for release in reversed(releases_of(bundle.ontology))]
    linked = {}
    for name, rows in sets.items():
        chosen = linkers[np.argmax([_count_billable(rows, each) for each in linkers])]
        linked[name] = Linked(list(chosen.link(row.text for row in rows)), [row.codes for row in rows])
    return linked


def _count_billable(rows: Sequence[Labelled], linker: Linker) -> int:
    ontology = linker.bundle.ontology
    return sum(code in ontology and ontology[code].billable for row in rows for code in row.codes)


def _new_wording_test(bundle: Bundle, collected: Path) -> Callable[[str], bool]:
    """A wording is new if no alias has the same words after normalisation, in any order."""

    def bag(text: str) -> str:
        return " ".join(sorted(set(bundle.vocabulary.normalise(text)) - {BREAK}))

    aliases = {bag(alias["text"]) for alias in srsly.read_jsonl(collected / "aliases.jsonl")}
    return lambda text: bag(text) not in aliases


def _new_wording_measures(linked: Linked, ablated: Linked, is_new: Callable[[str], bool]) -> dict[str, Any]:
    new = np.array([is_new(link.text) for link in linked.links])
    right, right_without = is_right(*linked)[new], is_right(*ablated)[new]
    gain, margin = paired_difference(right, right_without) if new.any() else (None, None)
    return {
        "equal_to_alias": 1 - float(new.mean()),
        "accuracy_without_aliases": float(right.mean()) if new.any() else None,
        "comaid_gain": gain,
        "comaid_gain_margin": margin,
    }

"""Installs scispaCy in a venv of its own, as it needs an older NumPy, and indexes our aliases with it."""

import json
import subprocess
import sys
from pathlib import Path

from spacy_ncl.arrays import arrays_from_bytes, replacing
from spacy_ncl.ontology.tree import Ontology
from spacy_ncl.ontology.typed import billable_choices

_LINKER = ["-m", "benchmarks.scispacy_linker"]


def scispacy_python(data: Path, work: Path) -> str:
    """The venv's Python, once the index is in the work folder."""
    folder = work / "benchmark"
    python, done = str(folder / "venv/bin/python"), folder / "indexed"
    if not done.exists():
        write_concepts(data, work, folder / "concepts.jsonl")
        _run(sys.executable, "-m", "venv", folder / "venv")
        _run(python, "-m", "pip", "install", "--quiet", "scispacy==0.6.2")
        _run(python, *_LINKER, "build", folder)
        done.touch()
    return python


def scispacy_candidates(texts: list[str], data: Path, work: Path) -> list[list[str]]:
    """The codes for each text, best first."""
    command = [scispacy_python(data, work), *_LINKER, "list", str(work / "benchmark")]
    return json.loads(
        subprocess.run(command, input=json.dumps(texts).encode(), check=True, stdout=subprocess.PIPE).stdout
    )


def write_concepts(data: Path, work: Path, target: Path) -> None:
    """Every billable code, with the aliases that the bundled model searches."""
    _run(sys.executable, "-m", "spacy_ncl.training", "fetch", work, "assets/sources.json", data)
    _run(sys.executable, "-m", "spacy_ncl.training", "collect", work, "assets")
    ontology = Ontology(arrays_from_bytes((work / "corpus/ontology.safetensors").read_bytes()))
    aliases: dict[str, list[str]] = {code: [] for code in ontology._billable_codes()}
    defaults: dict[str, str] = {}
    for alias in map(json.loads, (work / "corpus/aliases.jsonl").read_text().splitlines()):
        if alias["bundled"]:
            if alias["code"] not in defaults:
                defaults[alias["code"]] = billable_choices(alias["code"], ontology)[0]
            aliases[defaults[alias["code"]]].append(alias["text"])
    concepts = (
        {"concept_id": code, "canonical_name": ontology[code].description, "aliases": texts}
        for code, texts in aliases.items()
    )
    with replacing(target) as path:
        path.write_text("".join(json.dumps(concept) + "\n" for concept in concepts))


def _run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)

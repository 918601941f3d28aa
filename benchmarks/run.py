"""Runs spacy-ncl and scispaCy on the same mentions and aliases, and prints the tables of docs/how-it-works/speed.md.

    python -m benchmarks.run DATA

Each measurement is a new process. The tables are also written to benchmark/report.md in the work folder.
"""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from time import monotonic

from spacy_ncl.io.labelled import labelled_files, read_labelled

from .environments import instruction_sets, light_python, machine, venv_megabytes
from .measure import MENTIONS
from .scispacy_setup import scispacy_python

FIRST_PASS_ROUNDS = 5
WARM_ROUNDS = 3
_MEASURED = re.compile(r"(<!-- measured -->\n).*(<!-- end -->)", re.DOTALL)
# A row's label, and the name and format of its figure.
FIRST_PASS_ROWS = [
    ("Whole process, seconds", "seconds", ".1f"),
    ("Peak memory of the whole process, MB", "megabytes", ".0f"),
    ("Seconds from the start of Python to the first link", "first_link", ".1f"),
    ("Mentions a second after that, in the first pass", "per_second", ",.0f"),
]
WARM_ROWS = [
    ("Mentions a second in a second pass, cache off", "per_second", ",.0f"),
    ("One mention at a time, median ms", "median_ms", ".2f"),
    ("One mention at a time, 99th percentile ms", "p99_ms", ".2f"),
]
Rounds = dict[str, list[dict]]


def write_inputs(data: Path, folder: Path) -> None:
    """The test rows, and every distinct dev and test mention in a fixed random order."""
    test = {path.stem: read_labelled(path) for path in labelled_files([data / "icd10cm/test"])}
    files = labelled_files([data / "icd10cm/dev", data / "icd10cm/test"])
    mentions = sorted({row.text for path in files for row in read_labelled(path)})
    if len(mentions) < MENTIONS:
        sys.exit(f"The benchmark needs {MENTIONS:,} distinct mentions, and {data} has {len(mentions):,}.")
    random.Random(0).shuffle(mentions)
    (folder / "inputs.json").write_text(json.dumps({"test": test, "mentions": mentions}))


def measure(task: str, folder: Path, system: str, python: str, variables: dict[str, str] | None = None) -> dict:
    print(f"Measuring {task} of {system}", file=sys.stderr, flush=True)
    command = [python, "-m", "benchmarks.measure", task, system, str(folder)]
    start = monotonic()
    # Outside the clone, so that the installed package is the one that runs.
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=folder, env=os.environ | (variables or {}))
    result = json.loads(done.stdout)
    result["seconds"] = monotonic() - start
    if "loaded_at" in result:
        result["first_link"] = result.pop("loaded_at") - start
    return result


def in_turns(
    task: str, folder: Path, pythons: dict[str, str], count: int, variables: dict[str, str] | None = None
) -> Rounds:
    """So that a slow spell of the machine falls on both systems."""
    rounds: Rounds = {system: [] for system in pythons}
    for _ in range(count):
        for system, python in pythons.items():
            rounds[system].append(measure(task, folder, system, python, variables))
    return rounds


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def comparison(title: str, rounds: Rounds, figures: list[tuple[str, str, str]]) -> str:
    """Medians, each with the range of its rounds."""
    rows = []
    for label, name, form in figures:
        ours, theirs = ([each[name] for each in rounds[system]] for system in ("ncl", "scispacy"))
        cells = [f"{statistics.median(x):{form}} ({min(x):{form}} to {max(x):{form}})" for x in (ours, theirs)]
        rows.append([label, *cells, f"{statistics.median(ours) / statistics.median(theirs):.2f}"])
    return table([title, "spacy-ncl", "scispaCy", "Ratio"], rows)


def first_pass_report(folder: Path, pythons: dict[str, str]) -> Iterator[str]:
    # Not counted: it brings both systems' files into the page cache, and compiles their modules.
    in_turns("first_pass", folder, pythons, 1)
    for name, variables in instruction_sets().items():
        rounds = in_turns("first_pass", folder, pythons, FIRST_PASS_ROUNDS, variables)
        yield comparison(f"{MENTIONS:,} distinct mentions, {name}", rounds, FIRST_PASS_ROWS)

    others = {
        f"Light install, {10 * MENTIONS:,} mentions": measure("ten_times", folder, "ncl", pythons["ncl"], variables),
        f"With the `train` extra, {MENTIONS:,}": measure("first_pass", folder, "ncl", sys.executable, variables),
    }
    rows = [[label, *(f"{each[name]:{form}}" for each in others.values())] for label, name, form in FIRST_PASS_ROWS]
    yield table([f"spacy-ncl, one round, {name}", *others], rows)
    yield (
        f"The light install's venv takes {venv_megabytes(pythons['ncl']):.0f} MB with both models, and scispaCy's "
        f"{venv_megabytes(pythons['scispacy']):.0f} MB without its index."
    )


def long_running_report(folder: Path, pythons: dict[str, str]) -> Iterator[str]:
    yield comparison("A long-running process", in_turns("warm", folder, pythons, WARM_ROUNDS), WARM_ROWS)

    stages = measure("stages", folder, "ncl", pythons["ncl"])
    yield table(["Stage", "Microseconds a mention"], [[k, f"{v:.0f}"] for k, v in stages["microseconds"].items()])
    yield f"COM-AID ran on {stages['comaid_share']:.0%} of the distinct mentions."

    repeats = measure("repeats", folder, "ncl", pythons["ncl"])
    yield (
        f"A million rows with {repeats['distinct']:,} distinct mentions ran at {repeats['per_second']:,.0f} a second, "
        f"in {repeats['megabytes']:.0f} MB; {repeats['missed']:.1%} missed the cache."
    )


def streaming_report(folder: Path, pythons: dict[str, str]) -> Iterator[str]:
    after = measure("streaming", folder, "ncl", pythons["ncl"])["after"]
    rows = [[f"{int(count):,}", f"{seconds:.0f}", f"{peak:.0f}"] for count, (seconds, peak) in after.items()]
    yield table(["Distinct mentions", "Seconds", "Peak memory, MB"], rows)


def accuracy_report(folder: Path, pythons: dict[str, str]) -> Iterator[str]:
    ours, theirs = (measure("accuracy", folder, system, python)["accuracy"] for system, python in pythons.items())
    rows = [[name, f"{ours[name]:.3f}", f"{theirs[name]:.3f}"] for name in ours]
    yield table(["Top-1 accuracy on a test set", "spacy-ncl", "scispaCy"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the data folder, with icd10cm/dev and icd10cm/test")
    parser.add_argument("--work", type=Path, default=Path("work"), help="the workflow's work folder")
    parser.add_argument("--quick", action="store_true", help="leave out accuracy and the million distinct mentions")
    parser.add_argument("--page", type=Path, help="a page of the manual, whose measured tables are replaced")
    arguments = parser.parse_args()
    work = arguments.work.absolute()
    folder = work / "benchmark"
    shutil.copytree(Path(__file__).parent, folder / "benchmarks", dirs_exist_ok=True)
    write_inputs(arguments.data, folder)
    parts = [machine()]
    pythons = {"ncl": light_python(folder), "scispacy": scispacy_python(arguments.data, work)}
    parts += [*first_pass_report(folder, pythons), *long_running_report(folder, pythons)]
    if arguments.page:
        measured = "\n\n".join(parts) + "\n"
        arguments.page.write_text(_MEASURED.sub(lambda old: old[1] + measured + old[2], arguments.page.read_text()))
    if not arguments.quick:
        parts += [*streaming_report(folder, pythons), *accuracy_report(folder, pythons)]
    text = "\n\n".join(parts) + "\n"
    (folder / "report.md").write_text(text)
    print(text, end="")


if __name__ == "__main__":
    main()

"""Times whole notes to encounter codes, beside the first release's mentions alone and medspaCy's.

    python -m benchmarks.notes DATA --release PYTHON [--medspacy PYTHON]

Each measurement is a new process. The tables are also written to benchmark/notes.md in the work folder.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from time import monotonic

import srsly

from .environments import CLONE, light_python, machine
from .run import table
from .scispacy_setup import write_concepts

NAMES = {"ncl": "Encounter codes", "release": "5150129, mentions alone", "medspacy": "medspaCy, mentions alone"}
_MEASURE = ("-m", "benchmarks.notes_measure")


def write_notes(data: Path, folder: Path) -> dict[str, list[str]]:
    files = {
        "model-written": CLONE / "assets/encounters/train.jsonl",
        "open": data / "notes/open_notes.jsonl",
        "case reports": data / "encounters/codiesp_en_dev.jsonl",
    }
    if missing := next((path for path in files.values() if not path.is_file()), None):
        sys.exit(f"The benchmark needs {missing}.")
    # A labelled note without a text is one of the open notes.
    sets = {name: [note["text"] for note in srsly.read_jsonl(path) if "text" in note] for name, path in files.items()}
    (folder / "notes.json").write_text(json.dumps(sets))
    srsly.write_jsonl(folder / "notes.jsonl", ({"text": text} for notes in sets.values() for text in notes))
    return sets


def measure(task: str, system: str, python: str, folder: Path) -> dict[str, float]:
    print(f"Measuring {task} of {system}", file=sys.stderr, flush=True)
    command, start = [python, *_MEASURE, task, system, str(folder)], monotonic()
    # Outside the clone, so that the installed package is the one that runs.
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=folder).stdout)
    return result if task == "long" else result | {"seconds": monotonic() - start}


def whole_processes(pythons: dict[str, str], rounds: int, count: int, folder: Path) -> str:
    """From the start of Python to the last line of output, with each system free to use every core."""
    command = ["-m", "spacy_ncl", "notes", "notes.jsonl", "--format"]
    ours, release = [pythons["ncl"], *command, "encounter"], pythons["release"]
    # The release limits only torch's threads in a worker, and is faster if BLAS's are limited too.
    in_two = ["env", "OMP_NUM_THREADS=1", release, *_MEASURE, "two", "release", str(folder)]
    commands = {
        "`notes --format encounter`": ours,
        "The same with `--processes 1`": [*ours, "--processes", "1"],
        "`nlp.pipe(n_process=2)`, encounter codes": [pythons["ncl"], *_MEASURE, "two", "ncl", str(folder)],
        "5150129: `notes --format csv`, mentions alone": [release, *command, "csv"],
        "5150129: `nlp.pipe(n_process=2)`, mentions alone": in_two,
    }
    rates: dict[str, list[float]] = {label: [] for label in commands}
    for _ in range(rounds):
        for label, each in commands.items():
            print(f"Measuring {label}", file=sys.stderr, flush=True)
            start = monotonic()
            subprocess.run(each, check=True, capture_output=True, cwd=folder)
            rates[label].append(count / (monotonic() - start))
    first = statistics.median(next(iter(rates.values())))
    rows = [[label, _spread(each, ",.0f"), f"{first / statistics.median(each):.2f}x"] for label, each in rates.items()]
    return table([f"Whole processes, {count:,} notes", "Notes a second", "The first row against this"], rows)


def _spread(values: list[float], form: str) -> str:
    spread = f" ({min(values):{form}} to {max(values):{form}})" if len(values) > 1 else ""
    return f"{statistics.median(values):{form}}{spread}"


def comparison(sets: dict[str, list[str]], rounds: dict[str, list[dict[str, float]]]) -> str:
    """Medians, each with the range of its rounds, and for the others our figure as a multiple of theirs."""
    figures = [("Whole process, seconds", "seconds", ".1f"), ("Peak memory, MB", "megabytes", ".0f")]
    for name, notes in sets.items():
        words = statistics.mean(len(note.split()) for note in notes)
        figures.append((f"Notes a second after loading: {len(notes):,} {name}, of {words:.0f} words", name, ",.0f"))
    rows = []
    for label, name, form in figures:
        ours, row = statistics.median(each[name] for each in rounds["ncl"]), [label]
        for system, results in rounds.items():
            values = [each[name] for each in results]
            ratio = "" if system == "ncl" else f"; ours {ours / statistics.median(values):.2f}x"
            row.append(_spread(values, form) + ratio)
        rows.append(row)
    return table(["One process, `nlp.pipe`", *map(NAMES.__getitem__, rounds)], rows)


def growth(whole: dict[str, float], python: str, folder: Path) -> Iterator[str]:
    runs = [measure("tenth", "ncl", python, folder), whole]
    rows = [[f"{each['notes']:,}", f"{each['seconds']:.1f}", f"{each['megabytes']:.0f}"] for each in runs]
    yield table(["Notes", "Whole process, seconds", "Peak memory, MB"], rows)
    rows = [[words, f"{seconds:.2f}"] for words, seconds in measure("long", "ncl", python, folder).items()]
    yield table(["Words in one note", "Seconds, in a second pass"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the data folder, with notes/ and encounters/")
    parser.add_argument("--release", required=True, help="a Python that has commit 5150129 installed")
    parser.add_argument("--medspacy", help="a Python that has medspaCy installed; it gets one round")
    parser.add_argument("--python", help="a Python that has this clone installed (default: a new light install)")
    parser.add_argument("--rounds", type=int, default=5, help="how many times the others are run, in turns")
    parser.add_argument("--work", type=Path, default=Path("work"), help="the workflow's work folder")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    work = arguments.work.absolute()
    folder = work / "benchmark"
    shutil.copytree(Path(__file__).parent, folder / "benchmarks", dirs_exist_ok=True)
    sets, parts = write_notes(arguments.data, folder), [machine()]
    pythons = {"ncl": _find(arguments.python or light_python(folder)), "release": _find(arguments.release)}
    peer = arguments.medspacy and _find(arguments.medspacy)

    rounds: dict[str, list[dict[str, float]]] = {system: [] for system in pythons}
    for _ in range(arguments.rounds):
        for system, python in pythons.items():
            rounds[system].append(measure("all", system, python, folder))
    if peer:
        if not (folder / "concepts.jsonl").exists():
            write_concepts(arguments.data, work, folder / "concepts.jsonl")
        rounds["medspacy"] = [measure("all", "medspacy", peer, folder)]
    parts.append(whole_processes(pythons, arguments.rounds, sum(map(len, sets.values())), folder))
    parts += [comparison(sets, rounds), *growth(rounds["ncl"][-1], pythons["ncl"], folder)]
    text = "\n\n".join(parts) + "\n"
    (folder / "notes.md").write_text(text)
    print(text, end="")


def _find(python: str) -> str:
    """Absolute, as it is run from another folder."""
    return str(Path(shutil.which(python) or sys.exit(f"There is no Python at {python}.")).absolute())


if __name__ == "__main__":
    main()

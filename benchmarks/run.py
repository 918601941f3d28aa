"""Runs spacy-ncl and scispaCy on the same mentions and aliases, and prints the table of docs/how-it-works/speed.md.

    python -m benchmarks.run DATA

Each measurement is a new process.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
from pathlib import Path

from spacy_ncl.io.labelled import labelled_files, read_labelled

from .scispacy_setup import scispacy_python

ROUNDS = 3


def write_inputs(data: Path, folder: Path) -> None:
    """The test rows, and every distinct dev and test mention."""
    test = {path.stem: read_labelled(path) for path in labelled_files([data / "icd10cm/test"])}
    files = labelled_files([data / "icd10cm/dev", data / "icd10cm/test"])
    mentions = sorted({row.text for path in files for row in read_labelled(path)})
    (folder / "inputs.json").write_text(json.dumps({"test": test, "mentions": mentions}))


def measure(python: str, task: str, folder: Path) -> dict:
    print(f"Measuring {task}", file=sys.stderr, flush=True)
    command = [python, "-m", "benchmarks.measure", task, str(folder)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def medians(rounds: list[dict]) -> dict:
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


def report(ours: dict, theirs: dict, stages: dict, repeats: dict, streaming: dict) -> None:
    def rate(own: float, other: float) -> str:
        return f"{own:,.0f} ({own / other:.1f}x)"

    rows = [
        *((f"Accuracy, {name[9:]}", f"{ours[name]:.3f}", f"{theirs[name]:.3f}") for name in ours if "accuracy" in name),
        *(
            (label, rate(ours[name], theirs[name]), f"{theirs[name]:,.0f}")
            for label, name in [
                ("Distinct mentions a second, cache off", "per_second"),
                ("The same, in the first pass after loading", "first_pass"),
            ]
        ),
        ("Rows a second, a million with repeats", rate(repeats["per_second"], theirs["per_second"]), "no cache"),
        *(
            (label, f"{ours[name]:{digits}} {unit}", f"{theirs[name]:{digits}} {unit}")
            for label, name, digits, unit in [
                ("One mention, warm, median", "median_ms", ".2f", "ms"),
                ("One mention, 99th percentile", "p99_ms", ".2f", "ms"),
                ("First link after `import spacy`", "first_link", ".2f", "s"),
                ("Peak memory above `import spacy`", "megabytes", ".0f", "MB"),
            ]
        ),
        ("The same, with the cache full", f"{repeats['megabytes']:.0f} MB", ""),
    ]
    print(f"{platform.machine()}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}\n")
    print("| | spacy-ncl | scispaCy |\n|---|---|---|", *("| " + " | ".join(row) + " |" for row in rows), sep="\n")
    print(
        f"\nThe million rows held {repeats['distinct']:,} distinct mentions; {repeats['missed']:.1%} missed the cache."
    )
    print(f"COM-AID ran on {stages.pop('comaid_share'):.0%} of the distinct mentions.\n")
    print("| Stage | Microseconds a mention |\n|---|---|")
    print(*(f"| {stage} | {time:.0f} |" for stage, time in stages.items()), sep="\n")
    if streaming:
        print("\n| Distinct mentions | Seconds | Peak memory above `import spacy` |\n|---|---|---|")
        print(*(f"| {int(n):,} | {s:.0f} | {mb:.0f} MB |" for n, (s, mb) in streaming.items()), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the data folder, with icd10cm/dev and icd10cm/test")
    parser.add_argument("--work", type=Path, default=Path("work"), help="the workflow's work folder")
    parser.add_argument("--no-streaming", action="store_true", help="leave out the million distinct mentions")
    arguments = parser.parse_args()
    folder = arguments.work / "benchmark"
    folder.mkdir(parents=True, exist_ok=True)
    write_inputs(arguments.data, folder)
    theirs = scispacy_python(arguments.data, arguments.work)
    # In turns, so that a slow spell of the machine falls on both.
    rounds = [(measure(sys.executable, "ncl", folder), measure(theirs, "scispacy", folder)) for _ in range(ROUNDS)]
    report(
        *(medians(list(each)) for each in zip(*rounds, strict=True)),
        measure(sys.executable, "stages", folder),
        measure(sys.executable, "repeats", folder),
        {} if arguments.no_streaming else measure(sys.executable, "streaming", folder),
    )


if __name__ == "__main__":
    main()

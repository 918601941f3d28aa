"""`spacy-ncl evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..errors import NclError
from ..evaluation.files import link_files, summarise, summary_rows
from ..io.terminal import format_table
from ..link import NIL
from .options import (
    DEFAULT_MODEL,
    GpuOption,
    JsonOption,
    KOption,
    ModelOption,
    ReleaseOption,
    ThresholdOption,
    open_linker,
)


def evaluate(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Files of text, code rows, or folders of them.")
    ],
    as_json: JsonOption = False,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
    k: KOption = None,
    threshold: ThresholdOption = None,
    gpu_id: GpuOption = -1,
) -> None:
    """Measure accuracy (top-1, with no abstention), MRR and coverage at k on labelled mentions."""
    linker = open_linker(model, gpu_id=gpu_id, release=release, k=k, threshold=threshold)
    ontology = linker.bundle.ontology
    linked = link_files(linker.link, paths)
    for name, (_, accepted) in linked.items():
        unreachable = sum(
            not any(code == NIL or (code in ontology and ontology[code].billable) for code in codes)
            for codes in accepted
        )
        if unreachable == len(accepted):
            raise NclError(f"No row of {name} has a billable code of {ontology.system}; check its code column.")
        if unreachable:
            print(f"{name}: {unreachable} rows have no code that is billable in this release.", file=sys.stderr)
    summary = {"system": ontology.system, "release": ontology.release, "k": linker.settings.k} | summarise(linked)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        print(format_table(summary_rows(summary)))
        print(
            f"\n{ontology.system}, release {ontology.release}; k = {linker.settings.k}, threshold {linker.threshold}."
        )

"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_MODEL = "icd10cm"

ModelOption = Annotated[
    str, typer.Option("--model", "-m", help="A bundled model's name, a model folder, or a saved pipeline.")
]
KOption = Annotated[int | None, typer.Option("--k", "-k", help="Candidates for each mention. Default: 20.")]
ThresholdOption = Annotated[
    float | None, typer.Option(help="Abstain below this confidence; 0 always answers. Default: the model's own.")
]
FeedbackOption = Annotated[
    Path | None, typer.Option(metavar="STORE", help="Pool uncertain links in this store, and follow its answers.")
]
OutputOption = Annotated[
    Path, typer.Option("--output", "-o", readable=False, help="The file to write; - is standard output.")
]
SheetOption = Annotated[str | None, typer.Option(help="The sheet of an xlsx workbook.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
GpuOption = Annotated[int, typer.Option(help="The GPU to use; -1 is the CPU.")]

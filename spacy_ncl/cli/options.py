"""Options that several commands take, and the linker, feedback store and pipeline that they describe."""

from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

import spacy
import typer
from spacy.language import Language

from ..batch.groups import GROUP_NAMES
from ..batch.notes.coded import blank_pipeline
from ..context.rules import Rules
from ..errors import NclError
from ..feedback.attached import Feedback
from ..feedback.pooling import PoolingRule
from ..io.table_writer import TableFormat
from ..linking.linker import Linker
from ..model.bundle import locate
from ..model.runtime import use_gpu
from ..pipeline.encounter import AUTO, check_setting
from ..pipeline.extension import DEFAULT_EXTENSION

DEFAULT_MODEL = "icd10cm"

ModelOption = Annotated[
    str, typer.Option("--model", "-m", help="A bundled model's name, a model folder, or a saved pipeline.")
]
ReleaseOption = Annotated[
    str | None, typer.Option(help="The release of ICD-10-CM to code in: 2027 or 2026-04. Default: the model's own.")
]
KOption = Annotated[int | None, typer.Option("--k", "-k", help="Candidates for each mention. Default: 20.")]
ThresholdOption = Annotated[
    float | None, typer.Option(help="Abstain below this confidence; 0 always answers. Default: the model's own.")
]
ReviewBelowOption = Annotated[
    float | None, typer.Option(help="Flag a link for review below this confidence. Default: the model's own, 0.9.")
]
SettingOption = Annotated[
    str | None,
    typer.Option(help="Code encounters as outpatient or inpatient. Default: auto, a guess for each note."),
]
RulesOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", readable=False, help="A folder of your own triggers, headings and relatives."),
]
FeedbackOption = Annotated[
    Path | None, typer.Option(metavar="STORE", help="Pool uncertain links in this store, and follow its answers.")
]
OutputOption = Annotated[
    Path, typer.Option("--output", "-o", readable=False, help="The file to write; - is standard output.")
]
TableArgument = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", readable=False, help="CSV, TSV, xlsx, JSON lines, Parquet or plain lines; - is standard input."
    ),
]
TableFormatOption = Annotated[
    TableFormat | None, typer.Option("--format", help="Of the output. Default: by the suffix of --output.")
]
FormulaGuardOption = Annotated[
    bool, typer.Option(help="Keep text that starts with = + - or @ as text in CSV, TSV and xlsx.")
]
GroupOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help=f"Add each code's group: {GROUP_NAMES}. May be repeated.")
]
SheetOption = Annotated[str | None, typer.Option(help="The sheet of an xlsx workbook.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
GpuOption = Annotated[int, typer.Option(help="The GPU to use; -1 is the CPU.")]
ServiceDateOption = Annotated[
    str | None,
    typer.Option(metavar="YYYY-MM-DD", help="Chooses the release for whatever has no date of service of its own."),
]
DateColumnOption = Annotated[
    str | None,
    typer.Option(help="The column of dates of service, which choose the release. Default: date_of_service, if any."),
]


def read_service_date(typed: str | None) -> date | None:
    try:
        return None if typed is None else datetime.strptime(typed.strip(), "%Y-%m-%d").date()
    except ValueError:
        raise NclError("--date-of-service is not a date; write it as year-month-day, such as 2026-09-30.") from None


def read_setting(typed: str | None) -> str:
    setting = AUTO if typed is None else typed.strip().lower()
    check_setting(setting)
    return setting


def open_linker(model: str, *, gpu_id: int = -1, rules: Path | None = None, **settings: Any) -> Linker:
    """A saved pipeline's linker keeps the settings that it was saved with, apart from those given."""
    use_gpu(gpu_id)
    component: Any = spacy.blank("xx").add_pipe("ncl_linker", config=_linker_config(model, settings))
    linker: Linker = component._slot.linker
    rules = rules or _saved_rules(model)
    return linker if rules is None else Linker(linker.bundle, replace(linker.settings, rules=Rules.read(rules)))


def open_feedback(store: Path | None) -> Feedback | None:
    return None if store is None else Feedback(store, PoolingRule())


def open_note_pipeline(
    model: str, *, gpu_id: int = -1, rules: Path | None = None, encounter: str | None = None, **settings: Any
) -> Language:
    """`ncl_mentions`, the same linker set to link all that it finds, and `ncl_encounter` if given its setting."""
    use_gpu(gpu_id)
    config = _linker_config(model, settings) | {"spans_key": None, "ent_labels": None, "extension": DEFAULT_EXTENSION}
    rules = rules or _saved_rules(model)
    if rules:
        # The component would read them only once the output had begun.
        Rules.read(rules)
    nlp = blank_pipeline()
    nlp.add_pipe("ncl_mentions", config={"rules": rules and str(rules)})
    nlp.add_pipe("ncl_linker", config=config)
    if encounter:
        nlp.add_pipe("ncl_encounter", config={"setting": encounter})
    return nlp


def _saved_rules(model: str) -> Path | None:
    """The user's rules, if the model is a saved pipeline that has any."""
    pipeline = locate(model).parent
    for name, component in _saved_components(pipeline).items():
        if component.get("factory") == "ncl_mentions" and any((pipeline / name / "rules").glob("*.tsv")):
            return pipeline / name / "rules"
    return None


def _saved_components(pipeline: Path) -> dict[str, Any]:
    path = pipeline / "config.cfg"
    return spacy.util.load_config(path, interpolate=True)["components"] if path.is_file() else {}


def _linker_config(model: str, settings: dict[str, Any]) -> dict[str, Any]:
    folder = locate(model)
    saved = _saved_components(folder.parent).get(folder.name, {})
    config = {name: value for name, value in saved.items() if name != "factory"}
    config |= {name: value for name, value in settings.items() if value is not None}
    return config | {"pretrained": str(folder.absolute())}

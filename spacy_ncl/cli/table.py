"""`spacy-ncl table`."""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, Any

import typer
from tqdm import tqdm

from ..batch.groups import group_names
from ..batch.service_dates import ReleaseChooser
from ..batch.tables.coder import CellCoder, ColumnLayout, RowCounts, code_rows, lay_out
from ..batch.tables.mentions import MentionColumns, MentionReader
from ..batch.workers import code_in_workers
from ..errors import NclError
from ..feedback.attached import Feedback
from ..io.rows import Table
from ..io.streams import STANDARD_STREAM, check_destination, is_standard
from ..io.table_reader import open_table
from ..io.table_writer import TableWriter
from ..linking.linker import Linker
from .options import (
    DEFAULT_MODEL,
    DateColumnOption,
    FeedbackOption,
    FormulaGuardOption,
    GpuOption,
    GroupOption,
    ModelOption,
    OutputOption,
    ReleaseOption,
    ReviewBelowOption,
    RulesOption,
    ServiceDateOption,
    SheetOption,
    TableArgument,
    TableFormatOption,
    ThresholdOption,
    open_feedback,
    open_linker,
    read_service_date,
)


def table(
    file: TableArgument,
    column: Annotated[str | None, typer.Option(help="The column of diagnoses. Plain lines need none.")] = None,
    output: OutputOption = STANDARD_STREAM,
    output_format: TableFormatOption = None,
    sheet: SheetOption = None,
    split: Annotated[bool, typer.Option("--split", help="Write a row for each diagnosis in a cell.")] = False,
    alternatives: Annotated[int, typer.Option(min=0, max=10, help="Add this many other likely codes.")] = 0,
    group: GroupOption = None,
    code_column: Annotated[str | None, typer.Option(help="Check the codes in this column against the text.")] = None,
    age_column: Annotated[str | None, typer.Option(help="The column of the patient's age.")] = None,
    sex_column: Annotated[str | None, typer.Option(help="The column of the patient's sex.")] = None,
    encounter_column: Annotated[str | None, typer.Option(help="The column of initial, subsequent or sequela.")] = None,
    formula_guard: FormulaGuardOption = True,
    processes: Annotated[int, typer.Option(min=1, max=60, help="Link in this many processes.")] = 1,
    date_column: DateColumnOption = None,
    date_of_service: ServiceDateOption = None,
    feedback: FeedbackOption = None,
    rules: RulesOption = None,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
    threshold: ThresholdOption = None,
    review_below: ReviewBelowOption = None,
    gpu_id: GpuOption = -1,
) -> None:
    """Code a column of diagnoses in a spreadsheet or other table."""
    columns = MentionColumns(column, age_column, sex_column, encounter_column, code_column, date_column)
    if column is None and (columns.named if code_column is None else split or alternatives):
        raise NclError("The column of diagnoses is not named; add --column.")
    checks, links = code_column is not None, column is not None or code_column is None
    layout = ColumnLayout(split, alternatives, group_names(group or ()), checks, links)
    service_date = read_service_date(date_of_service)
    check_destination(output, [file, feedback] if feedback else [file])
    new_writer = partial(TableWriter, added=layout.columns, output=output, asked=output_format)
    new_linker = partial(
        open_linker, model, gpu_id=gpu_id, rules=rules, release=release, threshold=threshold, review_below=review_below
    )
    total = None
    if not is_standard(file) and file.is_file():
        with open_table(file, columns.named, sheet=sheet) as source:
            total = _check_rows(source, columns, new_writer(source))
    with open_table(file, columns.named, sheet=sheet) as source:
        writer, linker, store, summary = new_writer(source), new_linker(), open_feedback(feedback), RowCounts(layout)
        # Made even for several processes, so that a group which does not fit the model is refused here.
        coder = CellCoder(linker, layout, store)
        code_batches: Callable[..., Iterable] = (
            partial(map, coder)
            if processes == 1
            else partial(code_in_workers, open_coder=partial(_open_coder, new_linker, layout, store), count=processes)
        )
        # A bar would be drawn among the rows.
        shows_rows = is_standard(output) and sys.stdout.isatty()
        chooser = ReleaseChooser(linker.bundle.ontology, service_date, is_fixed=release is not None)
        coded = code_rows(source, MentionReader(source, columns, chooser.choose), code_batches)
        with _progress(coded, "Coding", total, hidden=shows_rows) as rows:
            writer.write(lay_out(summary.count(rows), layout), guard_formulas=formula_guard)
    report = summary.report(linker.bundle.ontology.system, chooser.releases(), source.rows_above_header)
    print(report, *chooser.warnings("Rows"), sep="\n", file=sys.stderr)


def _open_coder(new_linker: Callable[[], Linker], layout: ColumnLayout, store: Feedback | None) -> CellCoder:
    return CellCoder(new_linker(), layout, store)


def _check_rows(source: Table, columns: MentionColumns, writer: TableWriter) -> int:
    """Counts the rows. Reading is far quicker than linking, so a fault in the last row is found at the start."""
    read_mention, count = MentionReader(source, columns), 0
    with _progress(source, "Checking", None) as rows:
        for row, _ in writer.checked((row, []) for row in rows):
            read_mention.check(row)
            count += 1
    return count


def _progress(rows: Iterable[Any], step: str, total: int | None, *, hidden: bool = False) -> "tqdm[Any]":
    # Rows come in bursts, so only the overall rate means anything.
    return tqdm(rows, step, total, smoothing=0, leave=False, unit=" rows", disable=hidden or None)

"""`spacy-ncl patients`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from spacy.language import Language
from tqdm import tqdm

from ..batch.notes.coded import code_notes
from ..batch.patients import CODE_COLUMNS, CodedRows, Cohort, note_findings
from ..batch.tables.mentions import MentionColumns
from ..errors import NclError
from ..io.extras import require_extra
from ..io.header import has_columns, missing_columns
from ..io.note_reader import Fields, Note, list_note_files, read_notes
from ..io.rows import Row, Table
from ..io.streams import STANDARD_STREAM, check_destination, is_standard
from ..io.table_reader import open_table
from ..io.table_writer import TableWriter
from ..io.terminal import printable
from .options import (
    DEFAULT_MODEL,
    FormulaGuardOption,
    ModelOption,
    OutputOption,
    ReleaseOption,
    RulesOption,
    SheetOption,
    TableFormatOption,
    open_linker,
    open_note_pipeline,
)

_PATIENT_ID = "patient_id"


def patients(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            readable=False,
            help="What table or notes wrote, a table of codes or of notes, or a folder of notes; - is standard input.",
        ),
    ],
    patient_id: Annotated[str | None, typer.Option(help="The column of the patient's id. Default: patient_id.")] = None,
    code_column: Annotated[str | None, typer.Option(help="The column of codes. Default: ncl_code or code.")] = None,
    column: Annotated[str | None, typer.Option(help="The column of notes to code. Default: text, if no codes.")] = None,
    age_column: Annotated[str | None, typer.Option(help="The column of the patient's age, for HCCs.")] = None,
    sex_column: Annotated[str | None, typer.Option(help="The column of the patient's sex, for HCCs.")] = None,
    output: OutputOption = STANDARD_STREAM,
    output_format: TableFormatOption = None,
    sheet: SheetOption = None,
    formula_guard: FormulaGuardOption = True,
    rules: RulesOption = None,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
) -> None:
    """Write a row for each patient: codes, conditions, HCCs, and Charlson and Elixhauser scores."""
    require_extra("groups", "patients")
    if column and code_column:
        raise NclError("--column names notes and --code-column names codes; give one of them.")
    files = list_note_files([file]).paths
    check_destination(output, files)
    bundle = open_linker(model, release=release).bundle
    cohort, id_column = Cohort(bundle), patient_id or _PATIENT_ID
    writer = TableWriter(Table("The result", "csv", [id_column], iter(())), cohort.columns, output, output_format)
    columns = MentionColumns(code_column, age_column, sex_column, None)
    are_text_files = file.is_dir() or file.suffix.lower() == ".txt" and not (patient_id or column or code_column)
    remarks = None
    if not (column or are_text_files):
        with open_table(file, [id_column, *columns.named], sheet=sheet) as table:
            remarks = _add_coded_rows(cohort, table, id_column, columns, bundle.ontology.system, is_standard(file))
    if remarks is None:
        if age_column or sex_column:
            raise NclError("Ages and sexes are read beside codes, not notes; leave out --age-column and --sex-column.")
        fields = Fields() if are_text_files else Fields(column, None, id_column)
        # For an inpatient, the guidelines would report a probable diagnosis.
        nlp = open_note_pipeline(model, rules=rules, encounter="outpatient", release=release)
        remarks = _add_notes(cohort, files, fields, sheet, nlp)
    rows = ((Row(number, [each], number), cells) for number, (each, cells) in enumerate(cohort.rows(), 2))
    writer.write(rows, guard_formulas=formula_guard)
    print(cohort.report(), *remarks, sep="\n", file=sys.stderr)


def _add_coded_rows(
    cohort: Cohort, table: Table, id_column: str, columns: MentionColumns, system: str, is_piped: bool
) -> list[str] | None:
    """Remarks for the summary, or None if the table holds notes."""
    code_column = columns.text or next((name for name in CODE_COLUMNS if has_columns(table.header, [name])), None)
    if code_column is None:
        if has_columns(table.header, ["text"]) and not is_piped:
            return None
        fault = str(missing_columns(table.name, ["ncl_code"], table.header)).rpartition(";")[0]
        raise NclError(f"{fault}; name its codes with --code-column, or its notes with --column.")
    rows = CodedRows(table, id_column, columns._replace(text=code_column), system)
    for patient_id, findings, details in tqdm(rows, "Reading", unit=" rows", leave=False, disable=None):
        cohort.add(patient_id, findings, details)
    several = rows.with_several_diagnoses
    remarks = [f"Rows with one code for several diagnoses: {several:,}; run table with --split."] if several else []
    above = table.rows_above_header
    return remarks + ([f"Rows above the header, left out: {above:,}."] if above else [])


def _add_notes(cohort: Cohort, files: list[Path], fields: Fields, sheet: str | None, nlp: Language) -> list[str]:
    def checked(note: Note | NclError) -> Note:
        # A score that lacks a note would look like any other, so none is skipped.
        if isinstance(note, NclError):
            raise NclError(printable(str(note)))
        if fields.patient_id and note.patient_id is None and note.text.strip():
            raise NclError(f"Note {note.number} has no {fields.patient_id}; fill it in on every row.")
        return note

    notes, count = map(checked, read_notes(files, fields, sheet)), 0
    for coded in tqdm(code_notes(nlp, notes), unit=" notes", leave=False, disable=None):
        count += 1
        if patient_id := coded.note.patient_id if fields.patient_id else coded.note.id:
            cohort.add(patient_id, note_findings(coded))
    return [f"Notes: {count:,}." + ("" if fields.patient_id else " Each file was taken for one patient.")]

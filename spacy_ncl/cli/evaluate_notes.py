"""`spacy-ncl evaluate-notes`."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.language import Language
from tqdm import tqdm

from ..batch.notes.coded import code_notes
from ..encounter.result import Encounter
from ..errors import NclError
from ..evaluation.encounters import Expected, differences, measure_encounters
from ..io.labelled_notes import LabelledNote, read_labelled_notes
from ..io.rows import AddedColumns, ExtendedRow, Row, Table
from ..io.streams import check_destination, input_name, is_standard
from ..io.table_writer import TableWriter
from ..io.terminal import format_table, printable
from ..ontology.codes import ICD_SYSTEMS, bare, dotted
from ..ontology.tree import Ontology
from .options import (
    DEFAULT_MODEL,
    GpuOption,
    JsonOption,
    ModelOption,
    ReleaseOption,
    RulesOption,
    SettingOption,
    SheetOption,
    open_note_pipeline,
    read_setting,
)

_ICD_CODE = re.compile(r"[A-Z]{0,2}\d[A-Z\d]{0,6}")
_HEADINGS = ("File", "Notes", "Precision", "Recall", "F1", "First-listed", "Unflagged a note", "Of those, right")
_DIFFERENCE_COLUMNS: AddedColumns = dict.fromkeys(
    ("file", "note_id", "setting", "expected", "reported", "missed", "extra"), str
)
_Result = tuple[LabelledNote, Encounter]


def evaluate_notes(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="JSON lines or tables, with the columns text and codes.")
    ],
    column: Annotated[str, typer.Option(help="The column or key that holds the note.")] = "text",
    code_column: Annotated[str, typer.Option(help="The one that holds its codes, the first-listed first.")] = "codes",
    sheet: SheetOption = None,
    count_supplementary: Annotated[
        bool,
        typer.Option(
            "--count-supplementary/--ignore-supplementary",
            help="Whether a supplementary code that the coder omits is an error.",
        ),
    ] = True,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", readable=False, help="Write each note's missed and extra codes to this table."),
    ] = None,
    as_json: JsonOption = False,
    setting: SettingOption = None,
    rules: RulesOption = None,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
    gpu_id: GpuOption = -1,
) -> None:
    """Measure the codes reported for whole notes against a coder's."""
    chosen = None if setting is None else read_setting(setting)
    writer = None if output is None else _open_writer(output, paths)
    nlp = open_note_pipeline(model, gpu_id=gpu_id, rules=rules, release=release)
    linker: Any = nlp.get_pipe("ncl_linker")
    ontology = linker.ontology
    labelled = {input_name(path): _read(path, column, code_column, sheet, chosen, ontology) for path in paths}
    results = {name: _code(nlp, notes) for name, notes in labelled.items()}
    if writer:
        writer.write(_difference_rows(results, count_supplementary), guard_formulas=True)
    files = {name: _measure(each, ontology, count_supplementary) for name, each in results.items()}
    overall = _measure([result for each in results.values() for result in each], ontology, count_supplementary)
    if as_json:
        about = {"system": ontology.system, "release": ontology.release, "count_supplementary": count_supplementary}
        print(json.dumps(about | overall | {"files": files}, indent=2))
        return
    rows = [*files.items(), ("All", overall)] if len(files) > 1 else list(files.items())
    print(format_table([_HEADINGS, *(_table_row(name, measures) for name, measures in rows)]))
    omitted = "count as errors" if count_supplementary else "are ignored"
    print(f"\n{ontology.system}, release {ontology.release}. Supplementary codes that the coder omits {omitted}.")


def _open_writer(output: Path, inputs: list[Path]) -> TableWriter:
    if is_standard(output):
        raise NclError("The measures go to standard output; give --output the name of a file.")
    check_destination(output, inputs)
    return TableWriter(Table("The notes", "csv", [], iter(())), _DIFFERENCE_COLUMNS, output, None)


def _read(
    path: Path, column: str, code_column: str, sheet: str | None, setting: str | None, ontology: Ontology
) -> list[LabelledNote]:
    """The notes that have labels, each with the setting to code it in."""
    name = input_name(path)
    rows = list(read_labelled_notes(path, column, code_column, sheet=sheet, is_code=ontology.__contains__))
    notes = [_checked(each, setting, ontology) for each in rows if each.codes is not None]
    if not notes:
        raise NclError(f"{name} has no note with codes in {code_column}; --code-column names another column.")
    if len(notes) < len(rows):
        _tell(f"{name}: {len(rows) - len(notes):,} of {len(rows):,} notes have no {code_column}, and are not scored.")
    labels, unreachable = sum(len(each.codes or ()) for each in notes), _not_billable(notes, ontology)
    where = f"{ontology.system}, release {ontology.release}"
    if unreachable and len(unreachable) == labels:
        raise NclError(f"No label of {name} is billable in {where}; check --code-column, --model and --release.")
    if unreachable:
        examples = ", ".join(list(dict.fromkeys(unreachable))[:5])
        _tell(f"{name}: {len(unreachable):,} of {labels:,} labels are not billable in {where} ({examples}).")
    return notes


def _checked(labelled: LabelledNote, setting: str | None, ontology: Ontology) -> LabelledNote:
    def spell(code: str) -> str:
        if ontology.system not in ICD_SYSTEMS:
            return ontology[code].code if code in ontology else code
        if not _ICD_CODE.fullmatch(bare(code)):
            raise NclError(f"{labelled.place} has other words among its codes; give the codes alone, joined by |.")
        return dotted(bare(code), ontology.system)

    try:
        setting = setting or read_setting(labelled.setting)
    except NclError as error:
        raise NclError(printable(f"{labelled.place}: {error}")) from None
    codes = list(dict.fromkeys(map(spell, labelled.codes or ())))
    return labelled._replace(codes=codes, optional=list(map(spell, labelled.optional)), setting=setting)


def _not_billable(notes: list[LabelledNote], ontology: Ontology) -> list[str]:
    return [code for each in notes for code in each.codes or () if not (code in ontology and ontology[code].billable)]


def _code(nlp: Language, notes: list[LabelledNote]) -> list[_Result]:
    encounters: dict[int, Encounter] = {}
    for setting in dict.fromkeys(each.setting for each in notes):
        nlp.add_pipe("ncl_encounter", config={"setting": setting})
        alike = [each.note for each in notes if each.setting == setting]
        coded = tqdm(code_notes(nlp, alike), total=len(alike), unit=" notes", leave=False, disable=None)
        encounters |= {each.note.number: each.encounter for each in coded if each.encounter}
        nlp.remove_pipe("ncl_encounter")
    return [(each, encounters[each.note.number]) for each in notes]


def _expected(labelled: LabelledNote) -> Expected:
    return Expected(labelled.codes or [], labelled.optional)


def _measure(results: list[_Result], ontology: Ontology, count_supplementary: bool) -> dict[str, Any]:
    pairs = ((encounter, _expected(labelled)) for labelled, encounter in results)
    not_billable = len(_not_billable([labelled for labelled, _ in results], ontology))
    return measure_encounters(pairs, count_supplementary=count_supplementary) | {"not_billable": not_billable}


def _table_row(name: str, measures: dict[str, Any]) -> list[str]:
    shares = ("precision", "recall", "f1", "first_listed", "unflagged_per_note", "unflagged_right")
    figures = ("-" if measures[key] is None else f"{measures[key]:.3f}" for key in shares)
    return [printable(name), f"{measures['notes']:,}", *figures]


def _difference_rows(results: dict[str, list[_Result]], count_supplementary: bool) -> Iterator[ExtendedRow]:
    for name, each in results.items():
        for labelled, encounter in each:
            expected, note = _expected(labelled), labelled.note
            missed, extra = differences(encounter, expected, count_supplementary=count_supplementary)
            lists = (expected.codes, [code.code for code in encounter.codes], missed, extra)
            yield Row(note.number, [], note.number), [name, note.id, encounter.setting, *map("|".join, lists)]


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr)

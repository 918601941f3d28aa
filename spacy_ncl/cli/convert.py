"""`spacy-ncl convert`."""

import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from ..batch.convert import Converter, converted_columns
from ..io.streams import STANDARD_STREAM, check_destination, is_standard
from ..io.table_reader import open_table
from ..io.table_writer import TableWriter
from ..model.bundle import Bundle, locate
from ..ontology.crosswalk import OTHER_SYSTEM, load_crosswalk
from ..ontology.releases import BUNDLED_RELEASES
from ..ontology.releases import convert as in_release
from .options import FormulaGuardOption, OutputOption, SheetOption, TableArgument, TableFormatOption


class System(str, Enum):
    icd9cm = "icd9cm"
    icd10cm = "icd10cm"


def convert(
    file: TableArgument,
    source: Annotated[System, typer.Option("--from", case_sensitive=False, help="The system that the codes are in.")],
    column: Annotated[str | None, typer.Option(help="The column of codes. Plain lines need none.")] = None,
    output: OutputOption = STANDARD_STREAM,
    output_format: TableFormatOption = None,
    sheet: SheetOption = None,
    split: Annotated[bool, typer.Option("--split", help="Write a row for each code in a cell.")] = False,
    gems: Annotated[
        Path | None, typer.Option(help="The final GEMs, Dxgem_2018.zip, in place of the bundled FY2013 GEMs.")
    ] = None,
    conversion_table: Annotated[
        Path | None, typer.Option(help="The CDC's conversion table, for codes that are newer than the GEMs.")
    ] = None,
    formula_guard: FormulaGuardOption = True,
    release: Annotated[str, typer.Option(help="The release of ICD-10-CM: 2027 or 2026-04.")] = BUNDLED_RELEASES[-1],
) -> None:
    """Convert a column of codes from ICD-9-CM to ICD-10-CM, or back, by the FY2013 GEMs."""
    check_destination(output, [each for each in (file, gems, conversion_table) if each])
    target = OTHER_SYSTEM[source.value]
    with open_table(file, [column] if column else [], sheet=sheet) as table:
        writer = TableWriter(table, converted_columns(target, split=split), output, output_format)
        ontologies = {name: Bundle.read(locate(name)).ontology for name in OTHER_SYSTEM}
        ontologies["icd10cm"] = in_release(ontologies["icd10cm"], release)
        converter = Converter(ontologies[source.value], ontologies[target], load_crosswalk(conversion_table, gems))
        # A bar would be drawn among the rows.
        hidden = is_standard(output) and sys.stdout.isatty()
        with tqdm(table, "Converting", leave=False, unit=" rows", disable=hidden or None) as rows:
            converted = converter.convert(rows, table.position(column) if column else 0, split=split)
            writer.write(converted, guard_formulas=formula_guard)
    print(converter.report(), file=sys.stderr)
    if table.rows_above_header:
        print(f"Rows above the header, left out: {table.rows_above_header:,}.", file=sys.stderr)

import json
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_runs import coded, column, read_csv, run, write_csv

from spacy_ncl import NclError
from spacy_ncl.io.rows import as_text
from spacy_ncl.io.table_reader import open_table

FILES = Path(__file__).parent / "files"
FORMULAS = ["=1+1", "+ve culture", "-fever", "@SUM(A1)", "\t=1+1"]
NUMBERS = ["-5", "+1.5", "-1e-3"]


def convert(path, suffix, *options):
    output = path.with_name("out" + suffix)
    run(path, "--column", "dx", "--output", output, *options)
    return output


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_text_survives_every_format(tmp_path, suffix):
    texts = [
        "007",
        "1.10",
        " padded ",
        'a "b", c;\td',
        "two\nlines",
        "Ménière 🙂",
        "bell\x07",
        "_x000D_",
        "#N/A",
        "TRUE",
    ]
    output = convert(write_csv(tmp_path / "in.csv", [["note", "dx"], *([text, "ckd 5"] for text in texts)]), suffix)
    with open_table(output, ["dx"]) as table:
        assert table.format == suffix[1:]
        assert [row.cells[:3] for row in table] == [[text, "ckd 5", "N18.5"] for text in texts]


def test_formulas_stay_text_in_csv(tmp_path):
    rows = [["=name", "dx"], *([text, "ckd 5"] for text in FORMULAS + NUMBERS)]
    assert column(coded(tmp_path, rows), "'=name") == ["'" + text for text in FORMULAS] + NUMBERS
    assert column(coded(tmp_path, rows, "--no-formula-guard"), "=name") == FORMULAS + NUMBERS
    assert column(coded(tmp_path, [["dx"], ["fever; =1+cmd"]], "--split"), "ncl_text") == ["fever", "'=1+cmd"]


def test_formulas_stay_text_in_xlsx(tmp_path):
    path = write_csv(tmp_path / "in.csv", [["=name", "dx"], *([text, "ckd 5"] for text in FORMULAS)])
    cells = openpyxl.load_workbook(convert(path, ".xlsx")).active["A"]
    assert [(cell.value, cell.data_type, cell.quotePrefix) for cell in cells] == [
        (text, "s", True) for text in ["=name", *FORMULAS]
    ]
    assert openpyxl.load_workbook(convert(path, ".xlsx", "--no-formula-guard")).active["A2"].data_type == "f"


def test_a_workbook_keeps_its_types_and_number_formats(tmp_path):
    book, values = openpyxl.Workbook(), [7, datetime(2026, 3, 1), 0.25, True, None, "ckd 5"]
    book.active.append(["mrn", "seen", "share", "new", None, "dx"])
    book.active.append(values)
    book.active["A2"].number_format, book.active["B2"].number_format = "00000", "dd/mm/yyyy"
    book.create_sheet("Other")
    book.save(tmp_path / "in.xlsx")
    cells = openpyxl.load_workbook(convert(tmp_path / "in.xlsx", ".xlsx", "--sheet", "Sheet")).active[2]
    assert [cell.value for cell in cells[:7]] == [*values, "N18.5"]
    assert [cell.number_format for cell in cells[:2]] == ["00000", "dd/mm/yyyy"]
    assert cells[8].value > 0.9 and cells[12].value is False
    (row,) = read_csv(convert(tmp_path / "in.xlsx", ".csv", "--sheet", "Sheet"))
    assert (row["mrn"], row["seen"]) == ("00007", "2026-03-01")


def test_codes_stored_as_numbers_keep_their_zeros(tmp_path):
    run(FILES / "icd9_as_numbers.xlsx", "--column", "dx", "--model", "icd9cm", "-o", tmp_path / "out.jsonl")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert column(rows, "dx") == column(rows, "ncl_code") == ["250.00", "493.90", "414.00", "403.90"]


def test_number_formats(tmp_path):
    cases = [
        (250, "0.0", "250.0"),
        (250, "0.00_);[Red](0.00)", "250.00"),
        (1250.5, "#,##0.00", "1250.50"),
        (8.4, "000.0#", "008.4"),
        (8.45, "000.0#", "008.45"),
        (58.6, '"V"00.00', "V58.60"),
        (42, r"\M\R\N000000", "MRN000042"),
        (12345678, r"000\-00\-0000", "012-34-5678"),
        (42, "[$-409]00000;@", "00042"),
        (250.01, "0.0", "250.01"),
        (0.25, "0.00%", "0.25"),
        (12.5, '"$"0.00', "12.5"),
        (7, "0", "7"),
    ]
    book = openpyxl.Workbook()
    book.active.append(["number", "dx"])
    for row, (value, number_format, _) in enumerate(cases, 2):
        book.active.cell(row, 1, value).number_format = number_format
    book.save(tmp_path / "in.xlsx")
    with open_table(tmp_path / "in.xlsx", ["dx"]) as table:
        assert [as_text(row.cells[0]) for row in table] == [shown for *_, shown in cases]
    assert json.loads(convert(tmp_path / "in.xlsx", ".jsonl").read_text().splitlines()[0])["number"] == 250


def test_sparks_timestamps_come_back_unchanged(tmp_path):
    run(FILES / "spark_dates.parquet", "--column", "dx", "-o", tmp_path / "out.csv")
    assert column(read_csv(tmp_path / "out.csv"), "end") == ["9999-12-31 00:00:00"]
    days = [datetime(9999, 12, 31, 23, 59, 59, 999_999), datetime(1, 1, 1), datetime(1931, 5, 6, 7, 8), None]
    table = pa.table({"dx": ["ckd 5"] * 4, "end": days, "visits": [[{"on": day}] for day in days]})
    key, spark = (
        b"org.apache.spark.sql.parquet.row.metadata",
        {"fields": [{"name": name} for name in table.column_names]},
    )
    with pq.ParquetWriter(
        tmp_path / "in.parquet", table.schema, use_deprecated_int96_timestamps=True, store_schema=False
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({key: json.dumps(spark)})
    output = pq.ParquetFile(convert(tmp_path / "in.parquet", ".parquet"), coerce_int96_timestamp_unit="us")
    assert output.read(table.column_names).to_pylist() == table.to_pylist()
    assert output.schema.column(1).physical_type == "INT96"
    assert column(json.loads(output.metadata.metadata[key])["fields"], "name") == output.schema_arrow.names


def test_int96_keeps_its_nanoseconds(tmp_path):
    table = pa.table({"dx": ["ckd 5"], "seen": pa.array([10**18 + 1], pa.timestamp("ns"))})
    pq.write_table(table, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True)
    assert pq.read_table(convert(tmp_path / "in.parquet", ".parquet"))["seen"] == table["seen"]


def test_json_lines_are_kept_as_they_came(tmp_path):
    lines = [
        '{"id": 1.10, "dx": "ckd 5", "more": {"a": [null]}}',
        "{}",
        '{"dx": "\\ud800 fever"}',
        '{"dx": null, "id": 2}',
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    output = convert(tmp_path / "in.jsonl", ".jsonl").read_text().splitlines()
    assert all(after.startswith(before[:-1]) for before, after in zip(lines, output, strict=True))
    rows = list(map(json.loads, output))
    assert (rows[0]["ncl_code"], rows[0]["ncl_needs_review"], rows[3]["ncl_code"]) == ("N18.5", False, None)
    assert pq.read_table(convert(tmp_path / "in.jsonl", ".parquet"))["id"].to_pylist() == ["1.1", None, None, "2"]


@pytest.fixture
def typed_table(tmp_path):
    table = pa.table(
        {
            "id": [2**60, 2],
            "dx": pa.array(["ckd 5; essential hypertension", None]).dictionary_encode(),
            "cost": [Decimal("1.10"), None],
            "born": [date(1899, 1, 2), date(1990, 1, 2)],
            "seen": pa.array([datetime(2026, 3, 1, tzinfo=timezone.utc), None], pa.timestamp("ns", "UTC")),
            "score": [float("nan"), 0.5],
            "tags": [["a"], []],
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    return pq.read_table(tmp_path / "in.parquet")


def test_parquet_keeps_its_schema(tmp_path, typed_table):
    output = pq.read_table(convert(tmp_path / "in.parquet", ".parquet", "--split"))
    own = output.select(typed_table.column_names)
    assert own.schema == typed_table.schema
    assert own.drop(["score"]).to_pylist() == typed_table.drop(["score"]).take([0, 0, 1]).to_pylist()
    assert output["ncl_code"].to_pylist() == ["N18.5", "I10", None]
    assert output["ncl_source_row"].to_pylist() == [1, 1, 2]


def test_what_a_format_has_no_type_for_becomes_text(tmp_path, typed_table):
    cells = openpyxl.load_workbook(convert(tmp_path / "in.parquet", ".xlsx")).active[2]
    assert [cells[place].value for place in (0, 3, 4)] == [str(2**60), "1899-01-02", "2026-03-01 00:00:00+00:00"]
    row = json.loads(convert(tmp_path / "in.parquet", ".jsonl").read_text().splitlines()[0])
    assert (row["id"], row["cost"], row["score"], row["tags"]) == (2**60, "1.10", None, ["a"])


def test_parquet_of_several_batches_keeps_its_order(tmp_path):
    pq.write_table(pa.table({"id": range(20_000), "dx": ["ckd 5"] * 20_000}), tmp_path / "in.parquet")
    assert pq.read_table(convert(tmp_path / "in.parquet", ".parquet"))["id"].to_pylist() == list(range(20_000))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_header_alone_gives_a_header(tmp_path, suffix):
    with open_table(convert(write_csv(tmp_path / "in.csv", [["id", "dx"]]), suffix), ["ncl_code"]) as table:
        assert table.header[:3] == ["id", "dx", "ncl_code"] and not list(table)


def test_what_a_sheet_cannot_hold_is_refused_before_linking(tmp_path):
    path = write_csv(tmp_path / "in.csv", [["dx", "note"], ["ckd 5", "x" * 32_767], ["ckd 5", "x" * 32_768]])
    with pytest.raises(NclError, match="Row 3 .* over 32,767 characters"):
        convert(path, ".xlsx", "--model", "absent")
    path.write_text("dx\n" + "a\n" * 1_048_576)
    with pytest.raises(NclError, match="over 1,048,576 rows"):
        convert(path, ".xlsx", "--model", "absent")

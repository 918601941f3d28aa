import csv
import gzip
import io
import json
import re
import zipfile
from datetime import date

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_ncl import NclError
from spacy_ncl.io.table_reader import open_table

HEADER = ["id", "diagnosis", "clinic"]
ROWS = [["007", "Ménière’s disease", "ENT"], ["008", 'wound, 2" deep; infected', ""], ["009", "ckd 5", "two\nlines"]]


def delimited(rows, delimiter=",", ending="\n", **options):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\r\n", **options)
    writer.writerows(rows)
    return stream.getvalue().replace("\r\n", ending)


def read(path, columns=("diagnosis",), **options):
    with open_table(path, columns, **options) as table:
        return [table.header, *(row.cells for row in table)]


def saved(folder, content, name="visits.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "visits.xlsx")
    return folder / "visits.xlsx"


def with_sheet_xml(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, change(data) if name.endswith("sheet1.xml") else data)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(("delimiter", "ending"), [(",", "\n"), (";", "\r\n"), ("\t", "\r\n"), ("|", "\r")])
def test_any_encoding_delimiter_and_line_ending(tmp_path, encoding, delimiter, ending):
    path = saved(tmp_path, delimited([HEADER, *ROWS], delimiter, ending).encode(encoding))
    assert read(path) == [HEADER, *ROWS]


@pytest.mark.parametrize("title", ["Visits, March; all\n\n", "sep=,\n", "Diagnosis\n", "Report,,\n,,\n", 'a 5" x\n'])
def test_a_title_above_the_header_is_passed_over(tmp_path, title):
    with open_table(saved(tmp_path, title + delimited([HEADER, *ROWS])), ["diagnosis"]) as table:
        rows = list(table)
    assert [row.cells for row in rows] == ROWS
    assert rows[0].number == table.rows_above_header + 2 == title.count("\n") + 2


def test_a_header_matches_whatever_its_case_and_spaces(tmp_path):
    with open_table(saved(tmp_path, "ID, Primary  DX \n1,htn\n"), ["primary_dx"]) as table:
        assert table.position("primary_dx") == 1 and table.header[1] == " Primary  DX "


def test_blank_and_short_rows_keep_their_place(tmp_path):
    path = saved(tmp_path, "id,diagnosis\n1,htn\n\n,\n4\n5,copd,\n\n\n")
    assert read(path)[1:] == [["1", "htn"], ["", ""], ["", ""], ["4", ""], ["5", "copd"]]


def test_a_single_column_keeps_its_commas(tmp_path):
    path = saved(tmp_path, 'diagnosis\ndiabetes, type 2\n"a; b"\n')
    assert read(path) == [["diagnosis"], ["diabetes, type 2"], ["a; b"]]


def test_windows_1252_far_into_a_file(tmp_path):
    path = saved(tmp_path, ("id,diagnosis\n" + "1,htn\n" * 30_000 + "2,Sjögren\n").encode("cp1252"))
    assert read(path)[-1] == ["2", "Sjögren"]


@pytest.mark.parametrize("shift", range(6))
def test_a_character_or_line_ending_across_two_blocks(tmp_path, shift):
    rows = [["x" * shift, "htn"], *[["1", "é"]] * 12_000]
    assert read(saved(tmp_path, delimited([["id", "diagnosis"], *rows], ending="\r\n")))[1:] == rows


def test_stray_quotes_in_a_tsv_swallow_no_rows(tmp_path):
    path = saved(tmp_path, 'id\tdiagnosis\n1\t"heart attack\n2\thtn\n3\tcut 2"\n', "visits.tsv")
    assert read(path)[1:] == [["1", '"heart attack'], ["2", "htn"], ["3", 'cut 2"']]


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ('1, "htn, benign" ,ENT', ["1", "htn, benign", "ENT"]),
        ('"1","big" toe,"a, b"', ["1", '"big" toe', "a, b"]),
        ('1,"two\nlines" , "x"', ["1", "two\nlines", "x"]),
        ('1, cut 2",x', ["1", ' cut 2"', "x"]),
    ],
)
def test_hand_typed_quotes(tmp_path, line, cells):
    assert read(saved(tmp_path, f"id,diagnosis,clinic\n{line}\n2,gout,\n"))[1:] == [cells, ["2", "gout", ""]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("text", ["Sjögren", "• a\n• b", "ÉÈÀ", "T 38°", "é\n" * 500, "x" * 1000 + "é"], ids=len)
def test_short_or_repetitive_text_keeps_its_accents(tmp_path, text, encoding):
    path = saved(tmp_path, f"{text}\n".encode(encoding), "list.txt")
    assert read(path, [])[1:] == [[line] for line in text.split("\n")]


def test_plain_lines(tmp_path):
    path = saved(tmp_path, 'diabetes, type 2\r\n\r\n"heart attack\r\n', "list.txt")
    assert read(path, []) == [["text"], ["diabetes, type 2"], [""], ['"heart attack']]
    assert read(saved(tmp_path, "pregnancy, term\nhtn\n", "list.txt"), [])[1:] == [["pregnancy, term"], ["htn"]]


@pytest.mark.parametrize(
    ("name", "content", "columns", "cause"),
    [
        ("a.csv", "id,dx\n1,secret\n", ["diagnosis"], "its columns are id, dx"),
        ("a.csv", "Visits\n\nid;dx\n1;secret\n", ["diagnosis"], "its columns are id, dx"),
        ("a.csv", "1,secret\n2,secret\n", ["diagnosis"], "no header"),
        ("a.csv", "id,dx\n1,secret\n", [], "needs --column"),
        ("a.txt", "id\tdx\n1\tsecret\n", [], "needs --column"),
        ("a.csv", "", ["dx"], "no rows"),
        ("a.csv", "dx,dx\nsecret,b\n", ["dx"], "two columns named dx"),
        ("a.csv", "id,dx\n1,htn\n2,secret, type 2\n", ["dx"], "Line 3 .* more cells"),
        ("a.csv", 'id,dx\n1,"secret\n2,htn\n', ["dx"], "Line 2 .* unmatched quote"),
        ("a.csv", "id,dx\n1," + "secret" * 170_000, ["dx"], "Row 2 .* over 1,000,000"),
        ("a.csv", gzip.compress(b"dx\nsecret\n", mtime=0), ["dx"], "not a text file"),
        ("a.xls", b"\xd0\xcf\x11\xe0secret", ["dx"], "old .xls"),
        ("a.xlsx", b"PK\x03\x04secret", ["dx"], "damaged"),
        ("a.parquet", b"PAR1\0secret", ["dx"], "cut short"),
        ("a.jsonl", '{"dx": "htn"}\n{"dx": "secret"\n', ["dx"], "Line 2 .* not a JSON object"),
        ("a.jsonl", '{"dx": "htn"}\n{"DX": "secret"}\n', ["dx"], "two ways"),
        ("a.jsonl", '{"id": 1, "text": "secret"}\n', ["dx"], "its columns are id, text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_the_cause_and_quotes_no_cell(tmp_path, name, content, columns, cause):
    with pytest.raises(NclError, match=cause) as error:
        read(saved(tmp_path, content, name), columns)
    assert "secret" not in str(error.value) and "\n" not in str(error.value)


def test_a_json_key_may_first_come_late(tmp_path):
    lines = [{"diagnosis": "htn"}] * 1500 + [{"id": 7, "diagnosis": "copd"}]
    table = read(saved(tmp_path, "\n".join(map(json.dumps, lines)), "visits.jsonl"))
    assert (table[0], table[1], table[-1]) == (["diagnosis", "id"], ["htn", None], ["copd", 7])


def test_a_workbook_gives_what_its_cells_show(tmp_path):
    path = workbook(tmp_path, Visits=[["Report"], [], HEADER, [7, "htn", date(2026, 3, 1)], [], [8, "=B4"]])
    book = openpyxl.load_workbook(path)
    book.active["A4"].number_format = "00000"
    book.active["F90"].number_format = "0.0"
    book.save(path)
    assert read(path) == [HEADER, ["00007", "htn", date(2026, 3, 1)], [None] * 3, [8, "=B4", None]]


def test_several_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path, March=[HEADER, ROWS[0]], April=[HEADER, ROWS[2]])
    assert read(path, sheet="april") == [HEADER, ROWS[2]]
    for sheet in (None, "May"):
        with pytest.raises(NclError, match="March, April.*--sheet"):
            read(path, sheet=sheet)


def test_a_sheet_that_understates_its_size_is_read_whole(tmp_path):
    path = workbook(tmp_path, Visits=[HEADER, ROWS[0], ROWS[2]])
    with_sheet_xml(path, lambda xml: xml.replace(b'ref="A1:C3"', b'ref="A1"'))
    assert read(path) == [HEADER, ROWS[0], ROWS[2]]


def test_a_sheet_with_too_many_rows_is_refused_before_they_are_read(tmp_path):
    path = workbook(tmp_path, Visits=[HEADER, ROWS[0]])
    with_sheet_xml(path, lambda xml: xml.replace(b'ref="A1:C2"', b'ref="A1:C1048577"'))
    with pytest.raises(NclError, match="over 1,048,576 rows"):
        read(path)


def test_a_workbook_that_unpacks_too_large_is_refused(tmp_path):
    path = workbook(tmp_path, Visits=[HEADER, ROWS[0]])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/media/scan.bin", b"")
        archive.getinfo("xl/media/scan.bin").file_size = 1_000_000_001
    with pytest.raises(NclError, match="unpacks to over 1,000 MB"):
        read(path)


def test_the_content_tells_the_format(tmp_path):
    pq.write_table(pa.table({"diagnosis": [b"htn", None]}), tmp_path / "export")
    assert read(tmp_path / "export") == [["diagnosis"], ["htn"], [None]]
    assert read(workbook(tmp_path, A=[HEADER, ROWS[0]]).rename(tmp_path / "a.csv")) == [HEADER, ROWS[0]]
    assert read(saved(tmp_path, delimited([HEADER, *ROWS]), "a.xlsx")) == [HEADER, *ROWS]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("generated")


@given(
    st.lists(st.lists(st.text("ab1é’ ,;|\t\"'\n=", max_size=8), min_size=3, max_size=3), max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(folder, rows, delimiter, ending, encoding, quoting):
    text = delimited([HEADER, *rows], delimiter, ending, quoting=quoting)
    assert read(saved(folder, text.encode(encoding))) == [HEADER, *rows]


@given(
    st.sampled_from([b"", b"id,diagnosis\n", b'{"diagnosis": ', b"\xff\xfe", b"PK\x03\x04.xml", b"PAR1\0"]),
    st.binary(max_size=60) | st.text('ab,;"\t\r\n {}[]:', max_size=60).map(str.encode),
)
def test_any_bytes_give_whole_rows_or_one_sentence(folder, start, rest):
    try:
        header, *rows = read(saved(folder, start + rest))
    except NclError as error:
        assert re.fullmatch(r"[^\n]+; [^\n]+\.", str(error))
    else:
        assert all(len(row) == len(header) for row in rows)

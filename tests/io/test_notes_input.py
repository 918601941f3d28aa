import csv
import json
from pathlib import Path

import openpyxl
import pytest
from conftest import python
from note_runs import json_lines, mentions, run_notes, write_notes

from spacy_ncl import NclError

NOTE = "Café owner.\nShe has hypertension.\nDenies chest pain.\n"
FOUND = [(20, 32, "I10", "present"), (41, 51, "R07.9", "negated")]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def found(rows):
    return pick(rows, "start", "end", "code", "assertion")


def test_a_text_file_gives_the_same_however_it_was_saved():
    saved = {
        "plain.txt": NOTE.encode(),
        "notepad.txt": NOTE.replace("\n", "\r\n").encode("utf-8-sig"),
        "unicode.TXT": NOTE.replace("\n", "\r\n").encode("utf-16"),
        "ansi.txt": NOTE.encode("cp1252"),
        "no suffix": NOTE.replace("\n", "\r").encode(),
    }
    for name, data in saved.items():
        Path(name).write_bytes(data)
    rows = mentions(*saved, "-", stdin=NOTE)
    assert found(rows) == FOUND * 6
    assert [row["note_id"] for row in rows[::2]] == [*saved, "-"]
    assert all(NOTE[row["start"] : row["end"]] == row["text"] for row in rows)


def test_a_folder_is_read_in_order_and_says_what_it_left_out():
    Path("ward/b").mkdir(parents=True)
    for name in ("z.txt", "b/a.txt", "._z.txt", "scan.pdf"):
        Path("ward", name).write_text("She has asthma.")
    result = run_notes("ward", Path("ward/z.txt").absolute())
    assert [Path(row["note_id"]) for row in json_lines(result.stdout)] == [Path("ward/b/a.txt"), Path("ward/z.txt")]
    assert "do not end in .txt: 1." in result.stderr


def test_json_lines_keep_their_ids_and_their_own_line_endings():
    text = "Seen 😀\ud83d\0.\r\nShe has asthma."
    path = write_notes(Path("n.jsonl"), {"Note ID": 7.0, "patient_id": "007", "text": text}, "She has gout.")
    rows = mentions(path)
    assert pick(rows, "note_id", "patient_id", "text") == [("7", "007", "asthma"), ("n.jsonl:2", None, "gout")]
    assert rows[0]["start"] == text.index("asthma")
    assert found(mentions("-", stdin=path.read_text())) == found(rows)


def test_a_carriage_return_alone_ends_a_line():
    text = "Family history:\nasthma\n\nAssessment:\nno fever\ngout\n"
    rows = mentions(write_notes(Path("n.jsonl"), text, text.replace("\n", "\r")))
    assert [row["assertion"] for row in rows] == ["family", "negated", "present"] * 2


@pytest.mark.parametrize("name", ["export.csv", "export.txt", "export.xlsx"])
def test_a_table_column(name):
    table = [["Clinic export"], ["Doc", "MRN", "Note Body"], ["a1", "0042", NOTE], [], ["a2", "", "She has gout."]]
    if name.endswith("xlsx"):
        book = openpyxl.Workbook()
        for row in table:
            book.active.append(row)
        book.create_sheet("Other")
        book.save(name)
    else:
        with Path(name).open("w", encoding="utf-16", newline="") as stream:
            csv.writer(stream, delimiter=";").writerows(table)
    sheet = ["--sheet", "Sheet"] if name.endswith("xlsx") else []
    rows = mentions(name, "--column", "note body", "--note-id", "doc", "--patient-id", "mrn", *sheet)
    assert found(rows[:2]) == FOUND
    assert pick(rows, "note_id", "patient_id") == [("a1", "0042"), ("a1", "0042"), ("a2", None)]


def test_named_columns_spare_a_text_file_beside_a_table():
    Path("one.txt").write_text(NOTE, "utf8")
    Path("more.csv").write_text("id,body\n5.0,She has gout.\n")
    rows = mentions("one.txt", "more.csv", "--column", "body", "--note-id", "id")
    assert [row["note_id"] for row in rows] == ["one.txt", "one.txt", "5"]


def test_unreadable_notes_are_reported_without_their_text_and_the_rest_go_on():
    lines = [
        json.dumps({"text": "She has asthma."}),
        '{"text": "Mrs Secret has',
        json.dumps({"text": None}),
        json.dumps({"text": "Secret " * 150_000}),
        json.dumps({"text": "She has gout."}),
    ]
    Path("n.jsonl").write_text("\n".join(lines))
    Path("scan.txt").write_bytes(b"%PDF-1.7 Secret")
    Path("image.txt").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0\0\0\1\0\x08\6\0\0\0 Secret")
    Path("last.txt").write_text("She has psoriasis.")
    files = ["scan.txt", "n.jsonl", "image.txt", "last.txt"]
    result = run_notes(*files, "-o", "out.jsonl", "--date-of-service", "2026-06-01", status=3)
    assert [row["text"] for row in json_lines(Path("out.jsonl").read_text())] == ["asthma", "gout", "psoriasis"]
    causes = [
        "scan.txt is a PDF",
        "Line 2 of n.jsonl is not a JSON object",
        "Line 3 of n.jsonl has no text",
        "Line 4 of n.jsonl has over 1,000,000 characters",
        "image.txt is not a text file",
        "3 coded, 5 skipped",
    ]
    assert all(cause in line for cause, line in zip(causes, result.stderr.splitlines(), strict=True))
    assert "Secret" not in result.stderr


def test_a_table_that_breaks_off_says_so():
    Path("n.csv").write_text("note_id,text\n1,She has gout.\n,She has asthma.\n3,Cough, fever\n4,She has psoriasis.\n")
    result = run_notes("n.csv", "--note-id", "note_id", status=3)
    assert pick(json_lines(result.stdout), "note_id", "text") == [("1", "gout")]
    assert "Row 3 of n.csv has no note_id" in result.stderr
    assert "Line 4 of n.csv" in result.stderr and "The rest of it was not read." in result.stderr


def test_a_note_at_the_limit_is_coded_even_with_no_white_space():
    ending = " She has asthma."
    Path("long.txt").write_text("(" * (1_000_000 - len(ending)) + ending)
    assert pick(mentions("long.txt"), "start", "text") == [(999_993, "asthma")]


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        ("x" * 1_000_001, ["in.txt"], "in.txt has over 1,000,000 characters"),
        ("x" * 17_000_000, ["in.txt"], "in.txt has over 1,000,000 characters"),
        (NOTE, ["in.txt", "absent.txt"], "no file or folder absent.txt"),
        (NOTE, ["in.txt", "--column", "text"], "leave out --column"),
        ('{"id": 1, "body": "gout"}\n' * 3, ["in.jsonl"], r"no column named text \(its columns are id, body\)"),
        ('[{"text": "gout"}]', ["in.json"], "holds no JSON lines"),
        ("id,text\n", ["in.csv"], "No note could be read"),
        ("id,text\n1,gout\n", ["in.csv", "--patient-id", "mrn"], "no column named mrn"),
        ("id,text\n1,gout\n", ["in.csv", "-o", "./in.csv"], "is also the input"),
        (NOTE, ["in.txt", "-o", "out.xlsx"], "cannot be written as .xlsx"),
        (NOTE, ["in.txt", "-o", "out.csv", "--format", "fhir"], "does not fit a .csv file"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_its_cause_and_writes_nothing(content, arguments, cause):
    source = Path(arguments[0])
    source.write_text(content, "utf8")
    with pytest.raises(NclError, match=cause):
        run_notes("-o", "out.jsonl", *arguments)
    assert list(Path().iterdir()) == [source] and source.read_text("utf8") == content


def test_one_bad_input_is_one_line_and_status_1():
    Path("in.csv").write_text("id,body\n1,Mrs Secret has gout\n")
    result = python("-m", "spacy_ncl", "notes", "in.csv")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "id, body" in line and "Secret" not in line

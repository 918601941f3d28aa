"""Notes in HTML or RTF, and exports of many notes that look like one."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from note_runs import json_lines, run_notes
from table_runs import coded, column

from spacy_ncl import NclError
from spacy_ncl.io.markup import plain_text
from spacy_ncl.io.note_reader import Fields, read_notes

FILES = Path(__file__).parent / "files"


def read(folder, content, name="notes.txt", encoding="utf8", **fields):
    (folder / name).write_text(content, encoding)
    return list(read_notes([folder / name], Fields(**fields), None))


def test_markup_and_exports_are_coded_as_clean_notes_are():
    result = run_notes(FILES / "note.html", FILES / "rtf_in_cell.csv", FILES / "two_patients.txt")
    rows = json_lines(result.stdout)
    assert [(row["text"], row["assertion"], row["patient_id"]) for row in rows] == [
        ("chest pain", "negated", None),
        *[("fever", "negated", None), ("Palpitations", "present", None)] * 2,
        ("Asthma", "present", None),
        ("COPD", "present", "A"),
        ("asthma", "present", "B"),
    ]
    assert rows[2]["start"] == len("Denies chest pain.\n\nNo fever\n\n")
    assert "HTML or RTF: 2." in result.stderr


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<html><head><title>Gout</title><style>p{}</style></head><p>No\nfever</p><p>Cough</p>", "No fever\n\nCough"),
        ("<DIV class=a><b>A</b>sthma, PEF &lt;200<BR/>M&eacute;ni&#232;re</DIV>", "Asthma, PEF <200\nMénière"),
        ("<b>ROS:</b> no fever\r\nCough, node <5 mm", "ROS: no fever\nCough, node <5 mm"),
        ("No fever<br>\nCough", "No fever\nCough"),
        ("<pre>No fever\nCough</pre>", "No fever\nCough"),
        ("<table><tr><td><p>Gout</p><td><p>No</p><tr><td>COPD<td>Yes</table>", "Gout  No\n\nCOPD  Yes"),
        ("<table><tr><td>Denies<br>fever<td>Has<br>gout</table>", "Denies\nfever\nHas\ngout"),
        ('<p><input type="checkbox">Gout <input type="checkbox" checked>COPD</p>', "[ ] Gout [x] COPD"),
        ('<p><del>Gout</del>COPD<span style="display:none">flu</span><!-- flu --></p>', "COPD"),
        ("<html><body>Gout</body></html><html><body>COPD</body></html>", "Gout\n\nCOPD"),
        (r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}Sj\'f6gren\~disease\par hyper\-tension}", "Sjögren disease\nhypertension"),
        (r"Seen.{\rtf1 Gout}{\rtf1 COPD \u-10179?\u-8704?}Addendum", "Seen.\nGout\nCOPD 😀\nAddendum"),
        ("BP <120, <NAME> has p<0.05 &c {sic}\xa0\n", "BP <120, <NAME> has p<0.05 &c {sic}\xa0\n"),
    ],
)
def test_the_text_that_a_reader_would_see(markup, text):
    assert plain_text(markup, "It") == text


def test_markup_in_any_container(tmp_path):
    rtf = r"{\rtf1 No fever\par Cough{\pict " + "0a" * 600_000 + "}}"
    assert [note.text for note in read(tmp_path, rtf, "a.rtf")] == ["No fever\nCough"]
    assert read(tmp_path, json.dumps({"text": "<p>No fever<p>Cough"}), "a.jsonl")[0].text == "No fever\n\nCough"
    rows = [["dx"], [r"{\rtf1\ansi ckd 5\par}"], ["<p>ckd&nbsp;5</p>"]]
    output = coded(tmp_path, rows)
    assert column(output, "ncl_code") == ["N18.5"] * 2 and column(output, "dx") == [row[0] for row in rows[1:]]


@pytest.mark.parametrize(
    "content", ["<p>" + "<font>secret" * 5000, r"{\rtf1\uc secret}", "<ClinicalDocument>secret"], ids=len
)
def test_markup_that_cannot_be_read_whole_is_refused(tmp_path, content):
    (error,) = read(tmp_path, content)
    assert "save" in str(error) and "secret" not in str(error)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"<>{}\\ a\n\0\ud800", "<p>", "<td>", "<table>", "</b>", "{\\rtf1 ", "\\u", "\\'", "9"]))
)
def test_any_markup_gives_text_or_one_sentence(parts):
    try:
        assert isinstance(plain_text("".join(parts), "It"), str)
    except NclError as error:
        assert str(error).startswith("It holds")


@pytest.mark.parametrize("encoding", ["utf8", "utf-16"])
@pytest.mark.parametrize("title", ["", "Clinic export\n\n"])
@pytest.mark.parametrize("delimiter", "\t|,;")
def test_an_export_in_a_text_file_is_a_note_a_row(tmp_path, delimiter, title, encoding):
    content = title + 'Patient ID\tText\nA\t"Has COPD.\nNo fever."\nB\tHas asthma.\n'.replace("\t", delimiter)
    notes = read(tmp_path, content, encoding=encoding)
    assert [(note.patient_id, note.text) for note in notes] == [("A", "Has COPD.\nNo fever."), ("B", "Has asthma.")]


def test_an_export_may_be_larger_than_a_note(tmp_path):
    assert len(read(tmp_path, "note_id\ttext\n" + f"1\t{'Has gout. ' * 100}\n" * 9000)) == 9000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("PAT_MRN_ID|NOTE_TEXT\n1|secret\nmore\nand more\n2|secret\n", "its columns are PAT_MRN_ID, NOTE_TEXT"),
        ("MRN\tImpression\n1\tsecret\n2\tsecret\n", "its columns are MRN, Impression"),
        ("1\tA\tHas secret.\n2\tB\tHas secret.\n", "no header"),
    ],
)
def test_an_export_with_other_columns_is_refused(tmp_path, content, cause):
    (error,) = map(str, read(tmp_path, content))
    assert cause in error and "--column" in error and "secret" not in error


def test_an_unquoted_line_break_is_reported(tmp_path):
    first, error, last = read(tmp_path, "note_id\ttext\n1\tHas COPD.\nHas secret.\n2\tHas gout.\n")
    assert (first.id, last.id) == ("1", "2") and "Row 3" in str(error) and "secret" not in str(error)


@pytest.mark.parametrize(
    "note",
    [
        "Name\tDose\tNotes\nMetformin\t500 mg\tHeld\nAspirin\t81 mg\tDaily",
        "MRN\tName\tDate\n123\tA Smith\t2026-01-02\n\nHas gout.\nNo fever.\nPlan: rest.",
        "1\tCOPD is stable.\n2\tGout is better.",
        "Thyroid, fluid\nCough, fever\nGout, COPD",
        "MRN: 12 | Note\nGout | stable",
    ],
)
def test_a_note_with_a_table_in_it_is_one_note(tmp_path, note):
    assert [each.text for each in read(tmp_path, note)] == [note]

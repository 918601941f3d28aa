import csv
import re
import shutil
import stat

import openpyxl
import pytest
from conftest import link_one
from feedback_support import answered, attached, cli, codes, exported, give, pending

from spacy_ncl import Mention, NclError
from spacy_ncl.arrays import pack_json, pack_lines, unpack_json, unpack_lines
from spacy_ncl.model.bundle import Bundle, locate


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.db"


def other_model(folder, renamed=None, **header):
    """The bundled model as another release or code system."""
    bundle = Bundle.read(locate("icd10cm"))
    arrays = bundle["ontology"]
    arrays["header"] = pack_json(unpack_json(arrays["header"]) | header)
    arrays["codes"] = pack_lines((renamed or {}).get(code, code) for code in unpack_lines(arrays["codes"]))
    bundle.replace({"ontology": arrays}, **header).write(folder)
    return str(folder)


def test_an_answer_holds_at_once_in_a_running_linker(store):
    linker = attached(store)
    assert codes(linker, "zorvex", "hyperkalemia", "htn") == [None, "E87.5", "I10"]
    give(store, {"zorvex": "g309", "hyperkalemia": "E87.6", "htn": "NIL"})
    unknown, overruled, no_diagnosis = linker.link(["Zorvex.", "hyperkalemia", "htn"])
    assert (unknown.text, unknown.code, unknown.reason, unknown.additional) == ("Zorvex.", "G30.9", None, ("F02.80",))
    assert (unknown.confidence, unknown.needs_review, unknown.ancestors[0]) == (1.0, False, "G30")
    assert (overruled.description, overruled.candidates[0].code) == ("Hypokalemia", "E87.6")
    assert (no_diagnosis.code, no_diagnosis.reason, no_diagnosis.needs_review) == (None, "not_a_diagnosis", False)
    assert not pending(store)


def test_an_answer_stays_with_its_wording(store):
    give(store, {"hyperkalemia": "E87.6", "all": "NIL", "no zorvex": "R21"})
    linker = attached(store)
    assert codes(linker, "severe hyperkalemia", "All", "ALL") == ["E87.5", None, "C91.00"]
    assert link_one(linker, "no zorvex").assertion == "negated"


def test_the_patient_still_chooses_the_form_of_an_answer(store):
    give(store, {"zorvex": "S52.501B", "quibbalt": "C50.919", "plimnor": "N40.0"})
    mentions = [Mention("zorvex", encounter=each) for each in ("initial", "subsequent", "sequela", None)]
    mentions += [Mention("quibbalt", sex="male"), Mention("plimnor", sex="male"), Mention("plimnor", sex="female")]
    links = list(attached(store).link(mentions))
    assert [link.code for link in links] == ["S52.501B", "S52.501E", "S52.501S", "S52.501B", "C50.929", "N40.0", None]
    assert links[-1].reason == "conflicts_with_patient"


def test_a_code_filter_applies_to_answers(store):
    give(store, {"zorvex": "I10"})
    assert link_one(attached(store, {"exclude_codes": ["I10"]}), "zorvex").reason == "excluded_code"


def test_a_disputed_answer_does_not_hold_until_it_is_settled(store):
    linker = attached(store)
    give(store, {"hyperkalemia": "E87.6"})
    assert "disputed: 1" in give(store, {"hyperkalemia": "I10"}, reviewer="Ben")
    link = link_one(linker, "hyperkalemia")
    assert (link.code, link.needs_review) == ("E87.5", True)
    assert [row["answers"] for row in exported(store, "--pending")] == ["Ana: E87.6; Ben: I10"]
    give(store, {"hyperkalemia": "I10"}, "--settle", reviewer="Cy")
    # The overruled file, imported again, does not reopen the dispute.
    give(store, {"hyperkalemia": "E87.6"})
    assert codes(linker, "hyperkalemia") == ["I10"]


def test_reviewers_correct_themselves_and_their_agreement_counts(store):
    give(store, {"zorvex": "I10"})
    give(store, {"zorvex": "R21"})
    give(store, {"zorvex": "R21"}, reviewer="Ben")
    (row,) = exported(store)
    assert (row["code"], row["reviewer"]) == ("R21", "Ana; Ben")
    assert re.fullmatch(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\dZ", row["answered_at"])
    assert row["release"] == Bundle.read(locate("icd10cm")).ontology.release
    assert "disputed: 1" in give(store, {"zorvex": "I10"})


def test_an_answer_holds_only_in_its_system_and_where_its_code_exists(store, tmp_path):
    give(store, {"zorvex": "R21", "quibbalt": "I10"})
    later = other_model(tmp_path / "later", {"R21": "R24"}, release="2031-10")
    assert codes(attached(store, {"pretrained": later}), "zorvex", "quibbalt") == [None, "I10"]
    assert [row["text"] for row in exported(store, "--pending", "--model", later)] == ["zorvex"]
    foreign = other_model(tmp_path / "foreign", system="other")
    with pytest.raises(NclError, match="holds wordings for icd10cm, not other"):
        exported(store, "--model", foreign)
    assert codes(attached(store, {"pretrained": foreign}), "zorvex", "quibbalt") == [None, None]
    assert answered(store) == {"zorvex": "R21", "quibbalt": "I10"}


def test_a_running_linker_follows_a_store_that_is_put_back(store, tmp_path):
    linker = attached(store)
    shutil.copy(store, tmp_path / "copy")
    give(store, {"zorvex": "I10"})
    assert codes(linker, "zorvex") == ["I10"]
    shutil.copy(tmp_path / "copy", store)
    assert codes(linker, "zorvex") == [None]


@pytest.mark.parametrize("options", [(), ("--settle",)])
def test_importing_twice_changes_nothing(store, options):
    answers = {"zorvex": "I10", "ZORVEX ": "i10", "quibbalt": "Not a diagnosis", "plimnor": ""}
    assert "Recorded 2 answers by Ana in a new store; 0 known already, 1 row without" in give(store, answers, *options)
    before = store.read_bytes()
    assert "Recorded 0 answers by Ana; 2 known already" in give(store, answers, *options)
    assert store.read_bytes() == before


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"plimnor": "N18"}, "line 3 .* not one billable code"),
        ({"plimnor": "Mrs Abernathy"}, "line 3 .* not one billable code"),
        ({"": "I10"}, "Line 3 .* empty or too long"),
        ({"Zorvex": "R21"}, "Lines 2 and 3 .* two codes"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_nothing_is_imported(store, row, cause):
    attached(store)
    with pytest.raises(NclError, match=cause) as caught:
        give(store, {"zorvex": "I10"} | row)
    assert not re.search("zorvex|plimnor|Abernathy", str(caught.value), re.IGNORECASE)
    assert not answered(store)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_a_pending_table_comes_back_from_a_spreadsheet(store, tmp_path, suffix):
    texts = ["=zorvex(A1)", '"zorvex", plimnor; é', "# zorvex", "-ve zorvex", "'=plimnor", "'quibbalt"]
    linker = attached(store, min_confidence=1)
    codes(linker, *texts)
    cli("feedback", "export", store, "--pending", "--output", tmp_path / "pending.csv")
    assert stat.S_IMODE((tmp_path / "pending.csv").stat().st_mode) == 0o600
    with (tmp_path / "pending.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert not any(cell.startswith(("=", "-")) for row in rows for cell in row)

    filled, saved = [header, *([text, "r21", *rest] for text, _, *rest in rows)], tmp_path / f"filled{suffix}"
    if suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in filled:
            book.active.append(row)
        book.save(saved)
    else:
        delimiter, encoding = (";", "cp1252") if suffix == ".csv" else ("\t", "utf-16")
        with saved.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(filled)
    cli("feedback", "import", store, saved)
    assert codes(linker, *texts) == ["R21"] * len(texts)
    assert not pending(store)


def test_export_keeps_a_table_that_may_hold_answers(store, tmp_path):
    give(store, {"zorvex": "I10"})
    with pytest.raises(NclError, match="exists"):
        cli("feedback", "export", store, "--output", tmp_path / "answers.csv")

import pytest
from conftest import make_linker

from spacy_ncl import CodeCheck, Mention, NclError


@pytest.mark.parametrize(
    ("code", "text", "verdict", "suggested"),
    [
        ("n184", "ckd 4", "supported", None),
        ("N18.4", "diabetic ckd 4", "supported", None),
        ("M25.562", "bilateral knee pain", "supported", None),
        ("E11.9", "HTN, DM2", "supported", None),
        ("E11.22", "DM2, CKD 4", "supported", None),
        ("J44.9", "hx of COPD", "supported", None),
        ("Z80.3", "mother had breast cancer", "supported", None),
        ("S93.402D", "left ankle sprain", "supported", None),
        ("I10", None, "valid", None),
        ("I10", " ", "valid", None),
        ("N18.7", None, "unknown_code", None),
        ("N18.7", "chronic kidney disease stage 4", "unknown_code", "N18.4"),
        ("N18", "ckd 4", "not_billable", "N18.4"),
        ("S93.402", "left ankle sprain", "not_billable", "S93.402A"),
        ("C61", Mention("", sex="female"), "conflicts_with_patient", None),
        ("R07.9", "denies chest pain", "not_affirmed", None),
        ("R50.9", "cough, no fever", "not_affirmed", None),
        ("I21.9", "r/o MI", "not_affirmed", None),
        ("C50.919", "mother had breast cancer", "not_affirmed", "Z80.3"),
        ("C50.919", "hx of breast cancer", "not_affirmed", "Z85.3"),
        ("M25.561", "left knee pain", "other_side", "M25.562"),
        ("M17.11", "bilateral knee OA", "other_side", "M17.0"),
        ("M25.561", "knee pain", "more_specific_than_text", "M25.569"),
        ("K58.0", "irritable bowel syndrome", "more_specific_than_text", "K58.9"),
        ("N18.9", "ckd 4", "less_specific_than_text", "N18.4"),
        ("M25.569", "left knee pain", "less_specific_than_text", "M25.562"),
        ("I48.91", "paroxysmal afib", "less_specific_than_text", "I48.0"),
        ("E03.9", "hyperthyroidism", "other_condition", "E05.90"),
        ("J45.909", "hypertension; type 2 diabetes", "other_condition", None),
        ("I10", "denies chest pain", "other_condition", None),
        ("E86.0", "syncope due to dehydration", "unsure", None),
        ("I10", "metformin", "unsure", None),
        ("I10", "a " * 5000, "unsure", None),
    ],
)
def test_verdicts(linker, code, text, verdict, suggested):
    result = linker.check(code, text)
    assert (result.verdict, result.suggested) == (verdict, suggested)


def test_the_message_names_both_codes_and_never_the_text(linker):
    result = linker.check("M25.561", "L knee hurts")
    assert isinstance(result, CodeCheck) and "hurts" not in result.message
    assert "M25.561 (Pain in right knee)" in result.message and "M25.562 (Pain in left knee)" in result.message


def test_a_linker_that_abstains_accuses_nobody():
    assert make_linker(threshold=1.0).check("J45.909", "some trouble with blood presure").verdict == "unsure"


def test_a_code_is_checked_in_the_release_in_use():
    assert make_linker(release="2026-04").check("M72.2").verdict == "valid"
    assert make_linker(release="2027").check("M72.2", "plantar fasciitis").verdict == "not_billable"


def test_icd9():
    result = make_linker(pretrained="icd9cm").check("585.9", "ckd 4")
    assert (result.verdict, result.suggested) == ("less_specific_than_text", "585.4")


@pytest.mark.parametrize("arguments", [(250.0, "diabetes"), (None,), ("I10", 3)])
def test_what_is_no_string_is_refused(linker, arguments):
    with pytest.raises(NclError, match="must be a string"):
        linker.check(*arguments)

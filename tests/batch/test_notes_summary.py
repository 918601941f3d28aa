import pytest
from note_runs import json_lines, run_notes, write_notes

SECTIONS = (
    "She has asthma. History of breast cancer. She has a pacemaker. Her mother had colon cancer. Denies chest pain. "
    "Possible pneumonia. Return if she develops syncope. Her asthma is mild."
)
# Each note, with the kind, the codes and the suggestion of every flag that it should raise.
FLAGS = {
    "She has hypertension. She has CKD stage 4.": [("combination", {"I10", "N18.4"}, "I12.9")],
    "She has hypertension. She has ESRD.": [("combination", {"I10", "N18.6"}, "I12.0")],
    "She has hypertension. She has heart failure.": [("combination", {"I10", "I50.9"}, "I11.0")],
    "She has hypertension. She has heart failure. She has CKD stage 4.": [
        ("combination", {"I10", "I50.9", "N18.4"}, "I13.0")
    ],
    "She has type 2 diabetes. She has CKD stage 4.": [("combination", {"E11.9", "N18.4"}, "E11.22")],
    "She has type 2 diabetes with diabetic chronic kidney disease. She has CKD stage 4.": [],
    "She has hypertension. She does not have CKD.": [],
    "Her mother has hypertension. She has CKD stage 4.": [],
    "She has type 1 diabetes. She has type 2 diabetes.": [("excludes1", {"E10.9", "E11.9"}, None)],
    "She has type 2 diabetes. She has prediabetes.": [("excludes1", {"E11.9", "R73.03"}, None)],
    "She has type 2 diabetes. She does not have type 1 diabetes.": [],
    "She has a malignant pleural effusion.": [("code_first", {"J91.0"}, None)],
    "She has a malignant pleural effusion. She has lung cancer.": [],
    "She has cardiac tamponade. She has a headache.": [("code_first", {"I31.4"}, None)],
    "She has cardiac tamponade. She has acute pericarditis.": [],
    "She has heart failure.": [],
    "She has CKD stage 4.": [],
}


@pytest.fixture(scope="module")
def summaries(tmp_path_factory):
    texts = [SECTIONS, "", *FLAGS]
    path = write_notes(tmp_path_factory.mktemp("notes") / "notes.jsonl", *texts)
    return dict(zip(texts, json_lines(run_notes(path, "--format", "summary").stdout), strict=True))


def codes(summary):
    return [[entry["code"] for entry in summary[section]] for section in ("present", "history", "status")]


def test_only_the_patients_codes_are_listed_each_once(summaries):
    summary = summaries[SECTIONS]
    assert codes(summary) == [["J45.909"], ["Z85.3", "Z80.0"], ["Z95.0"]]
    assert [SECTIONS[start:end] for start, end in summary["present"][0]["offsets"]] == ["asthma", "asthma"]


def test_an_empty_note_has_a_summary(summaries):
    assert codes(summaries[""]) == [[], [], []]


def test_a_stated_stage_stands_in_for_the_unspecified_companion(summaries):
    summary = summaries["She has type 2 diabetes with diabetic chronic kidney disease. She has CKD stage 4."]
    assert codes(summary)[0] == ["E11.22", "N18.4"]


@pytest.mark.parametrize("text", FLAGS)
def test_flags(summaries, text):
    summary = summaries[text]
    assert summary["present"]
    assert [(flag["kind"], set(flag["codes"]), flag["suggested"]) for flag in summary["flags"]] == FLAGS[text]

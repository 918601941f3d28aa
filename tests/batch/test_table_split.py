import json

import pytest
from table_runs import coded, column, run

SEVERAL = [
    ["SEPSIS", ";", "PNEUMONIA"],
    ["SYNCOPE", "; ", "TELEMETRY"],
    ["HTN", ", ", "DM2", ", ", "CKD 3"],
    ["diabetes, type 2", ", ", "essential hypertension"],
    ["nausea and vomiting", "; ", "fever"],
    ["asthma", " and ", "essential hypertension"],
    ["asthma", " & ", "gout"],
    ["PNEUMONIA", "/", "HYPOGLYCEMIA", "/", "SYNCOPE"],
    ["SUBDURAL HEMATOMA", "/", "S/P FALL"],
    ["RENAL FAILURE", "-", "SYNCOPE"],
    ["asthma", "\n", "gout"],
    ["COPD", " ", "CHF"],
    ["UTI", "/", "sepsis"],
    ["cough", " and ", "headache"],
    ["sepsis", "; ", "401.9"],
    ["asthma (mild; on inhalers)", " | ", "gout"],
    ["E11.9", ", ", "I10"],
    ["ankle sprain, left, initial encounter", ", ", "asthma"],
]
SINGLE = [
    "diabetes, type 2",
    "nausea and vomiting",
    "head and neck cancer",
    "hand, foot and mouth disease",
    "acute and chronic respiratory failure",
    "fracture of tibia and fibula",
    "pain, left knee",
    "anemia, iron deficiency",
    "arthritis, septic",
    "steroid-induced diabetes",
    "PULM HTN",
    "CKD; stage 5",
    "STEMI;",
    "n/v",
    "r/o MI",
    "diabetes w/o complications",
    "anemia 2/2 CKD",
    "non-small cell lung cancer",
    "Charcot-Marie-Tooth disease",
    "E. coli sepsis",
    "urinary tract\ninfection",
    "atrial fibrillation, with rapid ventricular response",
    "CKD 5, N18.5",
    "pneumonia, ruled out",
]


@pytest.fixture(scope="module")
def outputs():
    """The rows of each cell, with --split and without it."""
    lines = "".join(json.dumps({"dx": text}) + "\n" for text in [*map("".join, SEVERAL), *SINGLE])
    found = {}
    for mode, options in [("split", ["--split"]), ("whole", [])]:
        for row in map(json.loads, run("-", "--column", "dx", *options, stdin=lines).stdout.splitlines()):
            found.setdefault((mode, row["dx"]), []).append(row)
    return found


@pytest.mark.parametrize("pieces", SEVERAL, ids="".join)
def test_several_diagnoses_are_split_or_need_review(outputs, pieces):
    assert column(outputs["split", "".join(pieces)], "ncl_text") == pieces[::2]
    (whole,) = outputs["whole", "".join(pieces)]
    assert whole["ncl_needs_review"] and whole["ncl_reason"] == "several_diagnoses"


@pytest.mark.parametrize("text", SINGLE)
def test_one_diagnosis_stays_whole(outputs, text):
    assert column(outputs["split", text], "ncl_text") == [text]
    assert outputs["whole", text][0]["ncl_reason"] != "several_diagnoses"


def test_each_part_has_its_source_row_and_the_patient(tmp_path):
    rows = [["Visits"], ["id", "dx", "sex"], ["01", "1. ckd 5 2. infertility", "M"], [""] * 3, ["02", "ckd 4", ""]]
    rows = coded(tmp_path, rows, "--split", "--sex-column", "sex")
    assert [(row["id"], row["ncl_source_row"], row["ncl_text"], row["ncl_code"]) for row in rows] == [
        ("01", "3", "ckd 5", "N18.5"),
        ("01", "3", "infertility", "N46.9"),
        ("", "4", "", ""),
        ("02", "5", "ckd 4", "N18.4"),
    ]


@pytest.mark.parametrize(
    ("text", "assertions", "borrowed"),
    [
        ("denies chest pain, fever, or headache", ["negated"] * 3, [1, 2]),
        ("no fever or cough, chest pain", ["negated"] * 2, [1]),
        ("denies chest pain; essential hypertension", ["negated", "present"], []),
        ("essential hypertension, no fever", ["present", "negated"], []),
        ("denies chest pain, reports headache", ["negated", "present"], []),
        ("no fever but cough", ["negated", "present"], []),
        ("denies n/v/d", ["negated"] * 2, [1]),
        ("pneumonia and sepsis ruled out", ["negated"] * 2, [0]),
        ("family history of breast cancer and diabetes", ["family"] * 2, [1]),
        ("FHx: breast cancer; diabetes", ["family"] * 2, [1]),
    ],
)
def test_an_assertion_reaches_over_its_list(tmp_path, text, assertions, borrowed):
    rows = coded(tmp_path, [["dx"], [text]], "--split")
    assert column(rows, "ncl_assertion") == assertions
    assert all(rows[place]["ncl_needs_review"] == "true" for place in borrowed)


@pytest.mark.parametrize("options", [[], ["--split"]])
def test_a_piece_that_the_code_leaves_out_needs_review(tmp_path, options):
    texts = ["chronic kidney disease stage 5" + rest for rest in ("", ", ZXQ")] + ["hepatitis B and C"]
    rows = coded(tmp_path, [["dx"], *([text] for text in texts)], *options)
    assert column(rows, "ncl_needs_review") == ["false", "true", "true"]


def test_a_json_list_is_several_diagnoses():
    result = run("-", "--column", "dx", "--split", stdin='{"dx": ["ckd 5", "essential hypertension"]}')
    assert [json.loads(line)["ncl_code"] for line in result.stdout.splitlines()] == ["N18.5", "I10"]

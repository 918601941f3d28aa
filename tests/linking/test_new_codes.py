"""The bundled model reaches every code that FY2027 adds by ordinary wording, and gives none that it deletes."""

import pytest
from conftest import make_linker

from spacy_ncl.ontology.releases import convert

PLAIN = {
    "C78.31": "metastasis to larynx",
    "C78.32": "pharyngeal metastases",
    "C79.83": "metastatic cancer to the oral cavity",
    "D69.11": "Glanzmann's thrombasthenia",
    "D69.19": "platelet function defect",
    "E89.830": "hypoglycemia s/p gastric bypass",
    "E89.838": "post-op hypoglycemia",
    "F64.A": "gender dysphoria, in remission",
    "I42.00": "dilated cardiomyopathy",
    "I42.01": "familial dilated CM",
    "I42.09": "other dilated cardiomyopathy",
    "I42.81": "ARVC",
    "I42.89": "non-ischemic cardiomyopathy",
    "I47.22": "CPVT",
    "I49.81": "Brugada syndrome",
    "I49.82": "ventricular bigeminy",
    "I49.89": "junctional rhythm",
    "J34.830": "odontogenic maxillary sinusitis",
    "J34.831": "odontogenic ethmoid sinusitis",
    "J34.832": "odontogenic frontal sinusitis",
    "J34.833": "odontogenic sphenoid sinusitis",
    "J34.839": "odontogenic sinusitis",
    "J4B": "mycetoma of the lung",
    "K31.B": "childhood hypertrophic pyloric stenosis",
    "K6A.01": "prevesical abscess",
    "K6A.09": "pelvic abscess",
    "K6A.8": "other pelvic disease",
    "K74.0A": "moderate liver fibrosis (F2)",
    "K76.83": "IFALD",
    "L02.237": "left flank carbuncle",
    "M04.3": "VEXAS",
    "M86.8X80": "osteomyelitis of skull",
    "M86.8X81": "osteomyelitis of facial bones",
    "M86.8X89": "osteomyelitis of a rib",
    "N99.860": "post-op nipple ischemia",
    "N99.861": "nipple necrosis after surgery",
    "O00.31": "c-section scar ectopic",
    "O00.32": "cesarean scar ectopic with intrauterine pregnancy",
    "O00.41": "cervical ectopic",
    "O00.42": "cervical ectopic with intrauterine pregnancy",
    "Q87.A": "Loeys Dietz syndrome",
    "QA1.71": "Lynch syndrome",
    "QA1.790": "BRCA1 mutation",
    "QA1.791": "BRCA2 positive",
    "QA1.792": "Li-Fraumeni syndrome",
    "QA1.798": "hereditary cancer syndrome",
    "R78.72": "elevated blood gadolinium",
    "Z68.18": "BMI 17.2",
    "Z68.19": "BMI 18.9",
    "Z77.013": "exposure to gadolinium",
    "Z77.32": "burn pit exposure",
    "Z77.33": "Agent Orange exposure",
    "Z77.40": "exposure to blast overpressure",
    "Z77.41": "exposure to low-level blasts",
    "Z77.42": "exposure to high-level blasts",
    "Z77.49": "other blast overpressure exposure",
    "Z86.17": "hx of C. diff colitis",
    "Z87.8901": "hx of social gender transition",
    "Z87.8902": "hx of medical gender transition",
    "Z87.8903": "s/p gender affirming surgery",
    "Z87.8904": "hx of intersex surgery",
    "Z87.8909": "hx of gender transition",
    "Z87.893": "hx of detransition",
}
SIDED = {
    "M67.A0": "{}plantar fasciitis",
    "M86.8X1": "Brodie abscess of {}shoulder",
    "M86.8X2": "Brodie abscess of {}humerus",
    "M86.8X3": "Brodie abscess of {}forearm",
    "M86.8X4": "Brodie abscess of {}hand",
    "M86.8X5": "Brodie abscess of {}femur",
    "M86.8X6": "Brodie abscess of {}tibia",
    "M86.8X7": "Brodie abscess of {}foot",
    "O00.12": "{}interstitial ectopic",
    "O00.13": "{}interstitial ectopic with intrauterine pregnancy",
    "O00.51": "{}cornual ectopic",
    "O00.52": "{}cornual ectopic with intrauterine pregnancy",
}
POISONS = {
    "T52.81": "alkene",
    "T52.82": "cycloparaffin",
    "T52.89": "other organic solvent",
    "T59.82": "hexamethylene diisocyanate",
    "T65.85": "medetomidine",
}
SIDES = {"1": "right ", "2": "left ", "9": ""}
INTENTS = {"1": "accidental", "2": "intentional self-harm", "3": "assault", "4": "undetermined intent"}
ENCOUNTERS = {"A": "", "D": ", subsequent encounter", "S": ", sequela"}
TRIMESTERS = {"0": "", "1": ", 1st trimester", "2": ", 2nd trimester", "3": ", 3rd trimester"}
FETUSES = {"0": "", "9": ", other fetus"} | {number: f", fetus {number}" for number in "12345"}

WORDINGS = (
    PLAIN
    | {"M72.20": "plantar fibromatosis", "M72.21": "plantar fibroma, right foot", "M72.22": "L Ledderhose disease"}
    | {stem + digit: text.format(side) for stem, text in SIDED.items() for digit, side in SIDES.items()}
    | {
        stem + digit + letter: f"{poison} poisoning, {intent}{encounter}"
        for stem, poison in POISONS.items()
        for digit, intent in INTENTS.items()
        for letter, encounter in ENCOUNTERS.items()
    }
    | {
        f"O31.4{digit}X{last}": f"vanishing twin{trimester}{fetus}"
        for digit, trimester in TRIMESTERS.items()
        for last, fetus in FETUSES.items()
    }
)


def billable(ontology):
    return {code for code in ontology if ontology[code].billable}


@pytest.fixture(scope="module")
def april(linker):
    return convert(linker.ontology, "2026-04")


def test_each_new_code_is_reached(linker, april):
    assert billable(linker.ontology) - billable(april) == WORDINGS.keys()
    links = zip(WORDINGS, linker.link(WORDINGS.values()), strict=True)
    assert not [(link.text, link.code, code) for code, link in links if link.code != code]


def test_the_title_of_each_deleted_code_gets_a_successor(linker, april):
    deleted = sorted(billable(april) - billable(linker.ontology))
    assert len(deleted) == 30
    for code, link in zip(deleted, linker.link(april[code].description for code in deleted), strict=True):
        stem = {"S23": "S43.6", "T52": f"T52.89{code[-2:]}"}.get(code[:3], code)
        assert link.billable and link.code.startswith(stem), (code, link.code)


def test_rules_follow_the_new_codes(linker):
    both, past, relative = linker.link(["bilateral plantar fasciitis", "prior C. diff", "FHx of BRCA1 mutation"])
    assert (both.code, both.additional) == ("M67.A01", ("M67.A02",))
    assert (past.code, relative.code) == ("Z86.17", "Z84.81")


def test_april_2026_is_still_served():
    links = list(make_linker(release="2026-04").link(["left plantar fasciitis", "Brugada syndrome", "BMI 17.2"]))
    assert [(link.code, link.release) for link in links] == [(code, "2026-04") for code in ("M72.2", "I49.8", "Z68.1")]

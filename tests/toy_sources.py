"""A small data folder in the real formats, written for the tests. Its labels are model-labelled."""

import json
import re
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

# An outline: indentation nests, and "tag: text" lines belong to the entry above them.
_TABULAR = """
Neoplasms (C00-D49)
 Malignant neoplasms of breast (C50)
  C50 Malignant neoplasm of breast
   includes: connective tissue of breast
   C50.9 Malignant neoplasm of breast of unspecified site
    C50.91 Malignant neoplasm of breast of unspecified site, female
     C50.911 Malignant neoplasm of unspecified site of right female breast
     C50.912 Malignant neoplasm of unspecified site of left female breast
     C50.919 Malignant neoplasm of unspecified site of unspecified female breast
 Malignant neoplasms of ill-defined, other secondary and unspecified sites (C76-C80)
  C79 Secondary malignant neoplasm of other and unspecified sites
   C79.8 Secondary malignant neoplasm of other specified sites
    C79.81 Secondary malignant neoplasm of breast
  C80 Malignant neoplasm without specification of site
   C80.1 Malignant (primary) neoplasm, unspecified
    inclusionTerm: Cancer NOS
 A heading without codes (C00-C96)
Diseases of the blood and blood-forming organs (D50-D89)
 Nutritional anemias (D50-D53)
  D50 Iron deficiency anemia
   D50.0 Iron deficiency anemia secondary to blood loss (chronic)
    excludes1: acute blood loss anemia (D62)
   D50.1 Sideropenic dysphagia
    inclusionTerm: Plummer-Vinson syndrome
   D50.8 Other iron deficiency anemias
   D50.9 Iron deficiency anemia, unspecified
 Aplastic and other anemias (D60-D64)
  D62 Acute posthemorrhagic anemia
  D64 Other anemias
   D64.9 Anemia, unspecified
Endocrine, nutritional and metabolic diseases (E00-E89)
 Diabetes mellitus (E08-E13)
  E10 Type 1 diabetes mellitus
   E10.9 Type 1 diabetes mellitus without complications
  E11 Type 2 diabetes mellitus
   includes: diabetes NOS
   excludes1: type 1 diabetes mellitus (E10.-)
   E11.2 Type 2 diabetes mellitus with kidney complications
    E11.21 Type 2 diabetes mellitus with diabetic nephropathy
    E11.22 Type 2 diabetes mellitus with diabetic chronic kidney disease
     useAdditionalCode: code to identify stage of chronic kidney disease (N18.1-N18.6)
   E11.9 Type 2 diabetes mellitus without complications
 Metabolic disorders (E70-E88)
  E87 Other disorders of fluid, electrolyte and acid-base balance
   E87.5 Hyperkalemia
    inclusionTerm: Potassium [K] excess
   E87.6 Hypokalemia
    inclusionTerm: Potassium [K] deficiency
Mental, Behavioral and Neurodevelopmental disorders (F01-F99)
 Mental disorders due to known physiological conditions (F01-F09)
  F02 Dementia in other diseases classified elsewhere
   codeFirst: the underlying physiological condition, such as: | Alzheimer's (G30.-) | Parkinson's disease (G20.-)
   F02.8 Dementia in other diseases classified elsewhere, unspecified severity
    F02.80 Dementia in other diseases classified elsewhere, unspecified severity, without behavioral disturbance
  F03 Unspecified dementia
   F03.9 Unspecified dementia, unspecified severity
    F03.90 Unspecified dementia, unspecified severity, without behavioral disturbance
Diseases of the nervous system (G00-G99)
 Other degenerative diseases of the nervous system (G30-G32)
  G30 Alzheimer's disease
   excludes1: senile dementia NOS (F03.-)
   G30.0 Alzheimer's disease with early onset
   G30.1 Alzheimer's disease with late onset
   G30.9 Alzheimer's disease, unspecified
Diseases of the circulatory system (I00-I99)
 Hypertensive diseases (I10-I1A)
  useAdditionalCode: code to identify: | tobacco dependence (F17.-) | tobacco use (Z72.0)
  I10 Essential (primary) hypertension
   includes: high blood pressure | hypertension (arterial) (benign)
Diseases of the respiratory system (J00-J99)
 Influenza and pneumonia (J09-J18)
  J18 Pneumonia, unspecified organism
   codeAlso: , if applicable, any associated condition
   J18.0 Bronchopneumonia, unspecified organism
   J18.1 Lobar pneumonia, unspecified organism
   J18.9 Pneumonia, unspecified organism
Diseases of the musculoskeletal system and connective tissue (M00-M99)
 Other joint disorders (M20-M25)
  M25 Other joint disorder, not elsewhere classified
   M25.5 Pain in joint
    excludes2: abdominal pain (R10.-)
    M25.50 Pain in unspecified joint
    M25.51 Pain in shoulder
     M25.511 Pain in right shoulder
     M25.512 Pain in left shoulder
     M25.519 Pain in unspecified shoulder
    M25.56 Pain in knee
     M25.561 Pain in right knee
     M25.562 Pain in left knee
     M25.569 Pain in unspecified knee
Diseases of the genitourinary system (N00-N99)
 Acute kidney failure and chronic kidney disease (N17-N19)
  N17 Acute kidney failure
   N17.9 Acute kidney failure, unspecified
    inclusionTerm: Acute kidney injury (nontraumatic)
  N18 Chronic kidney disease (CKD)
   codeFirst: any associated: | diabetic chronic kidney disease (E11.22)
   N18.1 Chronic kidney disease, stage 1
   N18.2 Chronic kidney disease, stage 2 (mild)
   N18.3 Chronic kidney disease, stage 3 (moderate)
    N18.30 Chronic kidney disease, stage 3 unspecified
    N18.31 Chronic kidney disease, stage 3a
    N18.32 Chronic kidney disease, stage 3b
   N18.4 Chronic kidney disease, stage 4 (severe)
   N18.5 Chronic kidney disease, stage 5
    excludes1: chronic kidney disease, stage 5 requiring chronic dialysis (N18.6)
   N18.6 End stage renal disease
   N18.9 Chronic kidney disease, unspecified
    inclusionTerm: Chronic renal failure NOS
 Urolithiasis (N20-N23)
  N20 Calculus of kidney and ureter
   N20.0 Calculus of kidney
   N20.1 Calculus of ureter
Symptoms, signs and abnormal clinical and laboratory findings (R00-R99)
 Symptoms and signs involving the digestive system and abdomen (R10-R19)
  R10 Abdominal and pelvic pain
   R10.0 Acute abdomen
   R10.1 Pain localized to upper abdomen
    R10.10 Upper abdominal pain, unspecified
    R10.11 Right upper quadrant pain
    R10.12 Left upper quadrant pain
    R10.13 Epigastric pain
   R10.9 Unspecified abdominal pain
Injury, poisoning and certain other consequences of external causes (S00-T88)
 Injuries to the head (S00-S09)
  S06 Intracranial injury
   sevenChrDef:
   notes: 7th characters D and S do not apply to codes in category S06 with 6th character 7 - death due to \
brain injury prior to regaining consciousness, or 8 - death due to other cause prior to regaining consciousness.
   S06.1 Traumatic cerebral edema
    S06.1X Traumatic cerebral edema
     S06.1X0 Traumatic cerebral edema without loss of consciousness
     S06.1X7 Traumatic cerebral edema with loss of consciousness with death due to brain injury
 Injuries to the ankle and foot (S90-S99)
  S93 Dislocation and sprain of joints and ligaments at ankle, foot and toe level
   sevenChrDef:
   S93.4 Sprain of ankle
    S93.40 Sprain of unspecified ligament of ankle
     S93.401 Sprain of unspecified ligament of right ankle
     S93.402 Sprain of unspecified ligament of left ankle
     S93.409 Sprain of unspecified ligament of unspecified ankle
 Poisoning by, adverse effects of and underdosing of drugs (T36-T50)
  T39 Poisoning by, adverse effect of and underdosing of nonopioid analgesics
   sevenChrDef:
   T39.0 Poisoning by, adverse effect of and underdosing of salicylates
    T39.01 Poisoning by, adverse effect of and underdosing of aspirin
     T39.011 Poisoning by aspirin, accidental (unintentional)
     T39.012 Poisoning by aspirin, intentional self-harm
     T39.015 Adverse effect of aspirin
External causes of morbidity (V00-Y99)
 Slipping, tripping, stumbling and falls (W00-W19)
  W10 Fall on and from stairs and steps
   sevenChrDef:
   W10.9 Fall (on) (from) unspecified stairs and steps
  W19 Unspecified fall
   sevenChrDef:
Factors influencing health status and contact with health services (Z00-Z99)
 Persons with potential health hazards related to family and personal history (Z77-Z99)
  Z80 Family history of primary malignant neoplasm
   Z80.3 Family history of malignant neoplasm of breast
    inclusionTerm: Conditions classifiable to C50.-
  Z85 Personal history of malignant neoplasm
   Z85.3 Personal history of malignant neoplasm of breast
"""
_ENCOUNTERS = {"A": "initial encounter", "D": "subsequent encounter", "S": "sequela"}

# "title | tag: text | tag: text", or in a table "title | cell cell cell".
_INDEX = """
Adenocarcinoma | seeAlso: Neoplasm, malignant, by site
Alzheimer's disease or sclerosis | see: Disease, Alzheimer's
Anemia(essential) (general) | code: D64.9
 deficiency
  iron | code: D50.9
   specified type NEC | code: D50.8
 due to
  blood loss(chronic) | code: D50.0
   acute | code: D62
Arthralgia | see: Pain, joint
Calculus, calculi, calculous
 kidney(impacted) | code: N20.0
 renal | see: Calculus, kidney
 ureter | code: N20.1
Circle | see: Loop
Dementia(senile) | code: F03.90
 in
  Alzheimer's disease | code: G30.9 | manif: F02.80
Diabetes, diabetic(mellitus) | code: E11.9
 with
  chronic kidney disease | code: E11.22
  nephropathy | code: E11.21
 type 1 | code: E10.9
Disease, diseased
 Alzheimer's | code: G30.9 | manif: F02.80
 kidney
  chronic | code: N18.9
   stage 3 | code: N18.3
   stage 5 | code: N18.5
History
 family(of)
  malignant neoplasm(of)
   breast | code: Z80.3
 personal(of)
  malignant neoplasm(of)
   breast | code: Z85.3
Hyperpotassemia | code: E87.5
Hypopotassemia | code: E87.6
Loop | see: Circle
Nephrolithiasis | see: Calculus, renal
Nephropathy
 diabetic | see: E08-E13 with .21
Pain(s)
 abdominal | code: R10.9
 joint | code: M25.50
  knee | code: M25.56-
  shoulder | code: M25.51-
Pneumonia(acute) | code: J18.9
 lobar | code: J18.1
 retired | code: J18.95
Sprain
 ankle | subcat: S93.40-
"""
_EXTERNAL_CAUSES = """
Fall, falling(accidental) | code: W19
 down
  stairs, steps | code: W10.9
Tumble | see: Fall
"""
_NEOPLASMS = """
Neoplasm, neoplastic | C80.1 - - - - -
 breast(female) | C50.9- C79.81 - - - -
"""
_NEOPLASM_COLUMNS = (
    "Neoplasm|Malignant Primary|Malignant Secondary|Ca in situ|Benign|Uncertain Behavior|Unspecified Behavior"
)
_DRUGS = """
Acetylsalicylic acid(salts) | T39.011 T39.012 -- -- T39.015 --
Aspirin | T39.011 T39.012 -- -- T39.015 --
"""
_DRUG_COLUMNS = (
    "Substance|Poisoning Accidental (unintentional)|Poisoning Intentional self-harm|Poisoning Assault|"
    "Poisoning Undetermined|Adverse effect|Underdosing"
)
_ORDER = (
    ("E1122", 1, "Type 2 diabetes w diabetic chr kidney dis", "Type 2 diabetes mellitus with diabetic kidney disease"),
    ("N18", 0, "Chronic kidney disease (CKD)", "Chronic kidney disease (CKD)"),
    ("S93401D", 1, "Sprain of unsp ligament of right ankle, subs", "Sprain of right ankle, subsequent encounter"),
)
_LABELLED = {
    "train": """
ckd stg 1|N18.1
ckd stg 2|N18.2
ckd stg 4|N18.4
ckd stg 5|N18.5
esrd on hd|N18.6
fe def anemia|D50.9
anemia from acute bleed|D62
dm2 w/ ckd|E11.22
dm2 uncomplicated|E11.9
htn essential|I10
k too high|E87.5
k too low|E87.6
rt shoulder pain|M25.511
lt shoulder pain|M25.512
rt knee pain|M25.561
sprained rt ankle|S93.401A
sprained lt ankle, subs|S93.402D
ruq pain|R10.11
abd pain nos|R10.9
pna nos|J18.9
lt breast ca|C50.912
hx breast ca|Z85.3
fhx breast ca|Z80.3
alzheimers nos|G30.9|G30.1
""",
    "dev": """
chronic kidney dz stage 4|N18.4
ckd stage 2|N18.2
kidney disease, chronic|N18.9
anemia, iron def|D50.9
anemia of chronic blood loss|D50.0
type 2 dm|E11.9
type 2 dm with nephropathy|E11.21
benign htn|I10
high potassium level|E87.5
pain lt knee|M25.562
shoulder pain, right|M25.511
left ankle sprain|S93.402A
luq pain|R10.12
lobar pna|J18.1
cancer of right breast|C50.911
stone in ureter|N20.1
""",
    "test": """
ckd stage 5|N18.5
end stage kidney disease|N18.6
iron deficient anemia|D50.9
acute blood loss anaemia|D62
diabetes type 2 with ckd|E11.22
hypertension, primary|I10
low potassium level|E87.6
pain in lt shoulder|M25.512
right ankle sprain|S93.401A
pain in abdomen|R10.9
family hx of breast cancer|Z80.3
alzheimer disease|G30.9
""",
}
_LEXICON = """code\tfrequency\twordings
C50.919\t4\tbreast cancer|breast ca
D50.9\t4\tiron deficiency anemia|ida
D62\t3\tacute blood loss anemia|abla
D64.9\t5\tanemia|low hemoglobin
E11.22\t4\tdiabetic ckd|t2dm with ckd
E11.9\t5\tdiabetes|t2dm|dm2
E87.5\t4\thigh potassium
E87.6\t4\tlow potassium
G30.9\t3\talzheimers|alzheimer dementia
I10\t5\thtn|hypertension
J18.9\t5\tpneumonia|pna
M25.519\t4\tshoulder pain
N17.9\t5\taki|acute renal failure
N18.30\t4\tckd 3
N18.4\t3\tckd 4|ckd iv
N18.5\t3\tckd 5|ckd v
N18.6\t4\tesrd
N18.9\t4\tckd|chronic kidney disease
N20.0\t4\tkidney stone
R10.9\t5\tabdominal pain|belly ache
S93.409\t4\tankle sprain|twisted ankle
Z80.3\t3\tfamily history of breast cancer
Z85.3\t3\thistory of breast cancer
"""
_NOTES = (
    "Seen by Dr. Example for ckd and htn. Potassium was high.\nPlan: recheck kidney function in a week.",
    "Twisted the right ankle on the stairs. Pain in the ankle and knee. No abdominal pain.",
    "Type 2 diabetes with chronic kidney disease, stage 4. Iron deficiency anemia is stable.",
    "Cough and fever, likely pneumonia. Mother had breast cancer.",
)

Outline = list[tuple[str, "Outline"]]


def write_toy_data(folder: Path) -> Path:
    """Write a data folder, with a lexicon in `folder/lexicon`, and return a manifest that needs no network."""
    files = {
        "cdc/tabular.xml": tabular_xml(),
        "lexicon/toy.tsv": _LEXICON,
        "notes/toy.jsonl": "".join(json.dumps({"source": "toy", "text": note}) + "\n" for note in _NOTES),
        "abbreviations/toy.tsv": "ckd\tchronic kidney disease\t1\nrt\tright\t0.9\nrt\tradiotherapy\t0.1\n",
    }
    for split, rows in _LABELLED.items():
        lines = (row.replace("|", "\t", 1) for row in rows.strip().split("\n"))
        files[f"icd10cm/{split}/toy.tsv"] = "\n".join(("text\tcode", *lines, ""))
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf8")
    write_zip(folder / "cdc/index-and-tables.zip", index_files())

    cdc = ("tabular", "index", "neoplasm_table", "drug_table", "external_cause", "order_file")
    sources = [
        *({"name": name} for name in cdc),
        {"name": "labelled", "folder": "icd10cm/train", "pattern": "*.tsv"},
        {"name": "dev", "folder": "icd10cm/dev"},
        {"name": "test", "folder": "icd10cm/test"},
        {"name": "notes", "folder": "notes", "pattern": "*.jsonl"},
        {"name": "sense_inventories", "folder": "abbreviations", "pattern": "*.tsv"},
    ]
    manifest = folder / "sources.json"
    manifest.write_text(json.dumps({"sources": [{**each, "terms": "Written for the tests"} for each in sources]}))
    return manifest


def write_zip(path: Path, files: dict[str, str | bytes]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return path


def tabular_xml(version: str = "2026") -> str:
    chapters = "".join(
        f"<chapter><name>{number}</name><desc>{title}</desc>{''.join(_section(*each) for each in sections)}</chapter>"
        for number, (title, sections) in enumerate(_outline(_TABULAR), 1)
    )
    return _document("ICD10CM.tabular", version, chapters)


def index_files(version: str = "2026") -> dict[str, str | bytes]:
    """The names say nothing, and lie in a subfolder, because readers must go by the content."""
    order = "".join(
        f"{number:05} {code:<7} {billable} {short:<60} {long}\r\n"
        for number, (code, billable, short, long) in enumerate(_ORDER, 1)
    )
    return {
        "files/a.xml": _index("<title>ICD-10-CM INDEX TO DISEASES and INJURIES</title>", _INDEX, version),
        "files/b.xml": _index("<title>ICD-10-CM External Cause of Injuries Index</title>", _EXTERNAL_CAUSES, version),
        "files/c.xml": _index(_heading(_NEOPLASM_COLUMNS), _NEOPLASMS, version),
        "files/d.xml": _index(_heading(_DRUG_COLUMNS), _DRUGS, version),
        "files/e.txt": order,
    }


def _outline(text: str) -> Outline:
    levels: list[Outline] = [[]]
    for line in text.strip("\n").split("\n"):
        depth, below = len(line) - len(line.lstrip()), []
        levels[depth].append((line.strip(), below))
        levels[depth + 1 :] = [below]
    return levels[0]


def _document(root: str, version: str, body: str) -> str:
    return f'<?xml version="1.0" encoding="utf-8"?>\n<{root}>\n<version>{version}</version>\n{body}</{root}>\n'


def _section(title: str, below: Outline) -> str:
    return f'<section id="{title.rpartition("(")[2][:-1]}"><desc>{title}</desc>{_entries(below)}</section>\n'


def _entries(outline: Outline) -> str:
    parts = []
    for line, below in outline:
        first, _, rest = line.partition(" ")
        if first == "sevenChrDef:":
            extensions = "".join(f'<extension char="{char}">{title}</extension>' for char, title in _ENCOUNTERS.items())
            parts.append(f"<sevenChrDef>{extensions}</sevenChrDef>")
        elif first.endswith(":"):
            notes = "".join(f"<note>{escape(note)}</note>" for note in rest.split(" | "))
            parts.append(f"<{first[:-1]}>{notes}</{first[:-1]}>")
        else:
            placeholder = ' placeholder="true"' if first.endswith("X") else ""
            parts.append(f"<diag{placeholder}><name>{first}</name><desc>{rest}</desc>{_entries(below)}</diag>")
    return "\n".join(parts)


def _heading(columns: str) -> str:
    heads = "".join(f'<head col="{number}">{name}</head>' for number, name in enumerate(columns.split("|"), 1))
    return f"<indexHeading>{heads}</indexHeading>"


def _index(heading: str, outline: str, version: str) -> str:
    terms = _terms(_outline(outline), 0)
    return _document("ICD10CM.index", version, f"{heading}\n<letter><title>A</title>\n{terms}</letter>")


def _terms(outline: Outline, level: int) -> str:
    parts = []
    for line, below in outline:
        title, *fields = line.split(" | ")
        body = "<title>" + re.sub(r"\(.*\)", r"<nemod>\g<0></nemod>", title) + "</title>"
        for field in fields:
            tag, is_tagged, text = field.partition(": ")
            cells = (f'<cell col="{number}">{code}</cell>' for number, code in enumerate(field.split(), 2))
            body += f"<{tag}>{text}</{tag}>" if is_tagged else "".join(cells)
        body += _terms(below, level + 1)
        parts.append(f'<term level="{level}">{body}</term>\n' if level else f"<mainTerm>{body}</mainTerm>\n")
    return "".join(parts)

"""The words that mentions are built from, beyond a model's own aliases. They are model-labelled."""

import re


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def is_listed(word: str, words: frozenset[str]) -> bool:
    """As it is, or as a plural."""
    return word in words or word.removesuffix("s") in words


ARTICLES = word_set("the his her their my a")
SIDES = word_set("left right bilateral bilaterally both l r lt rt bilat b/l bl")

# Parts of the body, and words that place something within one.
SITES = word_set("""
    abdomen abdominal acetabular achilles acl adnexal adrenal airway anal ankle anterior anus aorta aortic apical arm
    arterial artery atrial axilla axillary back basal basilar biceps bile biliary bladder body bone bowel brachial brain
    breast bronchial buttock calcaneal calcaneus calf cardiac carotid cavity cecal cecum cerebellar cerebral cervical
    cervix cheek chest chin clavicle collateral colon colonic conjunctival cord corneal coronary cruciate cuff dental
    disc disk distal dorsal duct duodenal duodenum ear elbow endometrial epigastric esophageal esophagus extremities
    extremity eye eyelid face facial feet femoral femur fibula fibular fifth finger first flank foot forearm forehead
    fourth frontal gallbladder gastric gastrointestinal genital gi gland gluteal great groin gum hamstring hand head
    heart heel hepatic hilar hip humeral humerus iliac index inferior inguinal inner intestinal intestine intracranial
    jaw joint kidney knee labral labrum laryngeal larynx lateral leg ligament limb lip little liver lle lll llq lobe low
    lower lue lul lumbar lumbosacral lung luq lymph malleolus mandible mandibular maxillary medial mediastinal meniscal
    meniscus metacarpal metatarsal mid middle mitral mouth muscle nail nasal neck nerve nipple node nose occipital oral
    orbital outer ovarian ovary palm pancreas pancreatic parietal parotid patella patellar pedal pelvic pelvis penile
    penis perianal perineal periorbital peripheral peritoneal periumbilical phalanx pharyngeal pituitary plantar pleural
    popliteal posterior prostate prostatic proximal pulmonary quadrant quadriceps radial radius rectal rectum region
    renal respiratory retinal rib ring rle rll rlq rml rotator rue rul ruq sacral sacroiliac sacrum scalp scaphoid
    scrotal scrotum second shaft shin shoulder side sided sigmoid sinus skin skull small soft spinal spine spleen
    splenic sternal sternum stomach substernal superior suprapubic temporal tendon testicle testicular testis thigh
    third thoracic throat thumb thyroid tibia tibial tissue toe tongue tonsil tooth tract tricuspid trunk tummy ulna
    ulnar umbilical upper ureter ureteral urethral urinary uterine uterus vagina vaginal valve vein venous ventricular
    ethmoid sphenoid vertebra vertebral vocal vulva vulvar wall wrist
""")

# Acuity, severity, cause and form.
MODIFIERS = word_set("""
    acute subacute chronic chr recurrent persistent intermittent paroxysmal permanent transient progressive episodic
    mild moderate severe morbid advanced early late end stage major minor complete partial full thickness high grade
    primary secondary essential idiopathic congenital acquired hereditary familial juvenile senile gestational
    postoperative postpartum postmenopausal traumatic nontraumatic posttraumatic degenerative pathologic pathological
    benign malignant metastatic invasive infiltrating ductal lobular squamous cell papillary follicular diffuse focal
    localized generalized generalised multiple unilateral open closed displaced nondisplaced comminuted compression
    uncontrolled poorly decompensated intractable refractory resistant uncomplicated complicated stable unstable
    systolic diastolic congestive ischemic ischaemic hemorrhagic embolic thrombotic obstructive restrictive dilated
    hypertrophic hypoxic hypoxemic hypercapnic metabolic diabetic hypertensive alcoholic allergic atopic seasonal viral
    bacterial fungal infectious infective infected inflammatory autoimmune aspiration community hospital reactive
    rheumatic septic toxic neuropathic radicular mechanical musculoskeletal myofascial functional mixed microcytic
    macrocytic normocytic iron vitamin productive dry pleuritic exertional nocturnal atypical orthostatic ruptured
    perforated impacted incarcerated strangulated bleeding superficial deep degree type positive symptomatic insulin
    dependent noninsulin dominant nondominant solitary simple complex erosive ulcerative proliferative
""")

# These name no condition alone, but do with a site or a modifier.
HEADS = word_set("""
    pain ache aching discomfort soreness tenderness tightness stiffness swelling mass lump lesion nodule growth cyst
    polyp tumor tumour neoplasm injury trauma wound tear rupture strain sprain fracture dislocation laceration abrasion
    contusion bite burn ulcer infection inflammation irritation disease disorder syndrome dysfunction failure deficiency
    insufficiency impairment obstruction blockage occlusion enlargement degeneration deformity instability discharge
    congestion pressure spasm cramp cramping effusion stone bleed exacerbation flare distress abuse dependence allergy
    intolerance loss damage defect redness opacity infiltrate herniation impingement regurgitation prolapse
""")
# Alone, these are too vague to code, or are more often meant in another sense.
VAGUE = word_set("""
    pain painful ache aching discomfort soreness sore tenderness tender tightness stiffness stiff mass lump lesion
    nodule growth injury injured trauma wound tear rupture strain infection infected inflammation irritation disease
    disorder syndrome dysfunction failure deficiency insufficiency impairment obstruction blockage occlusion enlargement
    degeneration deformity instability discharge discharged pressure effusion exacerbation flare distress abuse
    dependence intolerance loss damage defect opacity infiltrate allergy allergic reaction illness ill sick sickness
    unwell problem condition complaint symptom complication abnormality abnormal deficit difficulty accident attack
    episode death died dead dying deceased birth born delivery labor gas block spell burning change concern medical
    health healthy well normal general other known unknown surgery surgical medication positive negative history acute
    severe mild moderate recurrent significant major minor physical mental exam multiple extreme management treatment
    therapy bmi
""")
# These need another word: "morphine" is a medicine, and "viral" no illness.
NOT_ALONE = (SITES | MODIFIERS) - word_set("diabetic hypertensive bleeding aspiration insulin") | word_set("""
    alcohol etoh tobacco nicotine caffeine morphine codeine fentanyl methadone opiate opioid opium narcotic sedative
    amphetamine poison stress drug
""")
# Alone, these are a diagnosis only in capitals, if ever. Most share their stem with an acronym or an eponym.
EVERYDAY = word_set("""
    down pad sugar over blue bend bending hit hitting aid slow slowing mash run running work-up distracted carrier shot
    posture thin flush corn taco bell cut cutting suspicion nares severity squatting pop shake chilled debilitating
    worried worry anger violent overactive cap cat dish fat gist help hug jam map mat men net pen pet pin rad ram rip
    sad scan tip top vap wet spot spotted turn turner grave wilson
""")
ADJECTIVE = re.compile(r"[a-z-]{3,}(?:al|ar|ic|ous|oid|ary|atory)")
PLAIN_ADJECTIVES = word_set("""
    medical surgical clinical physical normal abnormal general social occasional additional initial usual unusual
    previous several potential minimal similar particular regular obvious serious various numerous continuous final
    typical personal specific classic actual annual hospital clinic referral removal avoid interval maternal paternal
    critical gradual original nonspecific periodic sporadic temporary necessary
""")
MEDICAL_ENDING = re.compile(
    r"\w{3}(?:itis|osis|iasis|a?emia|oma|pathy|algia|ectasia|penia|plegia|paresis|rrho?ea|megaly|plasia|trophy|uria"
    r"|cele|phagia|pno?ea|lysis|listhesis|malacia)$"
)
NOT_MEDICAL = word_set("diagnosis prognosis analysis urinalysis anastomosis diploma oklahoma sympathy empathy")
PROCEDURE = re.compile(
    r"(?:ectom|otom|plast|ostom|scop|pex|rrhaph)(?:y|ies)\b|\b(?:surgery|replacement|repair|transplant|bypass|cabg"
    r"|fusion|ligation|amputation|c[- ]?section|cesarean|stent(?:ing)?|pci|tka|tha)s?\b",
    re.I,
)

# In capitals these may be a disease or something else, so the words around them must point to a disease.
AMBIGUOUS_CAPITALS = word_set(
    "ALL ADD AS MS MR PE RA ED PR TR AI AR CA CP PD PT OD MM PS BP DI SI HI AD ET MD CVA RHF PSA PTA"
)
# Other words of two letters are a disease only in capitals.
SAFE_IN_LOWER_CASE = word_set("dm mi oa af hf tb")
# Unless they are in capitals, these never belong to a mention.
PLAIN_WORDS = word_set("""
    i me my we us you your he him she it its they them that this these those who whom which what there here am is are
    was were be been being has had have having do does did will would shall should can could may might must all as add
    ms mr mrs dr gave but if or nor so than then now when while where because although though both each either some any
    several many much very also just only still even ever again about into onto eg ie said says states stated reports
    reported saw seen told patient pt today yesterday ago last hour hours hrs year-old
    patient's patient’s
""")

# A chain of letters, as in "n/v/d", is read by its whole, since "c" and "d" have several senses.
CHAIN_LETTERS = {
    "n": "nausea",
    "v": "vomiting",
    "d": "diarrhea",
    "f": "fever",
    "c": "constipation",
    "ns": "night sweats",
    "cp": "chest pain",
    "sob": "shortness of breath",
    "ha": "headache",
}
CHAINS = {"c/c/e": ("clubbing", "cyanosis", "edema"), "si/hi": ("suicidal ideation", "homicidal ideation")}

# Beside sites, these may share the head of their neighbour: "cocaine and alcohol abuse".
SHARING = word_set("""
    alcohol etoh cocaine cannabis marijuana heroin opioid opiate amphetamine methamphetamine benzodiazepine tobacco
    nicotine drug substance sedative stimulant iron folate b12 vitamin d peanut shellfish penicillin latex sulfa egg
    visual auditory suicidal homicidal fecal faecal stool hearing vision
""")
# "And" stands inside a mention only between these.
PAIRS = frozenset(
    tuple(pair.split("+"))
    for pair in word_set("""
        nausea+vomiting pins+needles head+neck foot+mouth tibia+fibula radius+ulna acute+chronic systolic+diastolic
        tonsils+adenoids tonsillar+adenoid tonsil+adenoid lip+palate
        hypoxic+hypercapnic hypoxia+hypercapnia conductive+sensorineural urge+stress
        stress+urge anxiety+depressed aches+pains moderate+severe tib+fib
        nausea+vomited mitral+tricuspid mitral+aortic aortic+mitral
    """)
)
# What may follow a comma, as a code's title has it: "Major depression, recurrent, moderate".
TRAILERS = SIDES | word_set("""
    acute chronic mild moderate severe recurrent persistent intermittent paroxysmal permanent uncontrolled uncomplicated
    intractable systolic diastolic primary benign metastatic initial subsequent encounter sequela single episode
    poorly controlled diet insulin in early sustained full partial remission first second third trimester displaced
    nondisplaced closed open combined inattentive hyperactive predominantly type presentation current most recent
    depressed manic mixed dominant nondominant side late onset exudative nonexudative dry wet morbid cigarettes
    seropositive seronegative obstructive central unstable longstanding incarcerated reducible unilateral
""")
# Surnames that are a diagnosis only with "'s", or with a word such as "disease".
EPONYMS = word_set(
    "addison barrett bell cushing down graves huntington hodgkin paget parkinson turner wilson bright lyme"
)

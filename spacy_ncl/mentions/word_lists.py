"""The words that mentions are built from, beyond a model's own aliases. The long lists are in words.tsv."""

import re
from pathlib import Path

from ..context.rules import read_word_lists

_LISTS = read_word_lists(Path(__file__).with_name("words.tsv"))


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def is_listed(word: str, words: frozenset[str]) -> bool:
    """As it is, or as a plural."""
    return word in words or word.removesuffix("s") in words


ARTICLES = word_set("the his her their my a")
SIDES = word_set("left right bilateral bilaterally both l r lt rt bilat b/l bl")

SITES = _LISTS["sites"]

MODIFIERS = _LISTS["modifiers"]

HEADS = _LISTS["heads"]
VAGUE = _LISTS["vague"]
NOT_ALONE = (SITES | MODIFIERS) - word_set("diabetic hypertensive bleeding aspiration insulin") | _LISTS["not_alone"]
EVERYDAY = _LISTS["everyday"]
ADJECTIVE = re.compile(r"[a-z-]{3,}(?:al|ar|ic|ous|oid|ary|atory)")
PLAIN_ADJECTIVES = _LISTS["plain_adjectives"]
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
PLAIN_WORDS = _LISTS["plain_words"]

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

SHARING = _LISTS["sharing"]
PAIRS = frozenset(tuple(pair.split("+")) for pair in _LISTS["pairs"])
TRAILERS = SIDES | _LISTS["trailers"]
# Surnames that are a diagnosis only with "'s", or with a word such as "disease".
EPONYMS = word_set(
    "addison barrett bell cushing down graves huntington hodgkin paget parkinson turner wilson bright lyme"
)

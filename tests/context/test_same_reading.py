"""Seeded properties: what a note says does not depend on how it is laid out."""

import random

import pytest
import spacy

from benchmarks.layouts import LAYOUTS, findings

CONDITIONS = [
    *("heart disease", "breast cancer", "back pain", "ear infection", "right shoulder pain", "neck pain", "asthma"),
    *("lung cancer", "kidney stones", "type 2 diabetes", "depression", "anxiety", "chronic kidney disease stage 4"),
    *("left knee pain", "chest pain", "cough", "headache", "liver disease", "heart failure", "COPD", "gout", "fever"),
    *("shortness of breath", "Hodgkin lymphoma", "atrial fibrillation", "pain in the left hip", "skin rash"),
]
SENTENCES = [
    "She has {} and {}.",
    "The patient denies any recent {}, {} or {}.",
    "There is no evidence on the present study of {} or of {}.",
    "Her mother and one of her brothers were diagnosed with {}.",
    "She has a past medical history of {}, {} and {}, and presents today with {}.",
    "We cannot entirely exclude {} at this point.",
    "After a second look, {} was ruled out.",
    "She was told to return to the clinic if she develops {} or {}.",
    "No fever at home, but {} has been getting worse.",
]
HEADINGS = ["History of Present Illness", "Past Medical History", "Family History", "Review of Systems", "Assessment"]


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions")
    nlp.add_pipe("ncl_linker")
    return nlp


def note(chance):
    sections = []
    for heading in HEADINGS:
        if chance.random() < 0.4:
            markers = chance.choice([["-"] * 3, ["1.", "2.", "3."]])
            body = "\n".join(f"{marker} {chance.choice(CONDITIONS)}" for marker in markers)
        else:
            body = " ".join(each.format(*chance.sample(CONDITIONS, 4)) for each in chance.sample(SENTENCES, 3))
        sections.append(f"{heading}:{chance.choice([' ', chr(10)]) if body[0].isalpha() else chr(10)}{body}")
    return chance.choice(["\n", "\n\n"]).join(sections)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_changes_nothing(nlp, layout):
    chance = random.Random(12)
    for text in (note(chance) for _ in range(12)):
        expected = findings(nlp(text))
        assert expected.total() > 12 and findings(nlp(LAYOUTS[layout](text, chance))) == expected


def test_two_conditions_give_what_each_gives_alone(nlp):
    def codes(words):
        return [(ent.kb_id_, ent._.ncl.assertion) for ent in nlp(f"She has {words}.").ents]

    chance, alone = random.Random(12), {each: codes(each) for each in CONDITIONS}
    pairs = [chance.sample(CONDITIONS, 2) for _ in range(150)]
    assert [pair for pair in pairs if codes(" and ".join(pair)) != alone[pair[0]] + alone[pair[1]]] == []


def test_triggers_point_into_the_text_as_it_was_given(nlp):
    text = "FAMILY  HISTORY:\r\n\tGout\r\nHPI:  Film was negative\r\nfor   pneumonia.  Has asthma."
    assert [
        (ent._.ncl.section, [text[start:end] for _, start, end in ent._.ncl.triggers]) for ent in nlp(text).ents
    ] == [
        ("family_history", ["FAMILY  HISTORY"]),
        ("history_of_present_illness", ["negative\r\nfor"]),
        ("history_of_present_illness", []),
    ]

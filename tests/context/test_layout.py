import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_ncl.context.reading import Reading
from spacy_ncl.pipeline.reading import reading_of


def sentences(text):
    return [(each.section, " ".join(text[each.start : each.end].split())) for each in Reading(text).sentences]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "PREOPERATIVE DIAGNOSIS: , Hernia.,POSTOPERATIVE DIAGNOSIS:,  Same.,ASSESSMENT:,1.  Gout.,2.  Asthma.",
            [
                ("preoperative_diagnosis", "Hernia."),
                ("postoperative_diagnosis", "Same."),
                ("assessment", "Gout."),
                ("assessment", "Asthma."),
            ],
        ),
        ("AXIS I: Depression AXIS IV: Moderate", [("diagnosis", "Depression"), ("other", "Moderate")]),
        ("• Pertinent Family  History:\nGout", [("family_history", "Gout")]),
        ("FAMILY HISTORY\n=====\n\nGout\n\nStroke", [("family_history", "Gout"), ("family_history", "Stroke")]),
        ("FH: gout\n\nCough for a week", [("family_history", "gout"), (None, "Cough for a week")]),
        ("FH:\nCardiac: angina", [("family_history", "Cardiac: angina")]),
        ("PMH: gout\nReason for call: rash", [("past_medical_history", "gout"), ("chief_complaint", "rash")]),
        ("Imp:\n1. Gout\nPlan: rest\n2. Acne", [("impression", "Gout"), ("plan", "rest"), ("impression", "Acne")]),
        ("No PND.Has C. diff, per Dr. Lee.", [(None, "No PND."), (None, "Has C. diff, per Dr. Lee.")]),
        ("The patient denies any chest\r\npain.", [(None, "The patient denies any chest pain.")]),
        ("No fever\nCough for a week", [(None, "No fever"), (None, "Cough for a week")]),
        ("", []),
    ],
)
def test_sentences_and_their_sections(text, expected):
    assert sentences(text) == expected


def test_a_problem_holds_what_is_said_under_it():
    text = "ASSESSMENT AND PLAN\n\nGout.\n- Labs: urate\n- Rest\n\nAcne.\nShe will try a cream."
    gout, acne = Reading(text).items
    assert (text[slice(*gout.head)], len(gout.children)) == ("Gout.", 2)
    assert text[acne.start : acne.end] == "Acne.\nShe will try a cream."


def test_a_doc_is_read_once():
    doc = spacy.blank("en")("PMH: gout")
    assert reading_of(doc) is reading_of(doc)
    assert reading_of(doc).section_at(6).heading == "PMH"


PIECES = ["PMH", "Plan", ":", ",", ".", "1.", "2.", "-", "#", "A.", "no", "gout", "\n", "\r\n", "\t", "İ", "?", "(s)"]


@given(st.lists(st.tuples(st.sampled_from(PIECES) | st.text(max_size=3), st.sampled_from(["", " ", "  "]))))
def test_the_parts_of_any_text_are_in_order(pieces):
    text = "".join(piece + space for piece, space in pieces)
    reading = Reading(text)
    for parts in (reading.sections, reading.sentences, reading.items):
        offsets = [0, *(offset for each in parts for offset in (each.start, each.end)), len(text)]
        assert offsets == sorted(offsets)

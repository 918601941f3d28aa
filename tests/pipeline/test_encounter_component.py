import json
import pickle
import random
import textwrap
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_ncl import Encounter, NclError

NOTES = [case["text"] for case in srsly.read_jsonl(Path(__file__).parents[1] / "encounter/cases.jsonl")]
DOUBT = "HPI: Cough.\nAssessment: Probable pneumonia."


def make_nlp(linker=None, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions")
    nlp.add_pipe("ncl_linker", config=linker or {})
    nlp.add_pipe("ncl_encounter", config=config)
    return nlp


def codes(doc):
    return [each.code for each in doc._.ncl_encounter.codes]


@pytest.fixture(scope="module")
def nlp():
    return make_nlp()


@pytest.fixture(scope="module")
def encounters(nlp):
    return [nlp(note)._.ncl_encounter for note in NOTES]


def test_the_setting_overrides_the_guess(nlp):
    inpatient = make_nlp(setting="inpatient")(DOUBT)
    assert (codes(nlp(DOUBT)), nlp(DOUBT)._.ncl_encounter.setting) == (["R05.9"], "outpatient")
    assert (codes(inpatient), inpatient._.ncl_encounter.setting) == (["J18.9"], "inpatient")


def test_an_unknown_setting_is_named():
    with pytest.raises(NclError, match="'clinic'; choose from auto, outpatient, inpatient"):
        make_nlp(setting="clinic")


def test_it_needs_a_linker():
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_encounter")
    with pytest.raises(NclError, match="ncl_linker before it"):
        nlp("Asthma.")


@pytest.mark.parametrize("text", ["", " \n", "...", "Assessment:", "Thank you."])
def test_an_empty_note_gives_an_empty_list(nlp, text):
    assert codes(nlp(text)) == []


def test_a_doc_that_was_not_coded_has_none():
    assert spacy.blank("en")("Asthma.")._.ncl_encounter is None


def test_it_survives_docbin_and_json(nlp, encounters):
    stored = DocBin(docs=nlp.pipe(NOTES), store_user_data=True).to_bytes()
    read = [doc._.ncl_encounter for doc in DocBin().from_bytes(stored).get_docs(spacy.blank("en").vocab)]
    assert read == encounters
    assert isinstance(read[0], Encounter)
    assert json.loads(json.dumps(read[0].to_dict())) == read[0].to_dict()


def test_processes_and_batches_change_nothing(nlp, encounters):
    assert [doc._.ncl_encounter for doc in nlp.pipe(NOTES, n_process=2, batch_size=5)] == encounters


def test_a_saved_and_a_pickled_pipeline_code_the_same(nlp, encounters, tmp_path):
    nlp.to_disk(tmp_path)
    for copy in (spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert copy(NOTES[0])._.ncl_encounter == encounters[0]


def test_a_newer_format_is_refused(nlp):
    doc = nlp("Asthma.")
    doc.user_data["._.", "ncl_encounter", None, None]["format_version"] = 2
    with pytest.raises(NclError, match="upgrade"):
        _ = doc._.ncl_encounter


def test_another_code_set_is_selected_and_says_what_did_not_run():
    doc = make_nlp({"pretrained": "icd9cm"})("HPI: Headache. No fever.\nAssessment:\n1. Hypertension.\n2. CKD stage 4.")
    assert codes(doc) == ["401.9", "585.4"]
    assert "not applied" in doc._.ncl_encounter.notice


def test_the_code_filter_holds_for_combinations_too():
    doc = make_nlp({"exclude_codes": ["I12", "Z79"]})("Meds: aspirin\nAssessment:\n1. Hypertension.\n2. CKD stage 4.")
    assert sorted(codes(doc)) == ["I10", "N18.4"]


def test_spacing_changes_no_code(nlp, encounters):
    for note, encounter in zip(NOTES, encounters, strict=True):
        spaced = textwrap.indent(note.replace(" ", "  "), "  ").replace("\n", "\r\n")
        assert codes(nlp(spaced)) == [each.code for each in encounter.codes]


def test_any_jumble_of_notes_gives_a_sound_claim(nlp):
    shuffler, ontology = random.Random(0), nlp.get_pipe("ncl_linker").ontology
    lines = [line for note in NOTES for line in note.splitlines()]
    for doc in nlp.pipe("\n".join(shuffler.sample(lines, 12)) for _ in range(60)):
        reported = doc._.ncl_encounter.codes
        assert [each.role for each in reported].count("primary") == min(len(reported), 1)
        assert all(ontology[each.code].billable and 0 <= each.confidence <= 1 for each in reported)
        assert all(0 <= start < end <= len(doc.text) for each in reported for start, end in each.evidence)

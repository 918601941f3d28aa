"""Answers that are more than a code: further codes, an assertion, a confirmation."""

import csv
import io
from types import SimpleNamespace

import pytest
import spacy
from conftest import link_one
from feedback_support import answered, attached, cli, exported, give, give_rows, queue

from spacy_ncl import Mention, NclError
from spacy_ncl.training.update import run


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture(scope="module")
def nlp():
    """It runs COM-AID on every mention, so that `max_loss=0` pools them all."""
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions")
    nlp.add_pipe("ncl_linker", config={"ranker": {"@misc": "spacy_ncl.LikelihoodRanker.v1", "shared_words": "keep"}})
    return nlp


def assertions(nlp, *notes):
    return [ent._.ncl.assertion for doc in nlp.pipe(notes) for ent in doc.ents if "hyperkalemia" in ent.text.lower()]


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("cells", "additional"),
    [
        ({"code": "e1122", "additional": "n18.4|Z79.4"}, ("N18.4", "Z79.4")),
        ({"code": "E11.22 + N18.4", "additional": "Z79.4; E11.22"}, ("N18.4", "Z79.4")),
        ({"code": "E11.22", "additional": ""}, ("N18.9",)),
        ({"code": "E11.22", "additional": "None"}, ()),
    ],
)
def test_further_codes_reach_the_link_and_come_back_from_the_export(store, tmp_path, cells, additional):
    give_rows(store, {"text": "zorvex", "assertion": "Uncertain"} | cells)
    cli("feedback", "export", store, "--output", tmp_path / "exported.csv")
    cli("feedback", "import", tmp_path / "copy.db", tmp_path / "exported.csv")
    for each in (store, tmp_path / "copy.db"):
        link = link_one(attached(each), "zorvex")
        assert (link.code, link.additional, link.assertion) == ("E11.22", additional, "uncertain")


def test_the_first_releases_columns_keep_their_places(store):
    give(store, {"zorvex": "I10"})
    assert list(exported(store)[0])[:7] == ["text", "code", "description", "seen", "reviewer", "answered_at", "release"]


def test_the_patient_chooses_the_form_of_further_codes_too(store):
    give_rows(store, {"text": "zorvex", "code": "S93.401A", "additional": "S93.402A|N40.0"})
    link = link_one(attached(store), Mention("zorvex", sex="female", encounter="subsequent"))
    assert (link.code, link.additional, link.needs_review) == ("S93.401D", ("S93.402D",), True)


def test_answers_with_one_result_agree_and_others_are_disputed(store):
    give_rows(store, *({"text": text, "code": "G30.9"} for text in ("zorvex", "quibbalt", "plimnor")))
    same = {"text": "zorvex", "code": "G30.9", "additional": "F02.80", "assertion": "present"}
    others = [same | {"text": "quibbalt", "additional": "F02.818"}, same | {"text": "plimnor", "assertion": "family"}]
    give_rows(store, same, *others, reviewer="Ben")
    assert answered(store) == {"zorvex": "G30.9"}
    assert exported(store, "--pending")[0]["answers"] == "Ana: G30.9; Ben: G30.9 + F02.818"


@pytest.mark.parametrize("options", [[], ["--split"]])
def test_a_cell_that_was_given_several_codes_is_neither_cut_nor_flagged(store, tmp_path, options):
    give_rows(store, {"text": "asthma; gout", "code": "J45.909", "additional": "M10.9", "assertion": "historical"})
    (tmp_path / "in.csv").write_text("id,dx\n1,Asthma; gout\n")
    (row,) = table(cli("table", tmp_path / "in.csv", "--column", "dx", "--feedback", store, *options))
    cells = [row[f"ncl_{name}"].lower() for name in ("code", "additional", "assertion", "needs_review", "reason")]
    assert cells == ["j45.909", "m10.9", "historical", "false", ""]


def test_the_notes_command_keeps_context_when_asked_and_gives_further_codes(store, tmp_path):
    (tmp_path / "note.txt").write_text("Seen today. Hx of stroke since May. Has ckd 5.")
    give_rows(store, {"text": "ckd 5", "code": "I12.0", "additional": "N18.5"})
    options = ["--feedback", store, "--feedback-context", 2, "--threshold", 1, "--format", "csv"]
    assert table(cli("notes", tmp_path / "note.txt", *options))[-1]["additional"] == "N18.5"
    (row,) = exported(store, "--pending")
    assert (row["text"], row["context"]) == ("history of stroke", "Hx of [stroke] since May")


def test_an_assertion_of_the_wording_gives_way_to_a_denial_around_it(store, nlp):
    nlp.get_pipe("ncl_linker").use_feedback(store)
    notes = ["Has hyperkalemia.", "No hyperkalemia.", "Mother has hyperkalemia."]
    give_rows(store, {"text": "hyperkalemia", "code": "E87.5", "assertion": "uncertain"})
    assert assertions(nlp, *notes) == ["uncertain", "negated", "family"]
    give_rows(store, {"text": "hyperkalemia", "code": "E87.5", "assertion": "present"})
    assert assertions(nlp, *notes) == ["present", "negated", "family"]


def test_a_wording_that_was_read_as_a_denial_can_be_made_present(store):
    give_rows(store, {"text": "no zorvex", "code": "R21", "assertion": "present"}, {"text": "zorvex", "code": "R21"})
    links = attached(store).link(["No zorvex", "denies zorvex"])
    assert [link.assertion for link in links] == ["present", "negated"]


def test_an_assertion_replaces_the_triggers_inside_a_span_and_no_others(store):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DX", "pattern": "possible hyperkalemia"}])
    nlp.add_pipe("ncl_linker").use_feedback(store)
    notes = [f"{lead} possible hyperkalemia." for lead in ("Has", "Mother has", "Denies")]
    assert assertions(nlp, notes[0]) == ["uncertain"]
    give_rows(store, {"text": "possible hyperkalemia", "code": "E87.5", "assertion": "present"})
    assert assertions(nlp, *notes) == ["present", "family", "negated"]


@pytest.mark.parametrize(
    ("note", "given", "corrected", "elsewhere"),
    [
        ("Denies hyperkalemia in vain.", "negated", "present", {"Denies hyperkalemia.": "negated"}),
        ("It shows hyperkalemia by error.", "present", "negated", {"It shows hyperkalemia again.": "present"}),
        # The same two tokens on either side, and a denial further off.
        ("Labs that show hyperkalemia.", "present", "uncertain", {"No labs that show hyperkalemia.": "negated"}),
    ],
)
def test_an_assertion_in_context_applies_there_alone(store, nlp, note, given, corrected, elsewhere):
    linker = nlp.get_pipe("ncl_linker")
    linker.use_feedback(store, max_loss=0, context=2)
    nlp(note)
    (row,) = exported(store, "--pending")
    assert row["given_assertion"] == given
    give_rows(store, row | {"code": "E87.5", "assertion": corrected})
    linker.use_feedback(store)
    assert assertions(nlp, note, note.replace(" ", "  "), *elsewhere) == [corrected, corrected, *elsewhere.values()]
    assert link_one(linker, "hyperkalemia").assertion == "present"


def test_an_assertion_for_a_context_that_the_store_lacks_is_not_applied_everywhere(store):
    row = {"text": "zorvex", "code": "I10", "assertion": "negated", "assertion_scope": "context"}
    assert "Assertions left out: 1" in give_rows(store, row)
    assert link_one(attached(store), "zorvex").assertion == "present"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"additional": "N18"}, "line 2 .* not one billable code"),
        ({"code": "I10|I15.9"}, "Line 2 .* either of two"),
        ({"assertion": "Mrs Abernathy"}, "Line 2 .* unknown assertion"),
        ({"confirmed": "perhaps"}, "Line 2 .* unknown confirmed"),
        ({"code": "", "assertion": "negated"}, "Line 2 .* no code"),
        ({"code": "NIL", "additional": "I10"}, "Line 2 .* no diagnosis"),
    ],
)
def test_a_bad_cell_is_named_by_its_line(store, cells, cause):
    with pytest.raises(NclError, match=cause) as caught:
        give_rows(store, {"text": "zorvex", "code": "I10"} | cells)
    assert "Abernathy" not in str(caught.value)


def test_retraining_leaves_out_what_a_model_would_learn_wrongly(store, monkeypatch):
    lessons = SimpleNamespace()

    def note_the_lessons(base, answers, *_, **__):
        lessons.texts = {text for text, _ in answers}
        raise NclError("Enough.")

    def taught():
        with pytest.raises(NclError, match="Enough"):
            cli("feedback", "retrain", store, "--min-answers", 1)
        return lessons.texts

    monkeypatch.setattr(run, "retrain", note_the_lessons)
    queue(store, {"weak heart": "I50.9", "tired heart": "I50.9"})
    slip = {"text": "weak heart", "code": "S72.001A"}
    rows = [
        {"text": "tired heart", "code": "I42.9"},
        {"text": "zorvex", "code": "E11.22", "additional": "N18.4"},
        {"text": "quibbalt", "code": "R05.9", "additional": "R50.9"},
        {"text": "plimnor", "code": "I10", "assertion": "negated"},
    ]
    assert "Far from the linker's candidates: 1" in give_rows(store, slip, *rows)
    assert link_one(attached(store), "weak heart").code == "S72.001A"
    assert exported(store)[0]["confirmed"] == "no"
    assert taught() == {"tired heart", "zorvex"}
    give_rows(store, slip | {"confirmed": "Yes"})
    assert taught() == {"weak heart", "tired heart", "zorvex"}

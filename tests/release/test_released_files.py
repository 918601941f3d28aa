"""What users stored with release 5150129 opens whole. `write_stored.py` wrote the files, and what it read from them.

A failure here is a broken promise: change the package, not the test or the archive.
"""

import csv
import io
import json
import pickle
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin, Span
from spacy.training import Example

from spacy_ncl import Candidate, Equivalent, Link, Mention, NclError

RELEASE = "5150129"
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(HERE / f"stored/{RELEASE}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


@pytest.fixture
def unpickle(stored):
    return lambda name: pickle.loads((stored / f"pickles/{name}.pickle").read_bytes())


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["spacy-ncl", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            sys.exit(entry_points(group="console_scripts")["spacy-ncl"].load()())
        assert not stop.value.code
        return capsys.readouterr().out

    return run


def new_linker(**settings):
    return spacy.blank("en").add_pipe("ncl_linker", config=settings)


def assert_holds(now, then):
    """Everything that was there still is. Keys may have been added."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for each_now, each_then in zip(now, then, strict=True):
            assert_holds(each_now, each_then)
    else:
        assert now == then


def assert_same_links(linker, then):
    links = list(linker.link(each["text"] for each in then["links"]))
    for link, earlier in zip(links, then["links"], strict=True):
        same = ("code", "description", "ancestors", "reason", "system", "release")
        assert_holds(link.to_dict(), {field: earlier[field] for field in same})
        assert link.confidence == pytest.approx(earlier["confidence"], abs=0.05)
    return links


def assert_same_ents(nlp, then):
    assert [[ent.text, ent.kb_id_] for ent in nlp(then["note"]).ents] == then["ents"]


def assert_is_the_tiny_pipeline(nlp, then):
    links = assert_same_links(nlp.get_pipe("ncl_linker"), then)
    assert max(len(link.candidates) for link in links) == 3
    assert_same_ents(nlp, then)


def test_a_built_model(stored, expected, command):
    linker = new_linker(pretrained=str(stored / "model"))
    assert_same_links(linker, expected["tiny"])
    assert set(linker.ontology) == {"P", "001", "002", "003", "004", "005"}
    info = json.loads(command("info", "--model", stored / "model", "--json"))
    may_change = ("spacy_ncl_version", "format_version", "path")
    assert_holds(info, {key: value for key, value in expected["info"].items() if key not in may_change})


def test_a_saved_pipeline_and_saving_it_again(stored, expected, tmp_path):
    nlp = spacy.load(stored / "pipeline")
    assert_is_the_tiny_pipeline(nlp, expected["tiny"])
    nlp.to_disk(tmp_path / "again")
    assert_is_the_tiny_pipeline(spacy.load(tmp_path / "again"), expected["tiny"])


def test_a_saved_pipeline_as_the_model_of_a_command(stored, command):
    link = json.loads(command("link", "hedache", "--model", stored / "pipeline", "--format", "jsonl"))
    assert link["code"] == "002" and len(link["candidates"]) <= 3


def test_a_pipeline_as_bytes(stored, expected):
    nlp = spacy.util.load_model_from_config(spacy.util.load_config(stored / "pipeline/config.cfg"))
    assert_is_the_tiny_pipeline(nlp.from_bytes((stored / "pipeline.bytes").read_bytes()), expected["tiny"])


@pytest.mark.parametrize(
    ("system", "release", "codes"),
    [("icd10cm", "2026-04", ["N18.5", "S93.402A", None]), ("icd9cm", "2015", ["585.5", "845.00", None])],
)
def test_the_bundled_models(system, release, codes, tmp_path):
    """They are too large to store twice, so they come from the repository's history."""
    git = ["git", "-c", "safe.directory=*", "-C", HERE.parent.parent]
    if not shutil.which("git") or subprocess.run([*git, "cat-file", "-e", RELEASE], capture_output=True).returncode:
        pytest.skip(f"this copy has no git history that reaches {RELEASE}")
    folder = subprocess.check_output([*git, "archive", f"{RELEASE}:spacy_ncl/models/{system}"])
    with tarfile.open(fileobj=io.BytesIO(folder)) as archive:
        archive.extractall(tmp_path, filter="data")
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions", config={"pretrained": str(tmp_path)})
    linker = nlp.add_pipe("ncl_linker", config={"pretrained": str(tmp_path)})
    links = list(linker.link(["ckd 5", "L ankle sprain", "metformin 500 mg"]))
    assert [(link.code, link.system, link.release) for link in links] == [(code, system, release) for code in codes]
    assert [ent.kb_id_ for ent in nlp("Known ckd 5.").ents] == codes[:1]


def read_doc(stored):
    (doc,) = DocBin().from_disk(stored / "docs.spacy").get_docs(spacy.blank("en").vocab)
    return doc


def test_links_in_a_docbin_and_in_a_pickled_doc(stored, expected, unpickle):
    new_linker(pretrained="icd9cm", extension="icd9")
    for doc in (read_doc(stored), unpickle("doc")):
        ents = [
            {"text": ent.text, "kb_id": ent.kb_id_, "ncl": ent._.ncl.to_dict(), "icd9": ent._.icd9.to_dict()}
            for ent in doc.ents
        ]
        assert_holds(ents, expected["ents"])


def test_found_mentions_in_a_docbin_still_guide_a_linker(stored, expected):
    """The assertions, the history codes and the "nausea" of "n/v/d" were read by the release's `ncl_mentions`."""
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_linker", config={"extension": "again"})
    links = [ent._.again for ent in nlp(read_doc(stored)).ents]
    assert [(link.code, link.assertion) for link in links] == [
        (ent["kb_id"], ent["ncl"]["assertion"]) for ent in expected["ents"]
    ]


def test_pickled_values(expected, unpickle):
    values = unpickle("values")
    link = values["link"]
    assert isinstance(link, Link) and isinstance(link.candidates[0], Candidate)
    # A field that was added since must be readable too, and `to_dict` and `repr` read them all.
    assert_holds(link.to_dict(), expected["link"])
    assert "G30.9" in repr(link) and pickle.loads(pickle.dumps(link)) == link
    assert values["candidate"] == link.candidates[0]
    assert values["mention"] == Mention("ankle sprain", age=19, sex="male", encounter="subsequent")
    assert values["equivalent"] == Equivalent(("785.52", "995.92"), "icd9cm", True, True, "gems")
    assert (values["concept"].code, values["concept"].ancestors) == ("N18.5", ("N18", "N17-N19", "N00-N99"))
    assert values["note"].kind == "excludes1"
    assert isinstance(values["error"], NclError) and str(values["error"]) == "There is no model."


def test_a_pickled_code_set(unpickle):
    ontology = unpickle("ontology")
    assert ontology.children("P") == ("001", "002") and ontology["002"].description == "Headache"
    assert ontology.search("asthma")[0].code == "003" and ontology.notes("003") == ()


@pytest.mark.parametrize("name", ["default", "with_feedback"])
def test_a_pickled_pipeline_that_names_a_bundled_model(name, expected, unpickle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nlp, then = unpickle(name), expected[name]
    links = nlp.get_pipe("ncl_linker").link(each["text"] for each in then["links"])
    assert [link.code for link in links] == [each["code"] for each in then["links"]]
    assert_same_ents(nlp, then)
    assert nlp("zorvex syndrome").text and not list(tmp_path.iterdir()), "a pickle has no store"


def test_a_pickled_pipeline_keeps_every_setting(expected, unpickle):
    nlp, then = unpickle("every_function"), expected["every_function"]
    texts = [each["text"] for each in then["links"]]
    configured = spacy.util.load_model_from_config(nlp.config, auto_fill=True)
    links = list(nlp.get_pipe("ncl_linker").link(texts))
    assert links == list(configured.get_pipe("ncl_linker").link(texts))
    assert all(0 < len(link.candidates) <= 7 and link.candidates[0].loss is not None for link in links)
    assert_same_ents(nlp, then)
    assert [ent._.dx.assertion for ent in nlp(then["note"]).ents] == ["present", "negated"]


def test_a_pickled_pipeline_that_holds_its_model(expected, unpickle, tmp_path):
    nlp = unpickle("tiny")
    assert_is_the_tiny_pipeline(nlp, expected["tiny"])
    assert_is_the_tiny_pipeline(pickle.loads(pickle.dumps(nlp)), expected["tiny"])
    nlp.to_disk(tmp_path / "saved")
    assert_is_the_tiny_pipeline(spacy.load(tmp_path / "saved"), expected["tiny"])


def test_a_pipeline_that_was_pickled_during_training_trains_on(expected, unpickle):
    nlp = unpickle("tuned")
    with pytest.warns(UserWarning, match="stale"):
        assert_is_the_tiny_pipeline(nlp, expected["tuned"])
    gold = nlp.make_doc("sore head")
    gold.ents = [Span(gold, 0, 2, "PROBLEM", kb_id="002")]
    first, second = (nlp.update([Example(nlp.make_doc(gold.text), gold)])["ncl_linker"] for _ in range(2))
    assert 0 < second < first


@pytest.fixture
def store(stored, tmp_path):
    return shutil.copy(stored / "feedback.db", tmp_path)


def rows(table):
    """Without the release, which is that of the model that reads the store."""
    return [row | {"release": ""} for row in csv.DictReader(io.StringIO(table), delimiter="\t")]


def test_a_feedback_store_keeps_its_answers_and_its_queue(store, expected, command):
    assert_holds(rows(command("feedback", "export", store)), rows(expected["answers"]))
    assert_holds(rows(command("feedback", "export", store, "--pending")), rows(expected["pending"]))


def test_a_feedback_store_guides_a_linker_and_takes_more(store, command, tmp_path):
    linker = new_linker()
    linker.use_feedback(store)
    texts = ["Sugar trouble", "bad knees", "see above", "weak heart", "tummy trouble", "zorvex"]
    agreed, settled, no_diagnosis, disputed, undone, _ = linker.link(texts)
    assert (agreed.code, agreed.confidence, settled.code) == ("E11.9", 1, "M25.569")
    assert no_diagnosis.reason == "not_a_diagnosis" and disputed.needs_review and undone.confidence < 1

    (tmp_path / "more.csv").write_text("text,code\nweak heart,I50.9\n")
    command("feedback", "import", store, tmp_path / "more.csv", "--reviewer", "Ben")
    assert next(linker.link(["weak heart"])).confidence == 1, "Ben replaces his own answer, and now agrees with Ana"
    pending = rows(command("feedback", "export", store, "--pending"))
    assert [row["seen"] for row in pending if row["text"] == "zorvex"] == ["2"]


def test_a_feedback_store_keeps_its_promoted_model(stored, command, tmp_path):
    store = shutil.copy(stored / "retrained.db", tmp_path)
    shutil.copytree(stored / "retrained.db.models", tmp_path / "retrained.db.models")
    linker = new_linker(pretrained=str(stored / "model"))
    linker.use_feedback(store)
    assert next(linker.link(["lungs wheezy"])).code == "003"
    command("feedback", "rollback", store, "--model", stored / "model")
    assert [link.code for link in linker.link(["lungs wheezy", "wheezy lungs"])] == [None, "003"]

import json
import pickle
import shutil

import pytest
import spacy
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_ncl import NclError, Trigger
from spacy_ncl.cli.main import app
from spacy_ncl.context.rules import Rules
from spacy_ncl.pipeline.reading import reading_of

NOTE = "Arrived sans fever. Her oma has gout. Query asthma.\nKin:\nStroke"
OWN = {
    "triggers.tsv": "# Ours.\nsans|bereft of\tnegated\tlist\nquery\tall\toff\n",
    "relatives.tsv": "oma\trelative\n",
    "headings.tsv": "(next of)? kin\tfamily_history\n",
}


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions", config=config)
    nlp.add_pipe("ncl_linker")
    return nlp


def assertions(nlp):
    return [ent._.ncl.assertion for ent in nlp(NOTE).ents]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "rules").mkdir()
    for name, text in OWN.items():
        # As Excel saves "Unicode text".
        (tmp_path / "rules" / name).write_text(text, encoding="utf-16", newline="\r\n")
    return tmp_path / "rules"


def test_rows_add_and_override_and_are_saved_with_the_pipeline(folder, tmp_path):
    assert assertions(pipeline()) == ["present", "present", "uncertain", "present"]
    nlp, expected = pipeline(rules=str(folder)), ["negated", "family", "present", "family"]
    assert assertions(nlp) == expected
    nlp.to_disk(tmp_path / "saved", exclude=["ncl_linker"])
    pickled, as_bytes = pickle.dumps(nlp.get_pipe("ncl_mentions")), nlp.get_pipe("ncl_mentions").to_bytes()
    stored = DocBin(docs=[nlp(NOTE)], store_user_data=True).to_bytes()
    shutil.rmtree(folder)
    loaded = spacy.load(tmp_path / "saved", exclude=["ncl_linker"]).get_pipe("ncl_mentions")
    for each in (loaded, pickle.loads(pickled), nlp.create_pipe("ncl_mentions").from_bytes(as_bytes)):
        doc = nlp.get_pipe("ncl_linker")(each(nlp.make_doc(NOTE)))
        assert [ent._.ncl.assertion for ent in doc.ents] == expected
    (doc,) = DocBin().from_bytes(stored).get_docs(nlp.vocab)
    assert reading_of(doc).sections[-1].kind == doc.ents[-1]._.ncl.section == "family_history"
    assert doc.ents[0]._.ncl.triggers == (Trigger("sans", 8, 12),)


def test_the_link_command_takes_them(folder):
    result = CliRunner().invoke(app, ["link", "sans fever", "--rules", str(folder), "--format", "jsonl"])
    link = json.loads(result.stdout)
    assert (link["code"], link["assertion"]) == ("R50.9", "negated")
    assert link["triggers"] == [{"text": "sans", "start": 0, "end": 4}]


def test_the_table_command_takes_them(folder):
    arguments = ["table", "-", "--column", "dx", "--split", "--rules", str(folder)]
    result = CliRunner().invoke(app, arguments, input='{"dx": "sans fever or cough, headache"}')
    assert {json.loads(line)["ncl_assertion"] for line in result.stdout.splitlines()} == {"negated"}


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("triggers.tsv", "sans negated list", "3 values"),
        ("triggers.tsv", "sans\tdenied\tlist", "meaning is 'denied'"),
        ("triggers.tsv", "sans\tnegated\tforward", "reach is 'forward'"),
        ("triggers.tsv", "(sans\tnegated\tlist", "brackets"),
        ("triggers.tsv", "sans {drug}\tnegated\tlist", "braces"),
        ("triggers.tsv", "(a|b|c) " * 30 + "\tnegated\tlist", "fewer choices"),
        ("headings.tsv", "kin\tfamily", "kind is 'family'"),
        ("relatives.tsv", "oma", "2 values"),
    ],
)
def test_a_bad_row_is_named(tmp_path, name, row, cause):
    (tmp_path / name).write_text(f"# Ours.\n\n{row}\n")
    with pytest.raises(NclError, match=rf"{name}, line 3: .*{cause}"):
        Rules.read(tmp_path)


@pytest.mark.parametrize("name", [None, "trigger.tsv"])
def test_a_folder_without_rules_is_refused(tmp_path, name):
    if name:
        (tmp_path / name).write_text("sans\tnegated\tlist\n")
    with pytest.raises(NclError, match="triggers.tsv"):
        pipeline(rules=str(tmp_path))("Has gout.")

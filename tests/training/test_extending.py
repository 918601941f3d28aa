"""`build --from`. The bundled model is first moved to a small release, so that every later build is quick."""

import json
import random
import re
import stat

import pytest
from conftest import make_linker
from toy_sources import index_files, tabular_xml, write_zip
from typer.testing import CliRunner

from spacy_ncl import NclError
from spacy_ncl.arrays import unpack_json
from spacy_ncl.candidates.disck import Templates
from spacy_ncl.cli.main import app
from spacy_ncl.model.bundle import CARD, Bundle, locate

UNCHANGED = {
    "ckd 5": "N18.5",
    "htn": "I10",
    "high potassium": "E87.5",
    "rt knee pain": "M25.561",
    "twisted left ankle": "S93.402A",
    "t2dm": "E11.9",
    "kidney stone": "N20.0",
    "mother had breast cancer": "Z80.3",
}


def diag(code, title, *inside):
    return f"<diag><name>{code}</name><desc>{title}</desc>{''.join(inside)}</diag>"


def next_tabular():
    """Invented changes of every kind."""
    edits = {
        "D50.1": lambda title: "",
        "E87.6": lambda title: (
            diag("E87.6", title)
            + diag("E87.7", "Zorblaxemia", "<inclusionTerm><note>Quenby-Harlow syndrome</note></inclusionTerm>")
        ),
        "N20.1": lambda title: diag("N20.1", "Ureteral vexolith") + diag("N20.2", "Staghorn calculus"),
        "R10.0": lambda title: diag("R10.0", title) + diag("R10.2", "Metformin"),
        "N18.4": lambda title: diag(
            "N18.4", title, diag("N18.40", f"{title}, unspecified"), diag("N18.41", f"{title}, progressive")
        ),
        "Z85.3": lambda title: diag(
            "Z85.3", title, diag("Z85.31", "Personal history of phyllodes tumor"), diag("Z85.39", f"Other {title}")
        ),
    }
    xml = tabular_xml("2027")
    for code, edit in edits.items():
        old = re.search(rf"<diag><name>{code}</name><desc>(.*?)</desc>.*?</diag>", xml, re.DOTALL)
        xml = xml.replace(old[0], edit(old[1]))
    return xml


def next_release(path):
    files = index_files("2027")
    entry = "<mainTerm><title>Glimmerfoot</title><code>E87.7</code></mainTerm>"
    files["files/a.xml"] = files["files/a.xml"].replace("</letter>", f"{entry}</letter>")
    return write_zip(path, files | {"files/index.xml": next_tabular()})


def cli(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def codes(model, *texts):
    return [link.code for link in make_linker(pretrained=str(model)).link(texts)]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    release = write_zip(folder / "cdc.zip", index_files() | {"list.xml": tabular_xml()})
    cli("build", "--from", "icd10cm", "--release", release, "--output", folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def next_build(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("next")
    result = cli("build", "--from", small, "--release", next_release(folder / "cdc.zip"), "--output", folder / "model")
    return folder / "model", result.stdout


@pytest.fixture
def later(next_build):
    return next_build[0]


def test_unchanged_codes_keep_their_wordings(small, later):
    assert codes(small, *UNCHANGED) == codes(later, *UNCHANGED) == list(UNCHANGED.values())


def test_a_new_code_is_reached_by_its_title_its_terms_and_the_index(small, later):
    texts = ["zorblaxemia", "severe zorblaxemmia", "Quenby Harlow", "glimmerfoot", "e877"]
    assert codes(later, *texts) == ["E87.7"] * len(texts)
    assert "E87.7" not in codes(small, *texts)


def test_a_new_code_takes_its_wording_from_an_old_one_or_from_no_code(small, later):
    assert codes(small, "staghorn calculus", "metformin") == ["N20.0", None]
    assert codes(later, "staghorn calculus", "metformin") == ["N20.2", "R10.2"]


def test_a_retitled_code_answers_to_both_titles(later):
    assert codes(later, "vexolith", "calculus of ureter") == ["N20.1", "N20.1"]


def test_a_split_code_hands_on_its_wordings(later):
    assert codes(later, "ckd iv", "progressive ckd stage 4") == ["N18.40", "N18.41"]


def test_history_and_companion_codes_follow_a_split(later):
    history, diabetes = make_linker(pretrained=str(later)).link(["hx of left breast cancer", "t2dm with ckd stage 4"])
    assert history.code == "Z85.39"
    assert (diabetes.code, diabetes.additional) == ("E11.22", ("N18.40",))


def test_no_retired_code_is_returned_or_left_in_a_table(later):
    linker = make_linker(pretrained=str(later), threshold=0)
    billable = set(linker.ontology._billable_codes())
    texts = ["Plummer-Vinson syndrome", "D50.1", "N18.4", "covid", "hx of pneumonia", "family hx of ckd", "alzheimers"]
    for link in linker.link(texts):
        assert link.release == "2027"
        assert {link.code, *link.additional, *(each.code for each in link.candidates)} <= billable | {None}
    tables = unpack_json(Bundle.read(later)["rules"]["tables"])
    named = {code for _, *history in tables["history"] for code in history} - {"-"}
    named |= {code for _, *groups in tables["companions"] for group in groups for code in group}
    assert {"Z85.39", "N18.41"} <= named <= billable


def test_disck_keeps_the_words_of_each_codes_mentions(later):
    """In the bundled model, mentions of the stages of kidney disease give their GFR."""
    model = Bundle.read(later)
    features = list(Templates(model).of_concepts())
    assert len(model["disck"]["mention_word_counts"]) == len(model.families)
    having = [code for code in ("I10", "N18.40", "N18.5") if ("word", "gfr") in features[model.families.find(code)]]
    assert having == ["N18.40", "N18.5"]
    linker = make_linker(pretrained=str(later), candidates={"@misc": "spacy_ncl.DiscKCandidates.v1"})
    assert [link.code for link in linker.link(["ckd 5", "zorblaxemia"])] == ["N18.5", "E87.7"]


def test_it_prints_what_changed(next_build):
    model, printed = next_build
    assert "From release 2026 to 2027" in printed and "7 added, 3 retired, 1 retitled" in printed
    for text in (printed, (model / CARD).read_text()):
        assert "E87.7  Zorblaxemia" in text and "D50.1  Sideropenic dysphagia (now D50.8)" in text
        assert "patient data" not in text
    info = cli("info", "--json", "--model", model, "--date-of-service", "2026-10-01")
    assert not info.stderr and json.loads(info.stdout)["metrics"] is None


def test_the_same_release_changes_no_vector(small, tmp_path):
    result = cli("build", "--from", small, "--release", small.parent / "cdc.zip", "-o", tmp_path / "model")
    assert "0 added, 0 retired, 0 retitled" in result.stdout
    before, after = (Bundle.read(each).checksums() for each in (small, tmp_path / "model"))
    assert all(before[f"{part}.safetensors"] == after[f"{part}.safetensors"] for part in ("vectors", "rules"))


def test_an_unpacked_release_without_an_index(small, tmp_path):
    (tmp_path / "cdc/inner").mkdir(parents=True)
    (tmp_path / "cdc/inner/x.XML").write_text(next_tabular(), "utf-8-sig")
    result = cli("build", "--from", small, "--release", tmp_path / "cdc", "-o", tmp_path / "model")
    assert "holds no index" in result.stderr and codes(tmp_path / "model", "zorblaxemia") == ["E87.7"]


def test_aliases_are_learned_and_unknown_codes_reported(small, tmp_path):
    rows = ["Text;Code", "frobnitz;n186", "secret one;D50.1", "wobble hoof;S93.409", "secret two;N18", "blixemia;E87.7"]
    rows += ["hyperkalemia;E87.6", "kidney trouble;NIL"]
    (tmp_path / "rows.csv").write_text("\r\n".join(rows), "utf-16")
    model, options = (
        tmp_path / "model",
        ["--release", next_release(tmp_path / "a.zip"), "--aliases", tmp_path / "rows.csv"],
    )
    with pytest.warns(UserWarning) as warned:
        result = cli("build", "--from", small, *options, "-o", model)
    messages = [str(each.message) for each in warned if "rows.csv" in str(each.message)]
    assert [message.split()[1] for message in messages] == ["3", "5", "7"]
    assert not re.search("secret|frobnitz", result.output + "".join(messages))
    texts = ["frobnitz", "left wobble hoof", "blixemia", "hyperkalemia", "kidney trouble"]
    assert codes(model, *texts) == ["N18.6", "S93.402A", "E87.7", "E87.5", None]
    assert codes(model, *UNCHANGED) == list(UNCHANGED.values())
    for text in (result.stdout, (model / CARD).read_text(), cli("info", "-m", model).stdout):
        assert "patient data" in text
    assert stat.S_IMODE(model.stat().st_mode) == 0o700


def test_the_umls_adds_wordings_and_overrules_none(small, tmp_path):
    atoms = [("C1", "ICD10CM", "N18.6", "End stage renal disease"), ("C1", "MSH", "D1", "Frobnitz disease")]
    atoms += [("C1", "MSH", "D1", "htn"), ("C2", "MSH", "D2", "Blixemia")]
    lines = (f"{cui}|ENG|P|L|PF|S|Y|A||||{sab}|PT|{code}|{text}|0|N||\n" for cui, sab, code, text in atoms)
    (tmp_path / "MRCONSO.RRF").write_text("".join(lines))
    result = cli("build", "--from", small, "--umls", tmp_path / "MRCONSO.RRF", "-o", tmp_path / "model")
    assert "1 of 3 strings" in result.stdout and "patient data" not in result.stdout
    assert codes(tmp_path / "model", "frobnitz disease", "htn") == ["N18.6", "I10"]


def test_text_teaches_shorthand_that_is_used_like_its_word(small, tmp_path):
    """Each topic has words of its own around it. "Hqx" is used like pneumonia too, but is not short for it."""
    rng, words = random.Random(0), Bundle.read(small).vocabulary.words[500:1500]
    words = [word for word in words if word.isalpha() and word != "pneumonia"]
    topics = [(["pneumonia", "pnuia", "hqx"], words[:10]), (["pumn"], words[10:20])]
    topics += [([words[at]], words[at + 1 : at + 10]) for at in range(20, 300, 10)]
    lines = (
        " ".join([*rng.sample(around, 3), rng.choice(names), *rng.sample(around, 3)])
        for names, around in rng.choices(topics, k=4000)
    )
    (tmp_path / "notes.txt").write_text(".\n".join(lines))
    result = cli("build", "--from", small, "--text", tmp_path / "notes.txt", "-o", tmp_path / "model")
    assert "gave 1 short forms" in result.stdout and "patient data" in result.stdout and "pnuia" not in result.output
    assert codes(small, "pnuia") + codes(tmp_path / "model", "pnuia") == [None, "J18.9"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--from", "icd10cm"], "nothing to add"),
        (["--release", "index.zip"], "needs --from"),
        (["--from", "icd10cm", "codes.tsv"], "either a vocabulary"),
        (["--from", "icd10cm", "--release", "absent.zip"], "no file or folder absent.zip"),
        (["--from", "icd10cm", "--release", "index.zip"], "holds no tabular list"),
        (["--from", "icd10cm", "--release", "cut.zip"], "damaged or cut short"),
        (["--from", "icd10cm", "--release", "undated.xml"], "names no year"),
        (["--from", "icd10cm", "--release", "index.zip", "-o", locate("icd10cm")], "would replace"),
    ],
)
def test_a_mistake_is_refused_and_nothing_written(options, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = write_zip(tmp_path / "index.zip", index_files())
    (tmp_path / "cut.zip").write_bytes(index.read_bytes()[:-100])
    (tmp_path / "undated.xml").write_text(tabular_xml(""))
    with pytest.raises(NclError, match=cause):
        cli("build", "-o", "model", *options)
    assert not (tmp_path / "model").exists()

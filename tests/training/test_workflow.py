import json
import shutil
import zipfile

import pytest
import spacy
from conftest import ROOT, link_one, make_project, python, run_project

from spacy_ncl.arrays import unpack_lines
from spacy_ncl.model.bundle import Bundle


def test_the_workflow_gives_a_pipeline_that_links(project):
    nlp = spacy.load(project / "work/pipeline")
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "DX", "pattern": "ckd 5"}])
    assert [ent.kb_id_ for ent in nlp("Known ckd 5.").ents] == ["N18.5"]
    metrics = json.loads((project / "work/report/metrics.json").read_text())
    assert metrics["rows"] == 12
    assert metrics["accuracy"] >= 0.75
    assert f"{metrics['accuracy']:.3f}" in (project / "work/pipeline/ncl_linker/MODEL_CARD.md").read_text()


def test_absent_sources_are_named_in_one_line(tmp_path):
    project = make_project(tmp_path)
    shutil.rmtree(project / "data/icd10cm")
    (project / "data/cdc/index-and-tables.zip").unlink()
    output = run_project(project, "all", config="paper", sides="apart", train_steps=20)
    (line,) = [line for line in output.splitlines() if "absent" in line.replace(str(tmp_path), "")]
    assert all(name in line for name in ("index", "labelled", "dev", "test"))
    # With no dev files, held-out aliases stood in for them.
    assert "held_out_aliases" in output
    link = link_one(spacy.load(project / "work/pipeline").get_pipe("ncl_linker"), "hyperkalemia")
    assert (link.code, link.candidates[0].loss > 0) == ("E87.5", True)


def test_the_draft_lacks_some_aliases_and_the_model_has_them_all(project):
    def aliases(folder):
        return set(unpack_lines(Bundle.read(project / "work" / folder)["aliases"]["texts"]))

    assert aliases("prepared/draft") < aliases("prepared/model") == aliases("model")


def test_a_second_run_repeats_only_what_is_missing_and_gives_the_same_model(project):
    before = (project / "work/model/meta.json").read_text()
    (project / "work/parts/vectors.safetensors").unlink()
    shutil.rmtree(project / "work/trained")
    output = run_project(project, "all")
    skipped = {line.split("'")[1] for line in output.splitlines() if "Skipping" in line}
    assert {"collect", "prepare", "pretrain", "disck"} <= skipped
    assert not {"vectors", "train"} & skipped
    assert (project / "work/model/meta.json").read_text() == before


def test_the_packaged_wheel_loads_by_name(project, tmp_path):
    (wheel,) = project.glob("work/packages/en_ncl_icd10cm-*/dist/*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    script = "import spacy; print(next(spacy.load('en_ncl_icd10cm').get_pipe('ncl_linker').link(['esrd'])).code)"
    result = python("-c", script, cwd=tmp_path)
    assert result.stdout.strip() == "N18.6", result.stderr


def test_the_second_wheel_codes_a_whole_note(project, tmp_path):
    (wheel,) = project.glob("work/packages/en_ncl_icd10cm_notes-*/dist/*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    script = (
        "import spacy; nlp = spacy.load('en_ncl_icd10cm_notes'); doc = nlp('Assessment:\\n1. Hyperkalemia.');"
        "print(*nlp.pipe_names, *(each.code for each in doc._.ncl_encounter.codes))"
    )
    result = python("-c", script, cwd=tmp_path)
    assert result.stdout.split() == ["ncl_mentions", "ncl_linker", "ncl_encounter", "E87.5"], result.stderr


def test_the_bundle_step_copies_the_model_and_its_card(project, tmp_path):
    result = python("-m", "spacy_ncl.training", "bundle", project / "work", tmp_path / "models", tmp_path / "docs")
    assert result.returncode == 0, result.stderr
    expected = {path.name: path.read_bytes() for path in (project / "work/pipeline/ncl_linker").iterdir()}
    assert {path.name: path.read_bytes() for path in (tmp_path / "models/icd10cm").iterdir()} == expected


def test_fine_tuning_with_spacy_train_then_refit(project, toy_model, tmp_path):
    rows = {"the sugars": "E11.9", "dodgy kidneys": "N18.9", "gammy foot": "S93.409A", "salt sickness": "I10"}
    train = tmp_path / "train.tsv"
    train.write_text("".join(f"{text}\t{code}\n" for text, code in rows.items()))
    dev = project / "data/icd10cm/dev"
    result = python(
        *("-m", "spacy", "train", ROOT / "configs/finetune.cfg", "--output", tmp_path / "tuned"),
        *("--paths.train", train, "--paths.dev", dev, "--components.ncl_linker.pretrained", toy_model),
        *("--training.eval_frequency", 5),
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "NCL_ACCURACY" in result.stdout
    tuned = tmp_path / "tuned/model-last"
    with pytest.warns(UserWarning, match="stale"):
        link_one(spacy.load(tuned).get_pipe("ncl_linker"), "esrd")

    result = python("-m", "spacy_ncl.training", "refit", tuned, dev)
    assert result.returncode == 0, result.stderr
    assert link_one(spacy.load(tuned).get_pipe("ncl_linker"), "esrd").code == "N18.6"


def test_spacy_evaluate_scores_without_an_ner(project, tmp_path):
    nlp = spacy.blank("en")
    doc = nlp("Has esrd and low potassium.")
    doc.ents = [doc.char_span(4, 8, "DX", kb_id="N18.6"), doc.char_span(13, 26, "DX", kb_id="I10")]
    spacy.tokens.DocBin(docs=[doc]).to_disk(tmp_path / "gold.spacy")
    scores = tmp_path / "scores.json"
    result = python("-m", "spacy", "evaluate", project / "work/pipeline", tmp_path / "gold.spacy", "--output", scores)
    assert result.returncode == 0, result.stderr
    assert json.loads(scores.read_text())["ncl_accuracy"] == 0.5

import shutil
import stat
import subprocess

import pytest
from conftest import ROOT, python
from feedback_support import answered, attached, cli, codes, give, start

from spacy_ncl import NclError
from spacy_ncl.model.bundle import Bundle, locate

ANSWERS = {"zorvex": "I10", "quibbalt": "N20.0", "plimnor": "NIL"}
# No answer is about this wording, so only a retrained model can know it.
NEW_WORDING = "severe zorvex"


@pytest.fixture(scope="module")
def retrained(tmp_path_factory):
    """A retraining is killed. The project's step then retrains."""
    store = tmp_path_factory.mktemp("retrained") / "store.db"
    give(store, ANSWERS)
    with start("feedback", "retrain", store, "--min-answers", 3, stderr=subprocess.PIPE) as killed:
        try:
            assert any(line.startswith("Learning") for line in killed.stderr)
            with pytest.raises(NclError, match="being retrained already"):
                cli("feedback", "retrain", store, "--min-answers", 3)
        finally:
            killed.kill()
    after_the_kill = answered(store), codes(attached(store), "zorvex", NEW_WORDING)
    shutil.copy(ROOT / "project.yml", store.parent)
    overrides = ("--vars.store", store.name, "--vars.min_answers", 3)
    step = python("-m", "spacy", "project", "run", "feedback", store.parent, *overrides)
    assert step.returncode == 0, step.stdout + step.stderr
    return store, after_the_kill, step.stdout + step.stderr


@pytest.fixture
def store(retrained, tmp_path):
    return shutil.copytree(retrained[0].parent, tmp_path / "moved") / "store.db"


def test_a_killed_retraining_changes_nothing(retrained):
    assert retrained[1] == (ANSWERS, ["I10", None])


def test_the_projects_step_promotes_a_private_model_beside_the_store(retrained):
    store, _, output = retrained
    assert "Model 1 is promoted" in output and not any(text in output for text in ANSWERS)
    models = store.with_name("store.db.models")
    assert {path.name for path in models.iterdir() if path.is_dir()} == {"0001"}
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [models, *models.rglob("*")])
    assert "Not retrained: 0 new answers" in cli("feedback", "retrain", store, "--min-answers", 1)


def test_rolling_back_reaches_a_running_linker_and_keeps_the_answers(store):
    linker = attached(store)
    assert codes(linker, "zorvex", NEW_WORDING, "ckd 5") == ["I10", "I10", "N18.5"]
    assert "the original model" in cli("feedback", "rollback", store)
    assert codes(linker, "zorvex", NEW_WORDING, "ckd 5") == ["I10", None, "N18.5"]
    with pytest.raises(NclError, match="nothing to roll back"):
        cli("feedback", "rollback", store)


def test_a_model_that_fails_its_check_is_not_promoted(store):
    # A model sees one wording here, so it cannot learn them all.
    contradictions = ["E87.5", "J18.9", "R21", "K59.00", "M54.50", "H10.9", "F41.9", "D64.9"]
    give(store, {"wumbrel" + "!" * count: code for count, code in enumerate(contradictions)})
    assert "Model 2 failed its check" in cli("feedback", "retrain", store, "--min-answers", 8)
    assert codes(attached(store), NEW_WORDING, "severe wumbrel") == ["I10", None]


def test_saving_a_linker_leaves_out_the_retrained_model(store, linker):
    with_store = attached(store)
    assert codes(with_store, NEW_WORDING) == ["I10"]
    assert with_store.to_bytes() == linker.to_bytes()


def test_a_damaged_retrained_model_does_not_stop_linking(store):
    (store.with_name("store.db.models") / "0001/model/vectors.safetensors").write_bytes(b"")
    with pytest.warns(RuntimeWarning, match="feedback rollback"):
        assert codes(attached(store), "zorvex", NEW_WORDING) == ["I10", None]


def test_a_retrained_model_stands_in_only_for_its_own_original(store, tmp_path):
    Bundle.read(locate("icd10cm")).without("disck").write(tmp_path / "other")
    with pytest.warns(RuntimeWarning, match="retrained from another model"):
        assert codes(attached(store, {"pretrained": str(tmp_path / "other")}), "zorvex", NEW_WORDING) == ["I10", None]

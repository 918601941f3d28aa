import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from hypothesis import settings
from toy_sources import write_toy_data

ROOT = Path(__file__).parent.parent
TOY_VARS = {"width": 16, "pretrain_epochs": 3, "vector_steps": 60, "disck_mentions": 300, "train_steps": 60}

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one worker, so that it is made once. Those that train start first."""
    items.sort(key=lambda item: "project" not in item.fixturenames and item.path.parent.name != "training")
    for item in items:
        item.add_marker(pytest.mark.xdist_group("toy" if "project" in item.fixturenames else item.path.stem))


def python(*arguments, cwd=None, env=None):
    """Runs Python on one thread: on small data more only add contention."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | (env or {})
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment, timeout=900)


def run_project(project, command, **variables):
    overrides = [part for name, value in (TOY_VARS | variables).items() for part in (f"--vars.{name}", value)]
    result = python("-m", "spacy", "project", "run", command, project, *overrides)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make_project(folder):
    """The real project.yml and configs, over a small ontology."""
    manifest = write_toy_data(folder / "data")
    shutil.copy(ROOT / "project.yml", folder)
    shutil.copytree(ROOT / "configs", folder / "configs")
    shutil.copytree(ROOT / "spacy_ncl", folder / "spacy_ncl", ignore=shutil.ignore_patterns("models", "__pycache__"))
    shutil.copytree(ROOT / "assets/words", folder / "assets/words")
    shutil.move(folder / "data/lexicon", folder / "assets/lexicon")
    shutil.move(manifest, folder / "assets/sources.json")
    (folder / "assets/history.tsv").write_text("codes\tpersonal\tfamily\nC50\tZ85.3\tZ80.3\n")
    (folder / "assets/companions.tsv").write_text("codes\tcompanions\nG30\tF02.80\n")
    (folder / "assets/not_diagnoses.tsv").write_text("text\naspirin\nsee above\nDenver\nunknown\nward 7\nqwerty\n")
    return folder


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("toy") / "a project")
    (folder / "first_run.txt").write_text(run_project(folder, "all"))
    return folder


@pytest.fixture(scope="session")
def toy_model(project):
    return project / "work/pipeline/ncl_linker"


@pytest.fixture(scope="session")
def linker():
    """The bundled model with its default settings. Tests must not change it."""
    return make_linker()


def make_linker(**config):
    return spacy.blank("en").add_pipe("ncl_linker", config=config)


def link_one(linker, text):
    (link,) = linker.link([text])
    return link

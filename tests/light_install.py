"""Checks the wheel in a venv that has no extras, from a folder outside the clone. `make test-wheel` runs it."""

import csv
import json
import pickle
import subprocess
import sys
import tarfile
import unittest
import urllib.request
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import spacy
from spacy.tokens import Span
from spacy.training import Example

import spacy_ncl

CLONE = Path(__file__).resolve().parents[1]
COMMAND = Path(sys.executable).with_name("spacy-ncl")
NEEDS_TRAIN = 'needs the train extra; run pip install ".[train]" in your clone of spacy-ncl.'


def run(*arguments, program=(COMMAND,)):
    return subprocess.run([*program, *arguments], capture_output=True, text=True, timeout=300)


def new_pipeline(**settings):
    nlp = spacy.blank("en")
    return nlp, nlp.add_pipe("ncl_linker", config=settings)


@contextmanager
def review_page(store):
    with subprocess.Popen([COMMAND, "review", store, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line.strip() for line in server.stdout if "http://127.0.0.1" in line)
        finally:
            server.terminate()


class LightInstall(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        _, linker = new_pipeline()
        linker.use_feedback("feedback.db")
        list(linker.link(["sugar trouble"]))

    def test_it_is_the_installed_wheel_and_has_no_training_library(self):
        self.assertNotIn(CLONE, Path(spacy_ncl.__file__).parents)
        self.assertEqual([name for name in ("torch", "gensim", "sklearn", "scipy") if find_spec(name)], [])

    def test_a_note_gives_its_encounters_codes(self):
        result = run("notes", CLONE / "docs/example_note.txt", "--format", "encounter")
        self.assertEqual(result.returncode, 0, result.stderr)
        codes = [each["code"] for each in json.loads(result.stdout)["codes"]]
        self.assertLessEqual({"I13.0", "I50.23", "N18.32"}, set(codes))

    def test_a_table_is_coded_in_two_processes(self):
        table = CLONE / "docs/examples/visits.csv"
        result = run("table", table, "--column", "diagnosis", "--processes", "2", "--output", "coded.csv")
        self.assertEqual(result.returncode, 0, result.stderr)
        rows = list(csv.DictReader(Path("coded.csv").read_text("utf-8-sig").splitlines()))
        self.assertEqual([row["ncl_code"] for row in rows[:2]], ["N18.5", "S93.402A"])

    def test_the_review_page_is_served(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with review_page("feedback.db") as address, direct.open(address, timeout=60) as page:
            self.assertIn("<script", page.read().decode())

    def test_the_papers_stages_run_and_pickle(self):
        for candidates in ("spacy_ncl.TfIdfCandidates.v1", "spacy_ncl.DiscKCandidates.v1"):
            ranker = {"@misc": "spacy_ncl.LikelihoodRanker.v1"}
            nlp, _ = new_pipeline(pretrained="icd9cm", candidates={"@misc": candidates}, ranker=ranker)
            (link,) = pickle.loads(pickle.dumps(nlp)).get_pipe("ncl_linker").link(["calculus of ureter"])
            self.assertEqual(link.code, "592.1")
            self.assertGreater(link.candidates[0].loss, 0)

    def test_a_pipeline_saved_by_the_first_release_gives_the_same_codes(self):
        with tarfile.open(CLONE / "tests/release/stored/5150129.tar.xz") as archive:
            archive.extractall("stored", filter="data")
        then = json.loads(Path("stored/expected.json").read_text())["tiny"]["links"]
        links = spacy.load("stored/pipeline").get_pipe("ncl_linker").link([each["text"] for each in then])
        self.assertEqual([link.code for link in links], [each["code"] for each in then])

    def test_commands_that_train_say_what_to_install(self):
        for result in (
            run("build", CLONE / "docs/examples/terms.csv", "--output", "model"),
            run("feedback", "retrain", "feedback.db", "--min-answers", "0"),
            run("link", "--gpu-id", "0", "ckd 5"),
            run("prepare", "work", "assets", program=(sys.executable, "-m", "spacy_ncl.training")),
        ):
            self.assertEqual((result.returncode, result.stdout, result.stderr.count("\n")), (1, "", 1), result.stderr)
            self.assertIn(NEEDS_TRAIN, result.stderr)

    def test_an_update_says_what_to_install(self):
        nlp, _ = new_pipeline()
        gold = nlp.make_doc("ckd 5")
        gold.ents = [Span(gold, 0, 2, "PROBLEM", kb_id="N18.5")]
        with self.assertRaises(spacy_ncl.NclError) as raised:
            nlp.update([Example(nlp.make_doc(gold.text), gold)])
        self.assertIn(NEEDS_TRAIN, str(raised.exception))


if __name__ == "__main__":
    unittest.main()

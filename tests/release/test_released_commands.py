"""Scripts written against the commands of release 5150129 still run. Commands, flags and columns may be added.

A failure here is a broken promise: change the package, not the test.
"""

import csv
import io
import json
import os
import re
import runpy
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import requests
import srsly

MODEL = "--model=icd9cm -m=icd9cm"
LINKING = f"{MODEL} --threshold=0.5 --gpu-id=-1"
CODING = f"{LINKING} --output=x -o=x --format=csv --column=x --sheet=x --formula-guard --no-formula-guard"
CODING += " --date-of-service=2026-05-01 --feedback=x"
# Capitals stand for arguments. A flag with "=" takes a value, and one without is a switch.
COMMANDS = {
    "link TEXT TEXT": f"{LINKING} --format=table --explain --feedback=x --k=5 -k=5",
    "table FILE": f"{CODING} --split --alternatives=1 --age-column=x --sex-column=x --encounter-column=x --processes=2",
    "notes PATH PATH": f"{CODING} --note-id=x --patient-id=x",
    "evaluate FILE FILE": f"{LINKING} --json --k=5 -k=5",
    "build VOCABULARY": "--output=x -o=x --from=x --release=x --aliases=x --text=x --umls=x --umls-source=x "
    "--language=en",
    "review STORE": f"{MODEL} --port=0 --min-answers=5",
    "info": f"{MODEL} --json --date-of-service=2026-05-01",
    "feedback export STORE": f"{MODEL} --pending --output=x -o=x",
    "feedback import STORE FILE": f"{MODEL} --reviewer=x --settle",
    "feedback retrain STORE": f"{MODEL} --min-answers=5 --seed=1",
    "feedback rollback STORE": MODEL,
}
TRAINING_STEPS = {
    "fetch WORK MANIFEST DATA": "--system=icd9cm",
    "collect WORK ASSETS": "--system=icd9cm",
    "prepare WORK ASSETS": "--sides=apart --seed=1",
    "pretrain WORK": "--width=8 --epochs=1 --seed=1",
    "vectors WORK": "--steps=1 --width=8 --grams=8 --pairs=8 --seed=1 --gpu-id=-1",
    "disck WORK": "--mentions=8 --regularisation=0.5 --seed=1",
    "assemble WORK": "",
    "ranker WORK ASSETS": "--seed=1",
    "evaluate WORK": "",
    "bundle WORK MODELS DOCS": "",
    "crosswalk WORK TARGET": "",
    "refit MODEL DEV DEV": "",
}
WRONG_USAGE = 2
NOTE = "Known asthma. Denies chest pain."
MENTION_COLUMNS = {"note_id", "patient_id", "start", "end", "text", "assertion", "code", "description", "confidence"}
MENTION_COLUMNS |= {"needs_review", "reason", "additional", "defaulted", "system", "release"}


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs `spacy-ncl`, or `python -m module`, in this process. Returns the exit status and the output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, module=None):
        monkeypatch.setattr(sys, "argv", [module or "spacy-ncl", *arguments])
        main = entry_points(group="console_scripts")["spacy-ncl"].load()
        with pytest.raises(SystemExit) as stop:
            runpy.run_module(module, run_name="__main__") if module else main()
            sys.exit()
        return stop.value.code or 0, capsys.readouterr().out

    return run


@pytest.fixture
def output(run):
    def output(*arguments):
        status, text = run(*arguments)
        assert status == 0
        return text

    return output


def rows(table, delimiter=","):
    return list(csv.DictReader(io.StringIO(table), delimiter=delimiter))


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_parses(run, usage, flags, module=None):
    # An unknown flag is refused before --help is seen, and a switch that now takes a value swallows it.
    for flag in flags.split():
        status, text = run(*usage.split(), *flag.split("="), "--help", module=module)
        assert status == 0 and "Usage" in text, flag
    assert run(*usage.split(), "--no-such-flag", "--help", module=module)[0] == WRONG_USAGE
    # The files are missing, so a command that accepts its arguments and values stops there.
    assert run(*usage.split(), *flags.replace("=", " ").split(), module=module)[0] != WRONG_USAGE


@pytest.mark.parametrize("usage", COMMANDS)
def test_a_command_and_its_flags(run, usage):
    assert_parses(run, usage, COMMANDS[usage])


@pytest.mark.parametrize("usage", TRAINING_STEPS)
def test_a_training_step_and_its_flags(run, usage):
    assert_parses(run, usage, TRAINING_STEPS[usage], module="spacy_ncl.training")


def test_the_workflows_commands_and_variables():
    project = srsly.read_yaml(Path(__file__).parents[2] / "project.yml")
    steps = "all fetch collect prepare pretrain vectors disck train ranker evaluate package bundle crosswalk icd9cm"
    steps += " feedback ncbi ncbi-build ncbi-score codiesp codiesp-build codiesp-score studies"
    variables = "data work assets system config seed gpu_id sides width pretrain_epochs vector_steps vector_width"
    variables += " vector_grams vector_pairs disck_mentions train_steps package_name package_version store store_model"
    variables += " min_answers split studies study_model study_passes study_workers"
    assert set(steps.split()) <= {*project["workflows"], *(each["name"] for each in project["commands"])}
    assert set(variables.split()) <= project["vars"].keys()


def test_link(run, output):
    assert "N18.5" in output("link", "ckd 5", "--format", "table")
    status, text = run("link", "ckd 5", "asthma", "--format", "jsonl", "--explain", "-k", "2", module="spacy_ncl")
    ckd, asthma = lines(text)
    assert (status, ckd["code"], asthma["code"], len(ckd["candidates"])) == (0, "N18.5", "J45.909", 2)
    assert ckd["evidence"]


def test_table(output):
    Path("visits.csv").write_text('age,sex,visit,dx\n60,M,D,"breast cancer; left ankle sprain"\n')
    patient = ["--age-column", "age", "--sex-column", "sex", "--encounter-column", "visit"]
    coded = rows(output("table", "visits.csv", "--column", "dx", "--split", "--alternatives", "1", *patient))
    assert [row["ncl_code"] for row in coded] == ["C50.929", "S93.402D"]
    added = "source_row text code description confidence assertion system release needs_review reason additional"
    added += " defaulted alternative_1_code alternative_1_description alternative_1_confidence"
    assert coded[0].keys() >= {"age", "dx", *(f"ncl_{name}" for name in added.split())}


@pytest.mark.parametrize(
    ("name", "start"), [("csv", b"text,"), ("tsv", b"text\t"), ("jsonl", b"{"), ("xlsx", b"PK"), ("parquet", b"PAR1")]
)
def test_the_formats_of_table(output, name, start):
    Path("lines.txt").write_text("asthma\n")
    output("table", "lines.txt", "--format", name, "-o", f"coded.{name}", "-m", "icd9cm")
    assert Path(f"coded.{name}").read_bytes().startswith(start)


@pytest.fixture
def notes(output):
    Path("notes.csv").write_text(f"doc,mrn,body\n1,A17,{NOTE}\n")
    columns = ["--column", "body", "--note-id", "doc", "--patient-id", "mrn"]
    return lambda *arguments: output("notes", "notes.csv", *columns, *arguments)


def test_notes_as_mentions(notes):
    for asthma, pain in (lines(notes()), lines(notes("--format", "jsonl")), rows(notes("--format", "csv"))):
        assert asthma.keys() >= MENTION_COLUMNS
        assert (asthma["code"], asthma["patient_id"], pain["assertion"]) == ("J45.909", "A17", "negated")


def test_notes_as_summaries(notes):
    (summary,) = lines(notes("--format", "summary"))
    assert summary.keys() >= {"note_id", "patient_id", "system", "release", "flags", "present", "history", "status"}
    (asthma,) = summary["present"]
    assert asthma.keys() >= {"code", "description", "assertion", "confidence", "needs_review", "offsets"}


def test_notes_for_other_systems(notes):
    assert "J45.909" in notes("--format", "html")
    assert {each["resourceType"] for each in lines(notes("--format", "fhir"))} == {"Condition"}
    assert [row["term_exists"] for row in rows(notes("--format", "omop"))] == ["Y", "N"]


def test_evaluate(output):
    Path("labelled.csv").write_text("text,code\nckd 5,N18.5\nsee above,NIL\n")
    measures = json.loads(output("evaluate", "labelled.csv", "--json"))
    names = "accuracy category_accuracy mrr coverage answered answered_accuracy confident confident_accuracy"
    assert measures.keys() >= {*names.split(), "calibration_error", "nil_abstained", "files"}
    assert measures["accuracy"] == 1


def test_info(output):
    info = json.loads(output("info", "--json", "--model", "icd9cm"))
    assert (info["system"], info["release"]) == ("icd9cm", "2015")


def test_the_exit_statuses(run):
    Path("long.txt").write_text("a " * 600_000)
    Path("short.txt").write_text(NOTE)
    assert run("notes", "long.txt", "short.txt")[0] == 3
    assert run("link")[0] == WRONG_USAGE
    # Python exits with 1 when it is given a message.
    status, _ = run("link", "asthma", "--model", "icd11")
    assert status == 1 or isinstance(status, str)


def test_the_routes_of_the_review_page(output):
    output("link", "zorvex", "--feedback", "feedback.db", "-m", "icd9cm")
    command = [sys.executable, "-m", "spacy_ncl", "review", "feedback.db", "--port", "0", "-m", "icd9cm"]
    routes = "status next open answer settle skip undo list/answered list/disputed list/skipped search retrain report"
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            printed = (re.search(r"(http://127\.0\.0\.1:\d+)/#token=(\S+)", line) for line in server.stdout)
            address, token = next(filter(None, printed)).groups()
            with requests.Session() as session:
                session.trust_env, session.headers["Authorization"] = False, f"Bearer {token}"
                for path in ("/", "/page/review.js", "/page/review.css"):
                    assert session.get(address + path).status_code == 200, path
                # A route that exists refuses an empty request with 400.
                for route in routes.split():
                    assert session.post(f"{address}/api/{route}", json={}).status_code == 400, route
                assert session.post(f"{address}/api/no-such-route", json={}).status_code == 404
                assert session.post(f"{address}/api/next", json={"reviewer": "Ana"}).json()["item"]["text"] == "zorvex"
        finally:
            server.terminate()

"""`spacy-ncl notes` in several processes."""

import json
import multiprocessing
from pathlib import Path

import pytest
import spacy
from conftest import python
from note_runs import json_lines, run_notes, write_notes

from spacy_ncl.batch import workers
from spacy_ncl.batch.notes import coded
from spacy_ncl.feedback.store import Store

ASSETS = Path(__file__).parents[2] / "assets/encounters/train.jsonl"


@pytest.fixture(scope="module")
def texts():
    return [note["text"] for note in map(json.loads, ASSETS.read_bytes().splitlines()[::8]) if "text" in note]


@pytest.fixture
def many_batches(texts, tmp_path, monkeypatch):
    monkeypatch.setattr(coded, "_BATCH_NOTES", 3)
    days = ("2026-09-30", "2026-10-01")
    records = ({"text": text, "date_of_service": days[at % 2]} for at, text in enumerate(texts))
    return write_notes(tmp_path / "notes.jsonl", *records)


@pytest.fixture
def submitted(monkeypatch):
    batches, submit = [], workers._Workers.submit
    monkeypatch.setattr(workers._Workers, "submit", lambda self, batch: batches.append(batch) or submit(self, batch))
    return batches


def in_processes(count, *arguments):
    return run_notes(*arguments, "--processes", count).stdout


@pytest.mark.parametrize("options", [("--format", "encounter", "--setting", "inpatient"), ("--threshold", 0.9)])
def test_the_output_is_that_of_one_process(many_batches, submitted, options):
    alone = in_processes(1, many_batches, *options)
    assert not submitted
    assert in_processes(3, many_batches, *options) == alone and len(submitted) >= 4
    assert not multiprocessing.active_children()


def test_the_commands_plain_tokens_give_the_codes_of_an_english_pipeline(texts, tmp_path):
    nlp = spacy.blank("en")
    for name in ("ncl_mentions", "ncl_linker", "ncl_encounter"):
        nlp.add_pipe(name)
    texts = [*texts, "Assessment: DM2,HTN,(gout)_asthma_; Crohn's. n/v/d, fever+cough. BMI 41.2."]
    path = write_notes(tmp_path / "notes.jsonl", *texts)
    for line, doc in zip(json_lines(in_processes(1, path, "--format", "encounter")), nlp.pipe(texts), strict=True):
        assert line.items() >= doc._.ncl_encounter.to_dict().items()


def test_a_few_notes_start_no_worker(tmp_path, submitted):
    assert len(json_lines(in_processes(2, write_notes(tmp_path / "notes.jsonl", "Has gout.")))) == 1 and not submitted


def test_a_store_is_filled_by_one_process_unless_more_are_asked_for(many_batches, tmp_path, submitted):
    def pooled(name, *options):
        run_notes(many_batches, "--feedback", tmp_path / name, *options)
        with Store(tmp_path / name).reading(5) as database:
            return sorted(map(tuple, database.execute("SELECT key, seen FROM wordings")))

    alone = pooled("one.db")
    assert alone and not submitted
    assert pooled("two.db", "--processes", 2) == alone and submitted


def test_a_killed_worker_loses_no_note(many_batches, monkeypatch):
    alone, submit = in_processes(1, many_batches), workers._Workers.submit

    def submit_and_kill(self, batch):
        future = submit(self, batch)
        for worker in list(self._pool._processes.values()):
            worker.kill()
        return future

    monkeypatch.setattr(workers._Workers, "submit", submit_and_kill)
    with pytest.warns(UserWarning, match="ended early.*going on in one process"):
        assert in_processes(2, many_batches) == alone


def test_a_system_without_semaphores_codes_in_one_process(many_batches, monkeypatch):
    def refuse(self):
        raise OSError(38, "Function not implemented")

    monkeypatch.setattr(multiprocessing.context.SpawnContext, "Event", refuse)
    assert in_processes(2, many_batches) == in_processes(1, many_batches)


def test_the_installed_command_starts_its_own_workers(tmp_path):
    path = write_notes(tmp_path / "notes.jsonl", *(f"Visit {number}. Has gout." for number in range(2100)))
    result = python("-m", "spacy_ncl", "notes", path, "--processes=2")
    assert result.stderr.startswith("Notes: 2,100 coded") and len(result.stderr.splitlines()) == 1
    assert [each["note_id"] for each in json_lines(result.stdout)] == [f"{path}:{line}" for line in range(1, 2101)]

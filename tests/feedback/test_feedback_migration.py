"""A store that release 5150129 wrote becomes format 2 whole, or not at all."""

import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing

import pytest
from feedback_support import answered, exported, released_files

from spacy_ncl.feedback import schema
from spacy_ncl.feedback.store import Store

resource = pytest.importorskip("resource", reason="needs fork and a limit on the size of files")
ANSWERS = {"sugar trouble": "E11.9", "bad knees": "M25.569", "see above": "NIL"}


@pytest.fixture
def store(tmp_path):
    return released_files(tmp_path) / "feedback.db"


def dump(store):
    with closing(sqlite3.connect(store)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def rows(store, table):
    with closing(sqlite3.connect(store)) as db:
        return db.execute(f"SELECT * FROM {table}").fetchall()


def exit_code_of(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join(120)
    return process.exitcode


def migrate(store):
    with Store(store).reading():
        pass


def test_every_action_and_wording_is_kept(store):
    actions, wordings = rows(store, "actions"), rows(store, "wordings")
    migrate(store)
    assert dump(store)[0] == 2
    assert [row[: len(actions[0])] for row in rows(store, "actions")] == actions
    # The last column is the revision, which grows where two reviewers' agreement now confirms an answer.
    assert [row[: len(wordings[0]) - 1] for row in rows(store, "wordings")] == [row[:-1] for row in wordings]
    assert ANSWERS.items() <= answered(store).items()


def test_a_dispute_between_two_spellings_of_a_name_ends_in_the_later_answer(store):
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE actions SET reviewer = 'ANA' WHERE code = 'I42.9'")
    (row,) = [row for row in exported(store) if row["text"] == "weak heart"]
    assert (row["code"], row["reviewer"]) == ("I42.9", "Ana")


def test_a_kill_in_the_middle_leaves_the_store_as_it_was(store):
    before, unchanged = dump(store), store.read_bytes()

    def kill(db, _):
        # With so small a cache, the changes so far spill into the file itself.
        db.execute("PRAGMA cache_size = 1")
        db.execute("UPDATE wordings SET candidates = candidates || zeroblob(100000)")
        os.kill(os.getpid(), signal.SIGKILL)

    def work():
        schema.update_consensus = kill
        migrate(store)

    assert exit_code_of(work) == -signal.SIGKILL
    assert store.read_bytes() != unchanged
    assert dump(store) == before
    assert ANSWERS.items() <= answered(store).items()


def test_a_store_that_cannot_be_migrated_can_still_be_read(store):
    before = store.read_bytes()

    def work():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        assert ANSWERS.items() <= answered(store).items()

    assert exit_code_of(work) == 0
    assert store.read_bytes() == before

import multiprocessing
import signal
import sqlite3
import threading
import time
import warnings
from contextlib import closing, suppress
from http.client import HTTPException

import pytest
from feedback_support import UNKNOWN, Reviewer, answered, attached, cli, codes, give, pending, serving

from spacy_ncl import NclError

resource = pytest.importorskip("resource", reason="needs fork and a limit on the size of files")
FORK = multiprocessing.get_context("fork")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.db"


def in_processes(work, count=1):
    processes = [FORK.Process(target=work, args=(number,)) for number in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
    assert [process.exitcode for process in processes] == [0] * count


def is_whole(store):
    with closing(sqlite3.connect(store)) as db:
        return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_four_processes_write_at_once(store, tmp_path):
    together = FORK.Barrier(4)

    def work(number):
        warnings.simplefilter("error", RuntimeWarning)
        table = tmp_path / f"{number}.csv"
        together.wait()  # They also race to make the store.
        linker = attached(store)
        for turn in range(60):
            codes(linker, *UNKNOWN)
            if turn % 20 == 0:
                table.write_text(f"text,code\nwording {number} {turn},I10\n")
                cli("feedback", "import", store, table, "--reviewer", number)

    in_processes(work, 4)
    assert pending(store) == dict.fromkeys(UNKNOWN, 240)
    assert set(answered(store)) == {f"wording {number} {turn}" for number in range(4) for turn in (0, 20, 40)}


def test_a_killed_server_loses_no_answer_that_it_confirmed(store):
    codes(attached(store, min_confidence=1), *(f"zorvex {number}" for number in range(500)))
    confirmed, enough = [], threading.Event()

    def review(reviewer):
        with suppress(OSError, HTTPException):
            while item := reviewer.next():
                confirmed.append(reviewer.act("answer", item, "I10")["text"])
                if len(confirmed) >= 30:
                    enough.set()

    with serving(store) as server:
        threads = [threading.Thread(target=review, args=(Reviewer(server, name),)) for name in ("Ana", "Ben")]
        for thread in threads:
            thread.start()
        assert enough.wait(60)
        server.process.kill()
        for thread in threads:
            thread.join()
    assert len(set(confirmed)) == len(confirmed) < 500
    assert set(confirmed) <= set(answered(store))
    assert is_whole(store)


def test_a_killed_linker_has_pooled_every_link_that_it_returned(store):
    returned = FORK.RawValue("i", 0)

    def work():
        for _ in attached(store).link(iter(lambda: "zorvex", None)):
            returned.value += 1

    process = FORK.Process(target=work)
    process.start()
    while returned.value < 5000 and process.is_alive():
        time.sleep(0.01)
    process.kill()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert pending(store)["zorvex"] >= returned.value
    assert is_whole(store)


@pytest.mark.parametrize("is_new", [False, True])
def test_a_full_disk_does_not_stop_linking(store, tmp_path, is_new):
    if not is_new:
        give(store, {"quibbalt": "I10"})
    (tmp_path / "more.csv").write_text("text,code\nplimnor,R21\n")

    def work(_):
        room = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, room[1]))
        try:
            with pytest.warns(RuntimeWarning, match="Linking goes on") as caught:
                linker = attached(store)
                for _ in range(3):
                    assert codes(linker, "zorvex", "hyperkalemia") == [None, "E87.5"]
                assert is_new or codes(linker, "quibbalt") == ["I10"]
            assert len(caught) == 1 and "zorvex" not in str(caught[0].message)
            with pytest.raises(NclError, match="check its disk"):
                cli("feedback", "import", store, tmp_path / "more.csv")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, room)
        codes(linker, "hyperkalemia")

    in_processes(work)
    # What could not be written was written once there was room.
    assert pending(store) == {"zorvex": 3}
    assert answered(store) == ({} if is_new else {"quibbalt": "I10"})


def test_a_locked_store_does_not_stop_linking_and_is_waited_for_once(store):
    give(store, {"quibbalt": "I10"})
    linker = attached(store)
    codes(linker, "hyperkalemia")
    with closing(sqlite3.connect(store, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.warns(RuntimeWarning, match="locked"):
            assert codes(linker, "zorvex", "quibbalt", "hyperkalemia") == [None, "I10", "E87.5"]
        started = time.monotonic()
        codes(linker, "zorvex")
        assert time.monotonic() - started < 3
    codes(linker, "zorvex")
    assert pending(store) == {"zorvex": 3}


def test_a_store_that_is_damaged_in_use_does_not_stop_linking(store):
    linker = attached(store)
    store.write_bytes(b"\xff" * 8192)
    with pytest.warns(RuntimeWarning, match="damaged"):
        assert codes(linker, "zorvex", "hyperkalemia") == [None, "E87.5"]

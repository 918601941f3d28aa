import multiprocessing
import os
import pickle
import re
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import spacy
from feedback_support import UNKNOWN, attached, cli, codes, exported, give, pending

from spacy_ncl import Mention, NclError

NO_RULES = {"min_confidence": 0, "max_loss": 1e9, "min_spread": 0}
# It runs COM-AID on every mention, and never abstains.
PAPER = {"ranker": {"@misc": "spacy_ncl.LikelihoodRanker.v1", "shared_words": "keep"}}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "a store?.db"


@pytest.fixture
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DX", "pattern": "zorvex"}])
    nlp.add_pipe("ncl_linker")
    return nlp


def test_uncertain_links_are_pooled_and_still_returned(store, linker):
    texts = ["hyperkalemia", "zorvex", "N18.5", "", "12/03/2024", "zorvex " * 100]
    assert list(attached(store).link(texts)) == list(linker.link(texts))
    assert pending(store) == {"zorvex": 1}


def test_low_confidence_pools_a_link_with_its_candidates(store):
    (link,) = attached(store, PAPER, **NO_RULES).link(["kidney trouble"])
    assert link.code and link.confidence < 0.99 and not pending(store)
    codes(attached(store, PAPER, **NO_RULES | {"min_confidence": link.confidence + 0.01}), "kidney trouble")
    (row,) = exported(store, "--pending")
    assert [row["candidate_1"], row["candidate_2"]] == [each.code for each in link.candidates[:2]]
    assert row["release"] == link.release


@pytest.mark.parametrize("rule", ["max_loss", "min_spread"])
def test_the_papers_rules_pool_on_their_own(store, rule):
    (link,) = attached(store, PAPER, **NO_RULES).link(["kidney trouble"])
    losses = [each.loss for each in link.candidates]
    value, step = (losses[0] / 3, -0.01) if rule == "max_loss" else (float(np.std(losses)), 0.01)
    codes(attached(store, PAPER, **NO_RULES | {rule: value - step}), "kidney trouble")
    assert not pending(store)
    codes(attached(store, PAPER, **NO_RULES | {rule: value + step}), "kidney trouble")
    assert pending(store) == {"kidney trouble": 1}


def test_repeats_are_counted_across_calls_and_spellings(store):
    linker = attached(store)
    codes(linker, "zorvex", "quibbalt", "quibbalt")
    codes(linker, " Quibbalt. ", Mention("QUIBBALT", age=40), *["zorvex"] * 2500)
    assert list(pending(store).items()) == [("zorvex", 2501), ("quibbalt", 4)]


def test_the_less_certain_of_two_equally_frequent_wordings_is_first(store):
    # A typed category shares its confidence among its codes: two here, and three there.
    codes(attached(store), "R04.8", "N18.3")
    assert list(pending(store)) == ["N18.3", "R04.8"]


def test_the_store_is_private_and_has_a_version(store):
    before = os.umask(0)
    try:
        codes(attached(store), "zorvex")
    finally:
        os.umask(before)
    assert [stat.S_IMODE(path.stat().st_mode) for path in store.parent.iterdir()] == [0o600]
    with closing(sqlite3.connect(store)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(NclError, match="upgrade spacy-ncl"):
        attached(store)


def test_context_is_kept_only_when_asked_for(store, nlp):
    note = "Mrs Abernathy came in with zorvex since Monday last week."
    nlp.get_pipe("ncl_linker").use_feedback(store)
    nlp(note)
    assert b"Monday" not in store.read_bytes()
    nlp.get_pipe("ncl_linker").use_feedback(store, context=2)
    nlp(note)
    assert [row["context"] for row in exported(store, "--pending")] == ["in with [zorvex] since Monday"]


def test_a_saved_or_detached_pipeline_does_not_pool(store, nlp, tmp_path):
    nlp.get_pipe("ncl_linker").use_feedback(store)
    nlp.to_disk(tmp_path / "saved")
    copies = [spacy.load(tmp_path / "saved"), pickle.loads(pickle.dumps(nlp))]
    nlp.get_pipe("ncl_linker").use_feedback(None)
    for each in [*copies, nlp]:
        assert each("Has zorvex.").ents[0].kb_id_ == "NIL"
    assert not pending(store)


@pytest.mark.parametrize(
    "method", [each for each in ("fork", "spawn") if each in multiprocessing.get_all_start_methods()]
)
def test_worker_processes_pool(store, nlp, method, monkeypatch):
    monkeypatch.setattr(spacy.language, "mp", multiprocessing.get_context(method))
    nlp.get_pipe("ncl_linker").use_feedback(store)
    assert len(list(nlp.pipe(["Has zorvex."] * 20, n_process=2, batch_size=3))) == 20
    assert pending(store) == {"zorvex": 20}


def test_threads_lose_no_count(store):
    linker = attached(store)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: codes(linker, *UNKNOWN), range(40)))
    assert pending(store) == dict.fromkeys(UNKNOWN, 40)


def test_any_text_can_be_pooled(store):
    texts = ["zorvex\0plimnor", "zorvex \ud800", "'); DROP TABLE wordings; -- zorvex", "zorvex\r\n\t日本"]
    codes(attached(store, min_confidence=1), *texts)
    assert set(pending(store)) == {"zorvex plimnor", "zorvex", texts[2], "zorvex 日本"}


def test_the_link_command_pools_and_follows_answers(store):
    assert "NIL" in cli("link", "zorvex", "--feedback", store)
    assert pending(store) == {"zorvex": 1}
    give(store, {"zorvex": "I10"})
    for options in ([], ["--explain"], ["--format", "jsonl"]):
        assert "I10" in cli("link", "zorvex", "--feedback", store, *options)


@pytest.mark.parametrize(
    ("options", "cell"), [([], "zorvex"), (["--split"], "ckd 5; zorvex"), (["--processes", 2], "zorvex")]
)
def test_the_table_command_counts_rows_and_follows_answers(store, tmp_path, options, cell):
    give(store, {"quibbalt": "R21"})
    (tmp_path / "in.csv").write_text("id,dx\n" + f"1,{cell}\n" * 3 + "2,quibbalt\n")
    output = cli("table", tmp_path / "in.csv", "--column", "dx", "--feedback", store, *options)
    assert ",R21," in output.splitlines()[-1]
    assert pending(store) == {"zorvex": 3}


def test_the_notes_command_pools_and_follows_answers(store, tmp_path):
    give(store, {"hyperkalemia": "E87.6"})
    (tmp_path / "note.txt").write_text("Has ckd 5. No hyperkalemia. Hx of stroke.")
    output = cli("notes", tmp_path / "note.txt", "--feedback", store, "--threshold", 1, "--format", "csv")
    assert re.search(r"hyperkalemia.*E87\.6", output) and "negated" in output
    # It is pooled as it was read, so that its answer will not hold for a stroke that is acute.
    assert "history of stroke" in pending(store)


@pytest.mark.parametrize("command", ["table", "notes"])
def test_output_may_not_replace_the_store(store, tmp_path, command):
    give(store, {"zorvex": "I10"})
    (tmp_path / "in.txt").write_text("ckd 5\n")
    with pytest.raises(NclError, match="another file"):
        cli(command, tmp_path / "in.txt", "--feedback", store, "--output", store, "--format", "csv")


def test_a_wrong_store_is_named_and_left_as_it_is(tmp_path):
    table, other = tmp_path / "answers.csv", tmp_path / "other.db"
    table.write_text("text,code\n" * 50)
    with closing(sqlite3.connect(other)) as db:
        db.execute("CREATE TABLE patients (name)")
    before = [table.read_bytes(), other.read_bytes()]
    causes = {table: "not a feedback store", other: "another program's", tmp_path: "is a folder"}
    for path, cause in (causes | {tmp_path / "absent/store.db": "cannot be made", True: "by a path"}).items():
        with pytest.raises(NclError, match=cause):
            attached(path)
    assert [table.read_bytes(), other.read_bytes()] == before
    with pytest.raises(NclError, match="There is no feedback store"):
        cli("feedback", "export", tmp_path / "mistyped.db")


@pytest.mark.parametrize("setting", [{"min_confidence": 90}, {"max_loss": "6"}, {"min_spread": -1}, {"context": True}])
def test_a_wrong_threshold_is_named(store, setting):
    with pytest.raises(NclError, match=next(iter(setting))):
        attached(store, **setting)

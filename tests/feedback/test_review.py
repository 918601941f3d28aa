import socket
import sys

import pytest
from feedback_support import UNKNOWN, Refused, Reviewer, answered, attached, cli, codes, exported, give, serving

from spacy_ncl import NclError


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("review") / "store.db"


@pytest.fixture(scope="module")
def server(store):
    attached(store)
    with serving(store) as server:
        yield server
    # Nothing is logged, so no mention is.
    assert store.with_name("server.log").read_text() == ""


@pytest.fixture
def ana(server, store):
    """The store starts each test with three wordings."""
    store.unlink()
    codes(attached(store), *UNKNOWN, *UNKNOWN[:2], UNKNOWN[0])
    return Reviewer(server, "Ana")


@pytest.fixture
def ben(ana):
    return Reviewer(ana.server, "Ben")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer outdated"}, 401),
        ({"Host": "clinic.example"}, 403),
        ({"Host": "localhost.clinic.example:80"}, 403),
        ({"Origin": "http://clinic.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
    ],
)
def test_a_request_needs_the_token_and_the_pages_own_host_and_origin(ana, headers, status):
    got, body = ana.server.request("POST", "/api/next", {"reviewer": "Ana"}, **headers)
    assert (got, "zorvex" in body) == (status, status == 200)


def test_two_reviewers_get_different_wordings(ana, ben, store):
    first, second = ana.next(), ben.next()
    assert (first["text"], second["text"]) == ("zorvex", "quibbalt")
    ana.act("answer", first, "i10")
    ben.act("answer", second, None)
    rows = [(row["text"], row["code"], row["reviewer"]) for row in exported(store)]
    assert rows == [("zorvex", "I10", "Ana"), ("quibbalt", "NIL", "Ben")]
    assert ana.call("status")["counts"] == {"open": 1, "answered": 2, "disputed": 0, "skipped": 0, "mine": 1}


def test_a_skipped_wording_goes_to_someone_else(ana, ben):
    ana.act("skip", ana.next())
    assert (ana.next()["text"], ben.next()["text"]) == ("quibbalt", "zorvex")
    assert [each["text"] for each in ana.call("list/skipped", text="")["items"]] == ["zorvex"]


def test_undo_takes_back_only_ones_own_steps(ana, ben, store):
    linker = attached(store)
    ana.act("answer", ana.next(), "I10")
    ben.act("answer", ben.next(), "R21")
    assert codes(linker, "zorvex", "quibbalt") == ["I10", "R21"]
    assert ana.call("undo")["item"]["text"] == "zorvex"
    assert codes(linker, "zorvex", "quibbalt") == [None, "R21"]
    with pytest.raises(Refused, match="nothing to undo"):
        ana.call("undo")


def test_a_disagreement_is_shown_and_not_settled_unseen(ana, ben, store):
    item = ana.next()
    ana.act("answer", item, "I10")
    ben.act("answer", item, "R21")
    (disputed,) = ana.call("list/disputed", text="ZOR")["items"]
    assert [(x["reviewer"], x["choice"]["code"]) for x in disputed["answers"]] == [("Ana", "I10"), ("Ben", "R21")]
    assert not answered(store)
    ben.act("settle", disputed, "R21")
    with pytest.raises(Refused, match="since you opened it"):
        ana.act("settle", disputed, "I10")
    assert answered(store) == {"zorvex": "R21"}


@pytest.mark.parametrize("code", ["N18", "N18.99", "", 5])
def test_only_a_billable_code_is_an_answer(ana, store, code):
    with pytest.raises(Refused, match="billable|valid code"):
        ana.act("answer", ana.next(), code)
    assert not answered(store)


@pytest.mark.parametrize(
    ("text", "expected", "problem"),
    [
        ("n185", "N18.5", None),
        ("calculus of kidney", "N20.0", None),
        ("esrd", "N18.6", None),
        ("N18.3", "N18.30", "N18.3 is not billable"),
        ("N18.99", "N18.9", "N18.99 is not a code"),
    ],
)
def test_search_takes_codes_titles_and_shorthand(ana, text, expected, problem):
    found = ana.call("search", text=text)
    assert found["results"][0]["code"] == expected
    assert found["problem"].startswith(problem) if problem else found["problem"] is None


def test_retraining_waits_for_a_hundred_answers(ana, store):
    give(store, {f"zorvex {number}": "I10" for number in range(99)})
    with pytest.raises(Refused, match="give 1 more"):
        ana.call("retrain")
    assert "Not retrained: 99 new answers" in cli("feedback", "retrain", store)


def test_a_port_in_use_is_named(ana, store):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(NclError, match="give another --port"):
        cli("review", store, "--port", taken.getsockname()[1])


def test_a_missing_extra_is_named(ana, store, monkeypatch):
    monkeypatch.setitem(sys.modules, "waitress.server", None)
    with pytest.raises(NclError, match=r"\[review\]"):
        cli("review", store)

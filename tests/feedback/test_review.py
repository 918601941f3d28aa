import re
import socket

import pytest
from feedback_support import (
    UNKNOWN,
    Refused,
    Reviewer,
    answered,
    attached,
    cli,
    codes,
    exported,
    give,
    give_rows,
    queue,
    serving,
)

from spacy_ncl import NclError
from spacy_ncl.feedback.review.app import create_app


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


def test_every_route_is_guarded(ana):
    routes = [rule.rule for rule in create_app(None, None, "").url_map.iter_rules() if "POST" in rule.methods]
    assert {"/api/code", "/api/use", "/api/changes"} < set(routes)
    for route in routes:
        path = re.sub(r"<any\((\w+).*>", r"\1", route)
        refusals = [{"Authorization": None}, {"Host": "clinic.example"}, {"Origin": "http://clinic.example"}]
        statuses = [ana.server.request("POST", path, {"reviewer": "Ana"}, **headers)[0] for headers in refusals]
        assert statuses == [401, 403, 403], path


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


@pytest.mark.parametrize("text", ["I1O", "N18..5", "E11.2 2", "E11,9", "E11.22+N1", "N18.5 x", "1I0", "asthma"])
def test_only_a_code_that_is_typed_in_full_is_exact(ana, text):
    assert not ana.call("search", text=text)["exact"]


def test_a_name_in_another_case_is_the_same_reviewer(ana, store):
    item = ana.next()
    ana.act("answer", item, "I10")
    again = Reviewer(ana.server, " ANA ")
    assert again.act("answer", item, "R21")["state"] == "answered"
    give(store, {"zorvex": "K21.9"}, reviewer="ana")
    assert [(row["code"], row["reviewer"]) for row in exported(store)] == [("K21.9", "Ana")]
    assert again.call("undo")["undone"]["choice"]["code"] == "R21"


def test_a_save_or_an_undo_that_is_sent_twice_counts_once(ana, store):
    ana.act("answer", ana.next(), "I10")
    item = ana.next()
    fields = {"id": item["id"], "revision": item["revision"], "code": "R21", "request": "first try"}
    (action,) = {ana.call("settle", **fields)["action"] for _ in range(2)}
    for _ in range(2):
        assert ana.call("undo", action=action)["item"]["text"] == "quibbalt"
    assert answered(store) == {"zorvex": "I10"}
    with pytest.raises(Refused, match="nothing to undo"):
        Reviewer(ana.server, "Ben").call("undo", action=1)


@pytest.mark.parametrize("fields", [{"additional": ["N18"]}, {"additional": [{}]}, {"assertion": "maybe"}])
def test_a_wrong_part_of_an_answer_saves_nothing(ana, store, fields):
    with pytest.raises(Refused, match="billable|valid"):
        ana.act("answer", ana.next(), "I10", **fields)
    assert not answered(store)


def test_a_code_comes_with_all_its_notes_and_the_codes_in_them(ana, linker):
    details = ana.call("code", id=1, code="e1122")
    notes = [(note["kind"], "".join(part["text"] for part in note["parts"])) for note in details["notes"]]
    assert notes == list(linker.ontology.notes("E11.22"))
    followed = {(note["source"], part.get("code")) for note in details["notes"] for part in note["parts"]}
    assert {("E11.22", "N18.6"), ("E11", "Z79.4"), ("E11", "O24.4"), ("E00-E89", "P70-P74")} < followed
    assert [each["code"] for each in details["ancestors"]] == ["E00-E89", "E08-E13", "E11", "E11.2"]


@pytest.mark.parametrize(
    ("code", "axis", "label", "sibling"),
    [
        ("S93.402D", "side", "right", "S93.401D"),
        ("S93.402D", "seventh", "S sequela", "S93.402S"),
        ("H40.1111", "side", "bilateral", "H40.1131"),
        ("N18.31", "stage", "stage 5", "N18.5"),
        ("N18.5", "stage", "stage 3b", "N18.32"),
        ("L89.152", "stage", "stage 4", "L89.154"),
        ("I50.22", "other", "Acute systolic (congestive) heart failure", "I50.21"),
    ],
)
def test_siblings_differ_in_one_thing(ana, code, axis, label, sibling):
    siblings = ana.call("code", id=1, code=code)["siblings"][axis]
    assert {each["label"]: each["code"] for each in siblings}[label] == sibling


def test_lists_filter_and_reach_past_200(ana, store):
    give(store, {f"wumbrel {number}": "I10" for number in range(230)}, reviewer="Ben")
    give_rows(store, {"text": "left wumbrel pain", "code": "E11.22", "additional": "N18.4"})

    def listed(**filters):
        found = ana.call("list/answered", **filters)
        return found["total"], [each["text"] for each in found["items"]]

    first, second = listed(), listed(offset=200)
    assert (first[0], len(first[1]), len({*first[1], *second[1]})) == (231, 200, 231)
    for filters in ({"by": "ANA"}, {"code": "e11"}, {"code": "n184"}, {"text": "Pain left"}, {"text": "e11"}):
        assert listed(**filters) == (1, ["left wumbrel pain"]), filters
    assert listed(by="Ben", code="E11")[0] == listed(text="%")[0] == listed(until="2001")[0] == 0
    assert listed(since="2001")[0] - listed(since="2999")[0] == 231


def test_a_far_answer_waits_for_confirmation_or_a_second_reviewer(ana, ben, store):
    store.unlink()
    queue(store, dict.fromkeys(["weak heart", "tired heart", "poor heart", "slow heart"], "I50.9 I42.9"))
    assert [ana.call("code", id=1, code=code)["far"] for code in ("I10", "S72.001A", None)] == [False, True, True]
    items = [ana.call("open", id=number)["item"] for number in range(1, 5)]
    ana.act("answer", items[0], "I10")
    ana.act("answer", items[1], "R21", confirmed=True)
    ana.act("answer", items[2], "R21")
    ana.act("answer", items[3], "R21")
    ben.act("answer", items[3], "R21")
    assert [each["text"] for each in ana.call("list/unconfirmed")["items"]] == ["poor heart"]


def test_an_answer_whose_code_was_split_comes_back_with_its_successors(tmp_path):
    store = tmp_path / "store.db"
    give(store, {"zorvex": "M72.2"}, "--release", "2026-04")
    with serving(store, "--release", "2027") as server:
        ana = Reviewer(server, "Ana")
        (listed,) = ana.call("list/disputed")["items"]
        item = ana.call("open", id=listed["id"])["item"]
        assert (item["state"], item["answers"][0]["choice"]["code"]) == ("outdated", "M72.2")
        assert "M67.A01" in [each["choice"]["code"] for each in item["successors"]]
        assert (
            exported(store, "--pending", "--release", "2027")[0]["candidate_1"]
            == item["successors"][0]["choice"]["code"]
        )
        ana.act("settle", item, "M67.A01")
    for release, code in (("2027", "M67.A01"), ("2026-04", "M72.2")):
        assert codes(attached(store, {"release": release}), "zorvex") == [code]
        assert not exported(store, "--pending", "--release", release)


def test_retraining_waits_for_a_hundred_answers(ana, store):
    give(store, {f"zorvex {number}": "I10" for number in range(99)})
    with pytest.raises(Refused, match="give 1 more"):
        ana.call("retrain")
    assert "Not retrained: 99 new answers" in cli("feedback", "retrain", store)


def test_a_port_in_use_is_named(ana, store):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(NclError, match="give another --port"):
        cli("review", store, "--port", taken.getsockname()[1])

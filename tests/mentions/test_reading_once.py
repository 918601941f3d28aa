"""What is done to read notes quickly changes no result."""

import gc
import json
from pathlib import Path

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_ncl.linking.known_terms import KnownTerms
from spacy_ncl.linking.linker import Linker
from spacy_ncl.mentions import finder


@pytest.fixture(scope="module")
def notes():
    lines = (Path(__file__).parents[2] / "assets/encounters/train.jsonl").read_bytes().splitlines()
    return [note["text"] for note in map(json.loads, lines[::8]) if "text" in note]


def links_of(notes, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions")
    nlp.add_pipe("ncl_linker", config=config)
    return [(ent.start_char, ent._.ncl) for doc in nlp.pipe(notes) for ent in doc.ents]


def test_linking_every_rival_with_no_shared_cache_gives_the_same_links(notes, monkeypatch):
    quick = links_of(notes)
    monkeypatch.setattr(finder, "_is_settled", lambda rivals, section: False)
    assert len(quick) > 300 and links_of(notes, cache_size=0) == quick


def test_a_wording_is_linked_once_for_both_components(monkeypatch):
    linked, link_batch = [], Linker._link_batch
    monkeypatch.setattr(Linker, "_link_batch", lambda self, batch: linked.extend(batch) or link_batch(self, batch))
    ((_, link),) = links_of(["She has mild persistenT asthmA."])
    assert link.code == "J45.30" and linked == ["mild persistenT asthmA"]


@given(st.integers(0, 10_000), st.integers(-1, 1), st.integers(0, 3))
def test_one_key_is_looked_up_as_many_are(linker, at, offset, overflow):
    known = linker._slot.bundle.stage(KnownTerms)
    key = int(known._keys[-at]) + offset + (overflow << 64)
    assert known.has_key(key) == known.known([key])[0] == (offset == 0)
    assert offset or known.may_have_key(key)


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_garbage_collector_is_left_as_it_was(is_enabled, monkeypatch):
    (gc.enable if is_enabled else gc.disable)()
    try:
        assert links_of(["Has asthma."]) and gc.isenabled() is is_enabled
        monkeypatch.setattr(finder.Finder, "find", lambda self, texts: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            links_of(["Has asthma."])
        assert gc.isenabled() is is_enabled
    finally:
        gc.enable()


def test_a_mention_may_touch_its_items_number():
    assert [link.code for _, link in links_of(["Problem list:\n#1Hypertension\n#2CAD"])] == ["I10", "I25.10"]

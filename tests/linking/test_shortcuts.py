"""What is done for speed changes no result."""

import copy
import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
import spacy
from conftest import link_one, make_linker
from hypothesis import given
from hypothesis import strategies as st

from spacy_ncl import Candidate
from spacy_ncl.arrays import distinct, look_up, sum_runs
from spacy_ncl.linking.respelling import _letters_heard, _sound
from spacy_ncl.ontology.codes import CodeRange, RangeTable


@pytest.mark.parametrize("use", [copy.copy, replace, lambda link: pickle.loads(pickle.dumps(link))])
def test_a_link_whose_candidates_were_never_read_is_whole(linker, use):
    read, unread = link_one(linker, "kidney stone"), link_one(make_linker(), "kidney stone")
    assert type(read.candidates) is tuple and type(read.candidates[0]) is Candidate
    assert read.candidates is read.candidates and len(read.candidates) == 20
    assert use(unread) == read and hash(unread) == hash(read) and repr(unread) == repr(read)
    with pytest.raises(FrozenInstanceError):
        unread.candidates = ()


def test_components_share_their_model():
    nlp = spacy.blank("en")
    mentions, linker = nlp.add_pipe("ncl_mentions"), nlp.add_pipe("ncl_linker")
    assert nlp("Has asthma.").ents[0].kb_id_ == "J45.909"
    assert mentions._finder._linker.bundle.source is linker._slot.bundle


@given(st.lists(st.lists(st.integers(-9, 9), max_size=5), min_size=1, max_size=8))
def test_sums_of_runs_and_distinct_values(runs):
    values, lengths = np.array(sum(runs, []), np.int64), np.array(list(map(len, runs)))
    assert sum_runs(values, lengths.cumsum() - lengths, lengths).tolist() == list(map(sum, runs))
    assert distinct(values).tolist() == sorted(set(values.tolist()))


@pytest.mark.parametrize("count", [3, 400])
def test_looking_up_few_values_or_many(count):
    keys, wanted = np.arange(0, 900, 3, np.uint32), np.random.default_rng(0).integers(1000, size=(count, 2))
    positions, found = look_up(keys, wanted)
    assert (found == np.isin(wanted, keys)).all() and (keys[positions[found]] == wanted[found]).all()


@given(st.text("abcdefghijklmnopqrstuvwxyz", min_size=1, max_size=9))
def test_a_word_and_its_sound_have_the_same_heard_letters(word):
    assert len(set(_letters_heard([word, _sound(word)]))) == 1


@given(st.sampled_from(["A", "C", "C5", "C50", "C50-D49", "C509-C7A", "D0-D4"]), st.text("ACD0579", max_size=4))
def test_a_range_table_finds_what_its_range_holds(codes, code):
    assert (RangeTable([[codes, 1]]).find(code) == [1]) == CodeRange.parse(codes).holds(code)

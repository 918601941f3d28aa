import dataclasses
import itertools
import json
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution

import pytest
import spacy
from conftest import link_one, make_linker, python
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Span

from spacy_ncl import NclError

NOTE = "Known ckd 5 and asthma, on metformin."
MENTIONS = [
    " ".join(words).strip()
    for words in itertools.product(
        ["", "left", "hx of", "chr"], ["knee", "kidney", "lung", "ear", "skni"], ["pain", "mass", "injury", "trouble"]
    )
]


def pipeline(**config):
    nlp = spacy.blank("en")
    patterns = [("DX", "ckd 5"), ("DX", "asthma"), ("DRUG", "metformin")]
    nlp.add_pipe("entity_ruler").add_patterns([{"label": label, "pattern": text} for label, text in patterns])
    nlp.add_pipe("ncl_linker", config=config)
    return nlp


def test_entities_get_codes_without_the_network(monkeypatch):
    def refuse(*arguments):
        raise AssertionError("the linker opened a socket")

    monkeypatch.setattr(socket, "socket", refuse)
    doc = pipeline()(NOTE)
    assert [ent.kb_id_ for ent in doc.ents] == ["N18.5", "J45.909", "NIL"]
    link = doc.ents[0]._.ncl
    assert (link.text, link.description, link.billable) == ("ckd 5", "Chronic kidney disease, stage 5", True)
    assert (link.ancestors, link.system, link.release) == (("N18", "N17-N19", "N00-N99"), "icd10cm", "2027")
    assert (doc.ents[2]._.ncl.code, doc.ents[2]._.ncl.reason) == (None, "low_confidence")
    assert doc[0:1]._.ncl is None
    with pytest.raises(dataclasses.FrozenInstanceError):
        link.code = "I10"


def test_it_is_found_by_entry_point_and_stays_light():
    script = (
        "import spacy, sys; linker = spacy.blank('en').add_pipe('ncl_linker'); print(next(linker.link(['htn'])).code);"
        "heavy = ('sklearn', 'gensim', 'flask', 'spacy_ncl.training', 'spacy_ncl.feedback.review');"
        "heavy += ('spacy_ncl.comaid.network', 'spacy_ncl.evaluation.report');"
        "print([name for name in heavy if name in sys.modules])"
    )
    assert python("-c", script).stdout.split() == ["I10", "[]"]


def test_every_entry_point_resolves_to_its_registered_name():
    points = [each for each in distribution("spacy-ncl").entry_points if each.name.startswith("spacy_ncl.")]
    assert len(points) >= 10
    for point in points:
        assert point.load() is spacy.registry.get(point.group.removeprefix("spacy_"), point.name)


def test_labels_and_a_second_linker():
    nlp = pipeline(ent_labels=["DX"])
    second = {"extension": "second", "set_kb_id": False, "include_codes": ["I12"], "threshold": 0}
    nlp.add_pipe("ncl_linker", name="second", config=second)
    ents = nlp(NOTE).ents
    assert [ent.kb_id_ for ent in ents] == ["N18.5", "J45.909", ""]
    assert (ents[0]._.ncl.code, ents[0]._.second.code, ents[2]._.ncl) == ("N18.5", "I12.0", None)


def test_overlapping_spans_of_a_group():
    nlp = spacy.blank("en")
    linker = nlp.add_pipe("ncl_linker", config={"spans_key": "dx"})
    doc = nlp.make_doc("iron deficiency anemia")
    doc.spans["dx"] = [Span(doc, 0, 3, "DX"), Span(doc, 2, 3, "DX")]
    assert [(span.kb_id_, span._.ncl.code) for span in linker(doc).spans["dx"]] == [("D50.9",) * 2, ("D64.9",) * 2]
    assert not nlp("a Doc without the group").spans


def test_results_do_not_depend_on_batch_order_or_thread():
    linker = make_linker(cache_size=0)
    together = list(linker.link(MENTIONS))
    assert any(link.candidates[0].loss is not None for link in together)
    shuffled = random.Random(0).sample(MENTIONS, len(MENTIONS))
    assert sorted(make_linker().link(shuffled), key=lambda link: MENTIONS.index(link.text)) == together
    for fresh in (make_linker(cache_size=0), make_linker(cache_size=5)):
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(link_one, itertools.repeat(fresh), MENTIONS * 2)) == together * 2


def test_two_processes_after_torch_has_run_on_two_threads():
    script = f"""
import spacy, torch
torch.set_num_threads(2)
nlp = spacy.blank("en")
nlp.add_pipe("entity_ruler").add_patterns([{{"label": "DX", "pattern": text}} for text in {MENTIONS!r}])
nlp.add_pipe("ncl_linker", config={{"cache_size": 0}})
def links(**settings):
    return [ent._.ncl for doc in nlp.pipe({MENTIONS!r}, **settings) for ent in doc.ents]
one = links()
print(len(one), one == links(n_process=2, batch_size=7))
"""
    result = python("-c", script)
    assert result.stdout.split() == [str(len(MENTIONS)), "True"], result.stderr


def test_link_is_lazy(linker):
    assert [link.code for link in itertools.islice(linker.link(itertools.cycle(["htn", ""])), 3)] == [
        "I10",
        None,
        "I10",
    ]


def test_bad_mentions_do_not_spoil_their_batch(linker):
    links = list(linker.link(["", " ?! -- ", "%", "pain " * 257, "x" * 10_000_000, "htn"]))
    assert [link.reason for link in links] == ["empty"] * 3 + ["too_long"] * 2 + [None]
    assert [(link.code, link.confidence) for link in links[:5]] == [(None, 0.0)] * 5
    with pytest.raises(NclError, match="list of mentions"):
        linker.link("htn")
    with pytest.raises(NclError, match="must be a string"):
        list(linker.link([None]))


@given(
    st.lists(st.text(st.characters(exclude_categories=())) | st.sampled_from(["of", "no", ",a", "without"]), max_size=4)
)
def test_any_text_gives_a_link(linker, texts):
    links = list(linker.link(texts))
    assert [link.text for link in links] == texts
    for link in links:
        assert 0 <= link.confidence <= 1 and (link.code is None) == (link.reason is not None)
        json.dumps(link.to_dict(), allow_nan=False)


def test_confidence_does_not_move_with_k():
    by_k = {k: list(make_linker(k=k).link(MENTIONS)) for k in (1, 20, 60)}
    for one, usual, many in zip(*by_k.values(), strict=True):
        assert (one.code, one.confidence) == (usual.code, usual.confidence) == (many.code, many.confidence)
        assert len(one.candidates) == 1 and many.candidates[: len(usual.candidates)] == usual.candidates
    assert max(len(link.candidates) for link in by_k[60]) == 60


def test_threshold():
    assert link_one(make_linker(threshold=0), "metformin").code is not None
    link = link_one(make_linker(threshold=1), "knee trouble")
    assert (link.code, link.needs_review, link.confidence) == (None, True, link.candidates[0].confidence)


def test_review_below_moves_the_flag_and_nothing_else(linker):
    usual = link_one(linker, "painful left knee after a fall")
    at, above = (link_one(make_linker(review_below=usual.confidence + more), usual.text) for more in (0, 0.001))
    assert (at.needs_review, above.needs_review) == (False, True)
    assert at.candidates == above.candidates == usual.candidates
    assert link_one(make_linker(review_below=0), "metformin").needs_review


def test_code_filters_apply_before_ranking():
    only = link_one(make_linker(include_codes=["O10-O16"], exclude_codes=["O13"], threshold=0), "hypertension")
    assert len(only.candidates) > 10
    assert all("O10" <= each.code[:3] <= "O16" and each.code[:3] != "O13" for each in only.candidates)
    assert link_one(make_linker(include_codes=["M05-M14"]), "chronic gout").code.startswith("M1A")
    without = make_linker(exclude_codes=["N18.5", "Z85"], threshold=0)
    for link in without.link(["ckd 5", "N18.5", "hx of breast cancer"]):
        assert not [each for each in link.candidates if each.code.startswith(("N18.5", "Z85"))]


def test_a_users_counts_act_as_the_prior(linker, tmp_path):
    first, second = link_one(linker, "kidney trouble").candidates[:2]
    nlp = pipeline(threshold=0, prior={"@misc": "spacy_ncl.CountPrior.v1", "counts": {second.code: 1e5, "ZZZ": 3}})
    nlp.to_disk(tmp_path)
    for each in (nlp, spacy.load(tmp_path)):
        assert link_one(each.get_pipe("ncl_linker"), "kidney trouble").code == second.code != first.code


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"k": "3"}, "setting k "),
        ({"k": 0}, "setting k "),
        ({"threshold": 1.5}, "threshold"),
        ({"review_below": "high"}, "review_below"),
        ({"cache_size": -1}, "cache_size"),
        ({"ent_labels": "DX"}, "ent_labels"),
        ({"include_codes": "N18"}, "include_codes"),
        ({"exclude_codes": ["N99-N00"]}, "exclude_codes"),
        ({"extension": "two words"}, "extension"),
        ({"pretrained": "icd11"}, "icd11.*icd10cm"),
        ({"pretrained": None}, "pretrained"),
        ({"candidates": "disck"}, "candidates"),
        ({"model": {"@architectures": "spacy_ncl.ComAid.v1", "width": 7}}, "model.width"),
        ({"ranker": {"@misc": "spacy_ncl.LikelihoodRanker.v1", "shared_words": "drop"}}, "shared_words"),
        ({"prior": {"@misc": "spacy_ncl.CountPrior.v1", "counts": {"I10": -1}}}, "prior.counts"),
    ],
)
def test_a_wrong_setting_is_named(config, named):
    with pytest.raises(NclError, match=named):
        link_one(make_linker(**config), "htn")

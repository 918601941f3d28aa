"""Python programs written against release 5150129 still run. Anything may be added, and confidences may move.

A failure here is a broken promise: change the package, not the test.
"""

import dataclasses
import importlib
import inspect
import json
import os
import subprocess
import sys
from functools import partial
from importlib.metadata import entry_points, metadata

import numpy as np
import pytest
import spacy
from spacy.tokens import Span
from spacy.training import Example

import spacy_ncl
from spacy_ncl import Candidate, Equivalent, Link, Mention, NclError

REQUIRED = inspect.Parameter.empty
NETWORK = "width beta text_attention structure_attention vocabulary_size subwords copy_gate factored_softmax"
# By registry and name: the arguments in order, with their defaults.
REGISTERED = {
    ("architectures", "ComAid"): dict.fromkeys(NETWORK.split()) | {"negatives": 0},
    ("misc", "NearestWordRewriter"): {"aliases": False, "min_similarity": -1},
    ("misc", "TfIdfCandidates"): {"aliases": True},
    ("misc", "DiscKCandidates"): {},
    ("misc", "VectorCandidates"): {},
    ("misc", "CombinedCandidates"): {"generators": REQUIRED},
    ("misc", "LikelihoodRanker"): {"shared_words": "keep", "retrieval_weight": 0},
    ("misc", "CountPrior"): {"counts": REQUIRED, "weight": 1, "smoothing": 1},
    ("scorers", "LinkScorer"): {},
    ("readers", "LabelledCorpus"): {"path": REQUIRED},
    ("readers", "PreparedCorpus"): {"path": REQUIRED, "vary": True, "seed": 0},
}
SETTINGS = {
    "pretrained": "icd10cm",
    "k": 20,
    "threshold": None,
    "spans_key": None,
    "ent_labels": None,
    "include_codes": None,
    "exclude_codes": None,
    "extension": "ncl",
    "set_kb_id": True,
    "cache_size": 50_000,
    "model": {"@architectures": "spacy_ncl.ComAid.v1"},
    "rewriter": None,
    "candidates": None,
    "ranker": None,
    "prior": None,
    "scorer": {"@scorers": "spacy_ncl.LinkScorer.v1"},
}
LINK = {
    "text": "dementia in Alzheimer's",
    "rewritten": "dementia in alzheimer",
    "code": "G30.9",
    "description": "Alzheimer's disease, unspecified",
    "billable": True,
    "ancestors": ("G30", "G30-G32", "G00-G99"),
    "confidence": 0.9,
    "reason": None,
    "candidates": (Candidate("G30.9", "Alzheimer's disease, unspecified", 0.9, 2.5),),
    "system": "icd10cm",
    "release": "2026-04",
    "defaulted": (),
    "additional": ("F02.80",),
    "needs_review": False,
    "assertion": "present",
}


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions", config={"pretrained": "icd10cm"})
    nlp.add_pipe("ncl_linker", config=SETTINGS)
    return nlp


@pytest.fixture
def component(nlp):
    return nlp.get_pipe("ncl_linker")


def new_linker(**settings):
    return spacy.blank("en").add_pipe("ncl_linker", config=settings)


def misc(name, **arguments):
    return {"@misc": f"spacy_ncl.{name}.v1", **arguments}


def assert_takes(function, arguments):
    parameters = list(inspect.signature(function).parameters.values())
    kept, added = parameters[: len(arguments)], parameters[len(arguments) :]
    assert [each.name for each in kept] == list(arguments)
    assert all(arguments[each.name] in (REQUIRED, each.default) for each in kept)
    assert all(each.default is not REQUIRED for each in added)


def test_the_exported_names():
    assert {"Candidate", "Equivalent", "Link", "Mention", "NclError"} <= set(spacy_ncl.__all__)
    assert issubclass(NclError, ValueError)


def test_the_extras():
    extras = {"spark", "excel", "parquet", "review", "workflow", "studies", "dev"}
    assert extras <= set(metadata("spacy-ncl").get_all("Provides-Extra"))


def test_a_link():
    link = Link(**LINK)
    assert {field: getattr(link, field) for field in LINK} == LINK
    assert link == Link(**LINK) and len({link, Link(**LINK)}) == 1
    assert dataclasses.replace(link, code=None).code is None
    with pytest.raises(AttributeError):
        link.code = "I10"
    builtins = json.loads(json.dumps(link.to_dict()))
    assert builtins.keys() >= LINK.keys() and builtins["additional"] == ["F02.80"]
    assert builtins["candidates"][0].keys() >= {"code", "description", "confidence", "loss"}
    bare = Link(text="x", system="icd10cm", release="2026-04")
    assert (bare.code, bare.confidence, bare.candidates, bare.needs_review) == (None, 0, (), True)


def test_the_tuples_unpack():
    code, description, confidence, loss = Candidate(code="I10", description="Hypertension", confidence=0.9)
    assert (code, description, confidence, loss) == ("I10", "Hypertension", 0.9, None)
    fields = {"codes": ("401.9",), "system": "icd9cm", "approximate": True, "combination": False, "via": "gems"}
    assert tuple(Equivalent(**fields)) == tuple(fields.values())


def test_a_mention(component):
    assert_takes(Mention, {"text": REQUIRED, "age": None, "sex": None, "encounter": None})
    sprain = Mention("left ankle sprain", 19, "M", "D")
    assert (sprain.text, sprain.age, sprain.sex, sprain.encounter) == ("left ankle sprain", 19, "male", "subsequent")
    links = component.link(mentions=[sprain, Mention("breast cancer", sex="male"), "breast cancer"])
    assert [link.code for link in links] == ["S93.402D", "C50.929", "C50.919"]
    with pytest.raises(NclError):
        Mention("asthma", sex="1")


def test_linking_strings(component):
    links = component.link(iter(["ckd 5", "ankle sprain", "Alzheimer's"]))
    ckd, sprain, alzheimers = next(links), next(links), next(links)
    assert isinstance(ckd, Link) and isinstance(ckd.candidates[0], Candidate)
    assert (ckd.text, ckd.code, ckd.description) == ("ckd 5", "N18.5", "Chronic kidney disease, stage 5")
    assert (ckd.billable, ckd.ancestors, ckd.system) == (True, ("N18", "N17-N19", "N00-N99"), "icd10cm")
    assert ckd.release == component.ontology.release and 0 < ckd.confidence <= 1 and ckd.reason is None
    assert sprain.defaulted == ("side", "encounter") and alzheimers.additional == ("F02.80",)


def test_the_reasons(component):
    reasons = {
        "": "empty",
        "pain " * 2000: "too_long",
        "metformin 500 mg": "low_confidence",
        "N18.77": "unknown_code",
        "N18": "incomplete_code",
        Mention("C61", sex="female"): "conflicts_with_patient",
    }
    assert [(link.code, link.reason) for link in component.link(reasons)] == [(None, x) for x in reasons.values()]


def test_a_note(nlp):
    sentences = ["Known asthma", "Denies chest pain", "Mother had gout", "History of anemia", "Possible pneumonia"]
    (doc,) = nlp.pipe([".\n".join([*sentences, "Return if fever."])])
    assert [(ent.text, ent.label_, ent._.ncl.assertion) for ent in doc.ents] == [
        ("asthma", "PROBLEM", "present"),
        ("chest pain", "PROBLEM", "negated"),
        ("gout", "PROBLEM", "family"),
        ("anemia", "PROBLEM", "historical"),
        ("pneumonia", "PROBLEM", "uncertain"),
        ("fever", "PROBLEM", "hypothetical"),
    ]
    assert doc.ents[0].kb_id_ == doc.ents[0]._.ncl.code == "J45.909"


def test_the_code_set(component):
    ontology = component.ontology
    concept = ontology["n185"]
    assert (concept.code, concept.billable, concept.ancestors) == ("N18.5", True, ("N18", "N17-N19", "N00-N99"))
    assert "N18.5" in ontology and ontology.system == "icd10cm" and len(ontology) == len(list(ontology))
    assert ontology.children(code="N18.3") == ("N18.30", "N18.31", "N18.32")
    assert [each.description for each in ontology.search(text="kidney calculus", limit=1)] == ["Calculus of kidney"]
    kind, text = note = ontology.notes(code="N18.5")[0]
    assert kind == note.kind == "excludes1" and text == note.text
    (shock,) = ontology.equivalents(code="R65.21", conversion_table=None)
    assert shock == Equivalent(("785.52", "995.92"), "icd9cm", True, True, "gems")
    with pytest.raises(KeyError):
        ontology["N18.77"]


def test_the_settings_and_their_defaults(nlp):
    assert {name: nlp.get_factory_meta("ncl_linker").default_config[name] for name in SETTINGS} == SETTINGS
    assert nlp.get_factory_meta("ncl_mentions").default_config["pretrained"] == "icd10cm"
    with pytest.raises(NclError):
        new_linker(k=0)


def test_the_settings_at_work():
    nlp = spacy.blank("en")
    patterns = [{"label": "DX", "pattern": "ckd 5"}, {"label": "DRUG", "pattern": "aspirin"}]
    nlp.add_pipe("span_ruler", config={"spans_key": "found"}).add_patterns(patterns)
    settings = {"pretrained": "icd9cm", "spans_key": "found", "ent_labels": ["DX"], "extension": "icd9", "k": 2}
    settings |= {"set_kb_id": False, "threshold": 0, "cache_size": 0}
    linker = nlp.add_pipe("ncl_linker", config=settings | {"include_codes": ["580-589"], "exclude_codes": ["584"]})
    doc = nlp("ckd 5 on aspirin")
    ckd, aspirin = doc.spans["found"]
    assert (ckd._.icd9.code, len(ckd._.icd9.candidates), ckd.kb_id_, aspirin._.icd9) == ("585.5", 2, "", None)
    assert [link.reason for link in linker.link(["401.9", "584.9"])] == ["excluded_code"] * 2


@pytest.mark.parametrize(("registry", "name"), REGISTERED)
def test_a_registered_function_and_its_arguments(registry, name):
    function = entry_points(group=f"spacy_{registry}")[f"spacy_ncl.{name}.v1"].load()
    assert getattr(spacy.registry, registry).get(f"spacy_ncl.{name}.v1") is function
    assert_takes(function, REGISTERED[registry, name])


def test_the_factories_need_no_import():
    program = "import spacy; nlp = spacy.blank('en'); nlp.add_pipe('ncl_mentions'); nlp.add_pipe('ncl_linker')"
    subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})


@pytest.mark.parametrize("shared_words", ["keep", "skip_loss", "remove_from_query", "remove_from_both"])
def test_the_registered_stages_at_work(shared_words):
    generators = {"a": misc("TfIdfCandidates", aliases=False), "b": misc("VectorCandidates")}
    linker = new_linker(
        pretrained="icd9cm",
        rewriter=misc("NearestWordRewriter", aliases=True, min_similarity=0.5),
        candidates=misc("CombinedCandidates", generators=generators),
        ranker=misc("LikelihoodRanker", shared_words=shared_words, retrieval_weight=1),
        prior=misc("CountPrior", counts={"585.5": 5000}, weight=10, smoothing=1),
    )
    (link,) = linker.link(["chronic kidney disease"])
    assert link.code == "585.5" and link.candidates[0].loss is not None


def test_the_manuals_own_generator():
    from spacy_ncl.candidates.protocol import EMPTY, Proposals

    class Keywords:
        def __init__(self, bundle, allowed, *, codes):
            families = {word: bundle.families.find(code) for word, code in codes.items()}
            self.families = {word: family for word, family in families.items() if allowed[family]}

        def propose(self, batch, depth):
            families = np.full((len(batch), depth), EMPTY)
            for row, query in zip(families, batch.queries, strict=True):
                found = sorted({self.families[word] for word in query.tokens if word in self.families})[:depth]
                row[: len(found)] = found
            return Proposals(families, (families != EMPTY).astype(float))

    @spacy.registry.misc("released.KeywordCandidates.v1")
    def keyword_candidates(codes: dict):
        return partial(Keywords, codes=codes)

    linker = new_linker(candidates={"@misc": "released.KeywordCandidates.v1", "codes": {"knee": "M25.569"}})
    knee, other = linker.link(["left knee pain", "asthma"])
    assert (knee.code, other.reason) == ("M25.562", "no_candidates")


def test_attaching_a_feedback_store(tmp_path):
    linker = new_linker(pretrained="icd9cm")
    linker.use_feedback(path=tmp_path / "feedback.db", min_confidence=0.8, max_loss=6, min_spread=0.5, context=3)
    assert next(linker.link(["zorvex"])).code is None
    linker.use_feedback(None)
    assert (tmp_path / "feedback.db").is_file()


def test_the_spacy_methods(component):
    released = {
        "pipe": {"stream": [], "batch_size": 8},
        "predict": {"docs": []},
        "set_annotations": {"docs": [], "scores": []},
        "initialize": {"get_examples": list, "nlp": None, "ontology": None},
        "update": {"examples": [], "drop": 0.0, "sgd": None, "losses": None},
        "finish_update": {"sgd": None},
        "score": {"examples": []},
        "to_disk": {"path": "", "exclude": []},
        "from_disk": {"path": "", "exclude": []},
        "to_bytes": {"exclude": []},
        "from_bytes": {"bytes_data": b"", "exclude": []},
    }
    for method, arguments in released.items():
        inspect.signature(getattr(component, method)).bind(**arguments)
    doc = spacy.blank("en")("ckd 5")
    doc.ents = [Span(doc, 0, 2, "DX")]
    ((link,),) = predictions = component.predict([doc])
    assert link.code == "N18.5" and doc.ents[0]._.ncl is None
    component.set_annotations([doc], predictions)
    assert doc.ents[0]._.ncl == link


def test_reading_and_scoring_a_labelled_file(nlp, tmp_path):
    (tmp_path / "dev.tsv").write_text("text\tcode\nasthma\tJ45.909\n")
    examples = list(spacy.registry.readers.get("spacy_ncl.LabelledCorpus.v1")(tmp_path / "dev.tsv")(nlp))
    assert isinstance(examples[0], Example)
    scores = nlp.evaluate(examples)
    names = ["accuracy", "category_accuracy", "mrr", "coverage", "p", "r", "f"]
    assert [scores[f"ncl_{name}"] for name in names] == [1] * len(names)


def test_the_spark_module_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    monkeypatch.delitem(sys.modules, "spacy_ncl.spark", raising=False)
    with pytest.raises(ImportError, match=r"\[spark\]"):
        importlib.import_module("spacy_ncl.spark")


@pytest.mark.spark
def test_the_spark_function():
    from spacy_ncl.spark import link_column

    signature = inspect.signature(link_column)
    signature.bind(frame=None, column="diagnosis", prefix="icd_", **SETTINGS)
    assert list(signature.parameters)[:2] == ["frame", "column"] and signature.parameters["prefix"].default == "ncl_"

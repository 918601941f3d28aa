"""Stores files as a user of a release would, and notes what that release read from them.

    RELEASE/.venv/bin/python tests/release/write_stored.py tests/release/stored/COMMIT.tar.xz

Run it once for each release, with that release installed. Never write an archive again: a later version must open it as
it is. The pickles stand for users' own, as the package writes none. Several of the files hold the same model, which
one xz stream stores once.
"""

import json
import lzma
import os
import pickle
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path

import requests
import spacy
from spacy.tokens import DocBin, Span
from spacy.training import Example
from thinc.api import SGD

from spacy_ncl import Mention, NclError

TERMS = "code,title,parent\nP,Pain,\n001,Chest pain,P\n002,Headache,P\n003,Asthma,\n004,Broken arm,\n005,Sore throat,\n"
ALIASES = "text,code\ncephalalgia,002\nfractured arm,004\npharyngitis,005\n"
TINY_ANSWERS = "text,code\nwheezy lungs,003\nthrobbing skull,002\n"
TINY_TEXTS = ["pain in the chest", "hedache", "cephalalgia", "fractured arm", "003", "banana"]
TINY_NOTE = "Has asthma. Denies chest pain."
ICD_TEXTS = ["ckd 5", "L ankle sprain", "essential hypertension", "asthma"]
NOTE = "Known ckd 5 and Alzheimer's. Denies chest pain. Has n/v/d.\nFamily history of colon cancer. Knee pain."


def misc(name, **arguments):
    return {"@misc": f"spacy_ncl.{name}.v1", **arguments}


EVERY_FUNCTION = {
    "k": 7,
    "threshold": 0.0,
    "ent_labels": ["PROBLEM"],
    "include_codes": ["A00-T88"],
    "exclude_codes": ["O"],
    "extension": "dx",
    "set_kb_id": False,
    "cache_size": 10,
    "model": {"@architectures": "spacy_ncl.ComAid.v1", "negatives": 2},
    "rewriter": misc("NearestWordRewriter", aliases=True, min_similarity=0.9),
    "candidates": misc(
        "CombinedCandidates",
        generators={"a": misc("VectorCandidates"), "b": misc("TfIdfCandidates"), "c": misc("DiscKCandidates")},
    ),
    "ranker": misc("LikelihoodRanker", shared_words="skip_loss", retrieval_weight=20.0),
    "prior": misc("CountPrior", counts={"N18.5": 50, "I10": 900}, weight=0.5, smoothing=2.0),
    "scorer": {"@scorers": "spacy_ncl.LinkScorer.v1"},
}


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "spacy_ncl", *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def pipeline(pretrained="icd10cm", **settings):
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions", config={"pretrained": pretrained})
    nlp.add_pipe("ncl_linker", config={"pretrained": pretrained, **settings})
    return nlp


def answers(nlp, texts, note):
    return {
        "links": [link.to_dict() for link in nlp.get_pipe("ncl_linker").link(texts)],
        "note": note,
        "ents": [[ent.text, ent.kb_id_] for ent in nlp(note).ents],
    }


def write_pickle(name, value):
    Path("pickles").mkdir(exist_ok=True)
    Path(f"pickles/{name}.pickle").write_bytes(pickle.dumps(value))


def write_tiny_model():
    Path("terms.csv").write_text(TERMS)
    Path("aliases.csv").write_text(ALIASES)
    command("build", "terms.csv", "--aliases", "aliases.csv", "--language", "en", "--output", "model")
    # From a folder that is gone by the time that these are opened.
    shutil.copytree("model", "gone")
    nlp = pipeline("gone", k=3)
    expected = answers(nlp, TINY_TEXTS, TINY_NOTE)
    nlp.to_disk("pipeline")
    Path("pipeline.bytes").write_bytes(nlp.to_bytes())
    write_pickle("tiny", nlp)
    write_pickle("ontology", nlp.get_pipe("ncl_linker").ontology)

    gold = nlp.make_doc("sore head")
    gold.ents = [Span(gold, 0, 2, "PROBLEM", kb_id="002")]
    nlp.update([Example(nlp.make_doc(gold.text), gold)], sgd=SGD(0.01, L2=0.0))
    tuned = answers(nlp, TINY_TEXTS, TINY_NOTE)
    write_pickle("tuned", nlp)
    shutil.rmtree("gone")
    return {"tiny": expected, "tuned": tuned, "info": json.loads(command("info", "--model", "model", "--json"))}


def write_pickled_pipelines():
    pipelines = {"default": pipeline(), "every_function": pipeline(**EVERY_FUNCTION), "with_feedback": pipeline()}
    pipelines["with_feedback"].get_pipe("ncl_linker").use_feedback("attached.db", context=2)
    expected = {}
    for name, nlp in pipelines.items():
        expected[name] = answers(nlp, ICD_TEXTS, "Known ckd 5. Denies chest pain.")
        write_pickle(name, nlp)
    Path("attached.db").unlink()
    return expected


def write_values():
    linker = pipeline().get_pipe("ncl_linker")
    (link,) = linker.link(["denies Alzheimer's"])
    values = {
        "link": link,
        "candidate": link.candidates[0],
        "mention": Mention("ankle sprain", age=19, sex="M", encounter="subsequent"),
        "equivalent": linker.ontology.equivalents("R65.21")[0],
        "concept": linker.ontology["N18.5"],
        "note": linker.ontology.notes("N18.5")[0],
        "error": NclError("There is no model."),
    }
    write_pickle("values", values)
    return {"link": link.to_dict()}


def write_docs():
    nlp = pipeline()
    nlp.add_pipe("ncl_linker", name="icd9", config={"pretrained": "icd9cm", "extension": "icd9", "set_kb_id": False})
    doc = nlp(NOTE)
    DocBin(docs=[doc], store_user_data=True).to_disk("docs.spacy")
    write_pickle("doc", doc)
    ents = [{"text": e.text, "kb_id": e.kb_id_, "ncl": e._.ncl.to_dict(), "icd9": e._.icd9.to_dict()} for e in doc.ents]
    return {"ents": ents}


@contextmanager
def review_page(store):
    arguments = [sys.executable, "-m", "spacy_ncl", "review", store, "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server, requests.Session() as session:
        try:
            address, token = next(
                filter(None, (re.search(r"(http\S+)#token=(\S+)", x) for x in server.stdout))
            ).groups()
            session.trust_env, session.headers["Authorization"] = False, f"Bearer {token}"

            def post(route, reviewer, **body):
                response = session.post(f"{address}api/{route}", json={"reviewer": reviewer, **body})
                response.raise_for_status()
                return response.json()

            yield post
        finally:
            server.terminate()


def write_store():
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DX", "pattern": "zorvex"}])
    linker = nlp.add_pipe("ncl_linker")
    linker.use_feedback("feedback.db", min_confidence=1, context=2)
    # How often each is seen sets the order of the queue, and the ids follow this order.
    wordings = ["sugar trouble", "see above", "weak heart", "bad knees", "tummy trouble", "funny turns"]
    for times, text in enumerate(wordings, 1):
        list(linker.link([text] * times))
    nlp("She has zorvex since May")
    with review_page("feedback.db") as post:
        items = {item["text"]: item for item in (post("open", "Ana", id=n)["item"] for n in range(1, 8))}

        def act(kind, reviewer, text, code):
            revision = post("open", reviewer, id=items[text]["id"])["item"]["revision"]
            post(kind, reviewer, id=items[text]["id"], code=code, revision=revision)

        act("answer", "Ana", "sugar trouble", "E11.9")
        act("answer", "Ben", "sugar trouble", "E11.9")
        act("answer", "Ana", "see above", None)
        act("answer", "Ana", "weak heart", "I50.9")
        act("answer", "Ben", "weak heart", "I42.9")
        act("answer", "Ana", "bad knees", "M17.0")
        act("answer", "Ben", "bad knees", "M17.9")
        act("settle", "Ben", "bad knees", "M25.569")
        act("skip", "Ana", "funny turns", None)
        act("answer", "Ben", "tummy trouble", "K30")
        post("undo", "Ben")
    return {
        "answers": command("feedback", "export", "feedback.db"),
        "pending": command("feedback", "export", "feedback.db", "--pending"),
    }


def write_retrained_store():
    Path("answers.csv").write_text(TINY_ANSWERS)
    command("feedback", "import", "retrained.db", "answers.csv", "--reviewer", "Ana", "--model", "model")
    assert "is promoted" in command("feedback", "retrain", "retrained.db", "--min-answers", "1", "--model", "model")


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(target):
    warnings.filterwarnings("ignore", "COM-AID has been updated")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        expected = write_tiny_model() | write_pickled_pipelines() | write_values() | write_docs() | write_store()
        write_retrained_store()
        Path("expected.json").write_text(json.dumps(expected | {"spacy": spacy.__version__}, indent=1))
        with lzma.open(target, "xb", preset=9) as file, tarfile.open(fileobj=file, mode="w") as archive:
            archive.add(".", filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())

"""`initialize`, `update` and the scorer, through spaCy."""

import pytest
import spacy
from conftest import link_one
from spacy.training import Example
from thinc.api import Adam, fix_random_seed

from spacy_ncl import NclError

LIKELIHOOD = {"@misc": "spacy_ncl.LikelihoodRanker.v1", "shared_words": "keep"}
# Deliberately not what the titles say, so that only training can get them right.
ROWS = {"chronic kidney disease": "N18.32", "anemia": "D50.8", "abdominal pain": "R10.10"}


def examples(nlp, rows):
    made = []
    for text, code in rows.items():
        gold = nlp.make_doc(text)
        gold.ents = [gold.char_span(0, len(text), "DX", kb_id=code)]
        made.append(Example(nlp.make_doc(text), gold))
    return made


@pytest.mark.parametrize("negatives", [0, 3])
def test_overfit_from_scratch_then_reload(project, tmp_path, negatives):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    model = {"@architectures": "spacy_ncl.ComAid.v1", "width": 32, "negatives": negatives}
    linker = nlp.add_pipe("ncl_linker", config={"pretrained": None, "model": model, "ranker": LIKELIHOOD})
    nlp.config["initialize"]["components"]["ncl_linker"] = {"ontology": str(project / "work/prepared/model")}
    optimiser = nlp.initialize(sgd=Adam(0.02))
    # Each rival is also shown with its own title, or nothing would tell the concepts apart.
    rivals = [each for link in linker.link(ROWS) for each in link.candidates if each.code not in ROWS.values()]
    train = examples(nlp, ROWS | {each.description: each.code for each in rivals})
    history = [nlp.update(train, sgd=optimiser)["ncl_linker"] for _ in range(150)]
    assert history[-1] < history[0] / 5
    links = list(linker.link(ROWS))
    assert [link.code for link in links] == list(ROWS.values())

    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    loaded.initialize()
    assert list(loaded.get_pipe("ncl_linker").link(ROWS)) == links


def test_fine_tuning_warns_and_drops_cached_results():
    nlp = spacy.blank("en")
    linker = nlp.add_pipe("ncl_linker", config={"ranker": LIKELIHOOD})

    def loss():
        return {each.code: each.loss for each in link_one(linker, "kidney disease").candidates}["N28.9"]

    before = loss()
    optimiser = nlp.resume_training()
    with pytest.warns(UserWarning, match="stale"):
        for _ in range(5):
            nlp.update(examples(nlp, {"kidney disease": "N28.9"}), sgd=optimiser)
        assert loss() < before


def test_training_an_ner_beside_it_is_harmless(toy_model):
    nlp = spacy.blank("en")
    nlp.add_pipe("ner")
    linker = nlp.add_pipe("ncl_linker", config={"pretrained": str(toy_model)})
    before = linker.to_bytes()
    train = examples(nlp, {"esrd": "", "anemia": ""})
    optimiser = nlp.initialize(lambda: train)
    assert nlp.update(train, sgd=optimiser)["ncl_linker"] == 0
    assert linker.to_bytes() == before


def test_an_unknown_gold_code_and_a_missing_ontology_are_named(toy_model):
    nlp = spacy.blank("en")
    linker = nlp.add_pipe("ncl_linker", config={"pretrained": str(toy_model)})
    with pytest.raises(NclError, match="C0011849"):
        linker.update(examples(nlp, {"diabetes": "C0011849"}))
    nlp.replace_pipe("ncl_linker", "ncl_linker", config={"pretrained": None})
    with pytest.raises(NclError, match=r"ontology in \[initialize"):
        nlp.initialize()


def test_a_missed_mention_counts_against_recall():
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DX", "pattern": text} for text in ("htn", "gout")])
    nlp.add_pipe("ncl_linker")
    scores = nlp.evaluate(examples(nlp, {"htn": "I10", "gout": "I10", "esrd": "N18.5|N18.6", "cough": "R05.9"}))
    assert (scores["ncl_accuracy"], scores["ncl_p"], scores["ncl_r"]) == (0.75, 0.5, 0.25)

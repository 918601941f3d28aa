import pytest

pytestmark = pytest.mark.medspacy


@pytest.fixture
def nlp():
    import medspacy

    return medspacy.load()


def assessed(doc):
    return [(ent.text, ent.kb_id_, ent._.ncl.assertion) for ent in doc.ents]


def test_its_targets_are_linked_with_its_flags(nlp):
    from medspacy.ner import TargetRule

    terms = ("chest pain", "asthma", "pneumonia", "breast cancer", "fever", "ckd 5")
    nlp.get_pipe("medspacy_target_matcher").add([TargetRule(term, "PROBLEM") for term in terms])
    nlp.add_pipe("ncl_linker")
    text = "Denies chest pain. Mother has asthma. Possible pneumonia. "
    text += "History of breast cancer. Return if fever. Has ckd 5."
    assert assessed(nlp(text)) == [
        ("chest pain", "R07.9", "negated"),
        ("asthma", "J45.909", "family"),
        ("pneumonia", "J18.9", "uncertain"),
        ("breast cancer", "Z85.3", "historical"),
        ("fever", "R50.9", "hypothetical"),
        ("ckd 5", "N18.5", "present"),
    ]


def test_its_context_assesses_the_mentions_that_are_found_for_it(nlp):
    from medspacy.context import ConTextRule

    nlp.add_pipe("ncl_mentions", before="medspacy_context")
    nlp.get_pipe("medspacy_context").add(ConTextRule("sans", "NEGATED_EXISTENCE", direction="FORWARD"))
    nlp.add_pipe("ncl_linker")
    assert assessed(nlp("Arrived sans fever. Has left knee pain.")) == [
        ("fever", "R50.9", "negated"),
        ("left knee pain", "M25.562", "present"),
    ]

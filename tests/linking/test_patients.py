import pytest
from conftest import link_one

from spacy_ncl import Mention, NclError
from spacy_ncl.ontology.tree import Node, Ontology
from spacy_ncl.training.bundled.tables import age_groups


@pytest.mark.parametrize(
    ("text", "code", "assertion"),
    [
        ("chest pain", "R07.9", "present"),
        ("Denies chest pain", "R07.9", "negated"),
        ("no evidence of pneumonia", "J18.9", "negated"),
        ("pneumonia ruled out", "J18.9", "negated"),
        ("r/o MI", "I21.9", "uncertain"),
        ("UTI?", "N39.0", "uncertain"),
        ("hx of breast cancer", "Z85.3", "historical"),
        ("family history of colon cancer", "Z80.0", "family"),
        ("return if fever", "R50.9", "hypothetical"),
        ("syncope, likely due to dehydration", "R55", "present"),
        ("migraine without aura", "G43.009", "present"),
        ("no appetite", "R63.0", "present"),
    ],
)
def test_a_string_is_assessed_by_its_own_words(linker, text, code, assertion):
    link = link_one(linker, text)
    assert (link.code, link.assertion) == (code, assertion)


def test_sex_chooses_between_twin_codes_and_is_otherwise_shown_as_assumed(linker):
    man, woman, unknown = linker.link([Mention("breast cancer", sex=sex) for sex in ("male", "female", None)])
    assert (man.code, woman.code, unknown.code) == ("C50.929", "C50.919", "C50.919")
    assert ["sex" in link.defaulted for link in (man, woman, unknown)] == [False, False, True]


@pytest.mark.parametrize(
    ("mention", "barred"),
    [
        (Mention("prostate cancer", sex="female"), "C61"),
        (Mention("preeclampsia", sex="male"), "O"),
        (Mention("liveborn infant, born in hospital", age=70), "Z38"),
        (Mention("failure to thrive", age=85), "R62.51"),
        (Mention("C61", sex="female"), "C61"),
    ],
)
def test_a_code_that_conflicts_with_the_patient_is_never_offered(linker, mention, barred):
    assert link_one(linker, mention.text).code.startswith(barred)
    link = link_one(linker, mention)
    assert link.needs_review and not any(candidate.code.startswith(barred) for candidate in link.candidates)


@pytest.mark.parametrize(
    ("code", "youngest", "oldest"),
    [
        ("Z38.00", 0, 0),
        ("Z00.129", 0, 17),
        ("O80", 9, 64),
        ("N40.0", 15, 124),
        # Their titles say "pediatric" and "neonatal", and the editor sets no limit.
        ("Z68.52", 0, 124),
        ("P59.9", 0, 124),
        # These are newer than the editor.
        ("Z68.18", 15, 124),
        ("O00.121", 9, 64),
        ("K31.B", 0, 124),
    ],
)
def test_age_limits_are_the_medicare_code_editors(linker, code, youngest, oldest):
    in_2027 = linker._slot.linker.in_release("2027")
    links = in_2027.link(Mention(code, age=age) for age in range(125))
    assert [age for age, link in enumerate(links) if link.code == code] == list(range(youngest, oldest + 1))


def test_age_groups_are_listed_by_their_highest_codes():
    nodes = [Node("O00-O9A", "", None), Node("O80", "", "O00-O9A"), Node("O80.1", "", "O80"), Node("O80.2", "", "O80")]
    nodes += [Node("Z68", "", None), Node("Z68.1", "", "Z68"), Node("Z68.5", "", "Z68")]
    limits = {"O80.1": range(9, 65), "O80.2": range(9, 65), "Z68.1": range(15, 125), "Z68.5": range(125)}
    groups = age_groups(
        Ontology._from_nodes(nodes, system="icd10cm", release="1"), lambda code, age: age in limits[code]
    )
    assert groups == {"newborn": [], "pediatric": [], "maternity": ["O80"], "adult": ["Z68.1"]}


def test_the_encounter_sets_the_seventh_character(linker):
    link = link_one(linker, Mention("left ankle sprain", encounter="subsequent"))
    assert (link.code, link.defaulted) == ("S93.402D", ())


@pytest.mark.parametrize("wrong", [{"age": -1}, {"sex": "blue"}, {"encounter": "third"}])
def test_a_wrong_detail_is_named(wrong):
    with pytest.raises(NclError, match=next(iter(wrong))):
        Mention("gout", **wrong)

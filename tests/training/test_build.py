from pathlib import Path

import pytest
import spacy
from conftest import link_one, make_linker
from typer.testing import CliRunner

from spacy_ncl import Mention, NclError
from spacy_ncl.cli.main import app
from spacy_ncl.evaluation.metrics import measure
from spacy_ncl.model.bundle import Bundle
from spacy_ncl.text.normalise import plain_words
from spacy_ncl.training.update.run import retrain
from spacy_ncl.training.vocabulary.model import schedule_for

SPANISH = """code;title;parent
007;Dolor;
7;Dolor de cabeza;007
hp:1;Dolor torácico;007
HP:1;Fractura no desplazada;
1.10;Fractura desplazada;
11.0;Proteína R;
N18.5;Prostatitis (male);
tos;Tos ferina;
Z 9;Hipertensión;
t1;Tos;
"""
ALIASES = {
    **dict.fromkeys(["cefalea", "jaqueca", "migraña", "hemicránea"], "7"),
    **dict.fromkeys(["HTA", "presión alta", "tensión elevada"], "Z 9"),
    **{"angina": "hp:1", "pertussis": "tos", "coqueluche": "tos", "dolor de nada": "NIL"},
}
ENGLISH = "code,title\n1,Probable asthma\n2,Asthma\n3,Left knee pain\n4,Right knee pain\n5,High blood pressure\n"


def build(*arguments):
    return CliRunner().invoke(app, ["build", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def spanish(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spanish")
    (folder / "términos.csv").write_text(SPANISH, encoding="cp1252")
    (folder / "aliases.tsv").write_text("".join(f"{text}\t{code}\n" for text, code in ALIASES.items()), "utf8")
    (folder / "notes.txt").write_text("Paciente con jaquecas. Paciente con tos.", "utf8")
    options = ["--aliases", folder / "aliases.tsv", "--text", folder / "notes.txt", "--language", "es"]
    result = build(folder / "términos.csv", *options, "--output", folder / "model")
    assert result.exit_code == 0 and "jaqueca" not in result.output
    return str(folder / "model")


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    folder = tmp_path_factory.mktemp("english")
    (folder / "terms.csv").write_text(ENGLISH)
    assert build(folder / "terms.csv", "--language", "en", "--output", folder / "model").exit_code == 0
    return make_linker(pretrained=str(folder / "model"))


def codes(linker, *texts):
    return [link.code for link in linker.link(texts)]


def test_every_title_and_alias_links_to_its_code(spanish):
    titles = {title: code for code, title, _ in (line.split(";") for line in SPANISH.splitlines()[1:])}
    expected = {text: None if code == "NIL" else code for text, code in (titles | ALIASES).items()}
    assert dict(zip(expected, codes(make_linker(pretrained=spanish), *expected), strict=True)) == expected


def test_new_wordings_link_and_unrelated_ones_do_not(spanish):
    texts = ["dolores toracicos", "hipertenson", "paciente con cefaleas", "zanahoria"]
    assert codes(make_linker(pretrained=spanish), *texts) == ["hp:1", "Z 9", "7", None]


def test_codes_are_typed_exactly_and_a_wording_beats_a_code(spanish):
    texts = ["007", "7", " hp:1 ", "HP:1", "1.10", "07", "n185", "tos"]
    assert codes(make_linker(pretrained=spanish), *texts) == ["007", "7", "hp:1", "HP:1", "1.10", None, None, "t1"]


def test_measures_tell_similar_codes_apart(spanish):
    links = list(make_linker(pretrained=spanish).link(["fractura desplazada"] * 2))
    measures = measure(links, [["1.10"], ["11.0"]])
    assert measures["accuracy"] == measures["category_accuracy"] == 0.5


def test_no_english_or_icd_rule_applies_to_spanish(spanish):
    linker = make_linker(pretrained=spanish)
    assert link_one(linker, "Proteína R w/ II").rewritten == "proteina r w ii"
    assert [link.assertion for link in linker.link(["no desplazada, fractura", "007", "tos?"])] == [None] * 3
    link = link_one(linker, Mention("prostatitis", sex="female"))
    assert (link.code, link.defaulted, link.additional) == ("N18.5", (), ())


def test_a_filter_takes_a_code_with_those_below_it(spanish):
    below = link_one(make_linker(pretrained=spanish, include_codes=["007"], exclude_codes=["7"]), "dolor")
    assert {each.code for each in below.candidates} == {"007", "hp:1"}
    assert codes(make_linker(pretrained=spanish, include_codes=["HP:"]), "hp:1", "HP:1") == [None, "HP:1"]
    with pytest.raises(NclError, match="matches no code"):
        link_one(make_linker(pretrained=spanish, include_codes=["n18"]), "dolor")


def test_a_saved_pipeline_links_spans_as_written(spanish, tmp_path):
    nlp = spacy.blank("es")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DX", "pattern": "cefalea"}])
    nlp.add_pipe("ncl_linker", config={"pretrained": spanish})
    nlp.to_disk(tmp_path)
    (ent,) = spacy.load(tmp_path)("Vitamina L cefalea").ents
    assert (ent.kb_id_, ent._.ncl.rewritten, ent._.ncl.system) == ("7", "cefalea", "términos")


def test_english_reads_assertions_but_keeps_the_words_that_tell_codes_apart(english):
    assert codes(english, "probable asthma", "asthma", "pain in left knee", "R knee pains") == ["1", "2", "3", "4"]
    denied = link_one(english, "denies high blood pressure")
    assert (denied.code, denied.assertion) == ("5", "negated")
    assert codes(english, "very low blood pressure") == [None]


def test_titles_of_one_word_are_enough_and_titles_of_none_are_not(tmp_path):
    terms = tmp_path / "terms.csv"
    terms.write_text("code,title\n1,Cough\n2,Fever\n3,Hypertension\n")
    assert build(terms, "--output", tmp_path / "model").exit_code == 0
    terms.write_text("code,title\n1,-\n")
    with pytest.raises(NclError, match="No title"):
        build(terms, "--output", tmp_path / "model")
    linker = make_linker(pretrained=str(tmp_path / "model"))
    assert codes(linker, "bad cough", "fevers", "hypertention") == ["1", "2", "3"]
    assert codes(linker, "gout", "hypotension", "mild hypotension") == [None] * 3


# The check keeps some wordings from rehearsal, by their hash: none of the first titles, and all of the second.
@pytest.mark.parametrize("titles", [("Cough", "Fever"), ("Anemia", "Headache")], ids=["none kept", "all kept"])
def test_the_smallest_vocabulary_can_be_retrained(titles, tmp_path):
    (tmp_path / "terms.csv").write_text("code,title\n1,{}\n2,{}\n".format(*titles))
    assert build(tmp_path / "terms.csv", "--language", "en", "--output", tmp_path / "model").exit_code == 0
    retrain(Bundle.read(tmp_path / "model"), [("zorvex", "2")], tmp_path / "new", seed=0, progress=print)
    assert codes(make_linker(pretrained=str(tmp_path / "new/model")), "zorvex", *titles) == ["2", "1", "2"]


def test_retraining_stems_new_words_in_the_models_language(spanish, tmp_path):
    answers = [("dolores opresivos", "N18.5"), ("opresiva", "N18.5")]
    retrain(Bundle.read(Path(spanish)), answers, tmp_path, seed=0, progress=print)
    vocabulary = Bundle.read(tmp_path / "model").vocabulary
    term = dict(zip(vocabulary.words, vocabulary.terms, strict=False))
    assert term["DOLORES"] == term["DOLOR"] != term["OPRESIVOS"] == term["OPRESIVA"]


def test_a_failed_build_leaves_the_output_alone(tmp_path):
    terms = tmp_path / "terms.csv"
    terms.write_text(ENGLISH)
    for output, message in ((tmp_path, "other files"), (terms / "model", "is a file")):
        with pytest.raises(NclError, match=message):
            build(terms, "--output", output)
    with pytest.raises(NclError, match="language 'sp'"):
        build(terms, "--language", "sp", "--output", tmp_path / "model")
    assert list(tmp_path.iterdir()) == [terms] and terms.read_text() == ENGLISH


def test_training_grows_with_the_vocabulary_up_to_a_limit():
    small, large, huge, larger_still = map(schedule_for, (5, 100_000, 10**7, 10**8))
    assert all(few < many for few, many in zip(small, large, strict=True))
    assert huge == larger_still


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Größe (CD4+) 2.5 mg.", "GROSSE , CD4 + , 2.5 MG"),
        ("l'hépatite", "L HEPATITE"),
        ("頭痛", "頭 痛"),
        ("सिर दर्द", "सिर दर्द"),
    ],
)
def test_words_of_any_script(text, words):
    assert plain_words(text) == words.split()


def test_a_model_with_the_users_wording_is_private(spanish):
    folder = Path(spanish)
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir()))

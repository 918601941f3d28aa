import json
import pickle

import pytest
from conftest import make_linker
from typer.testing import CliRunner

from spacy_ncl.cli.main import app


def found(linker, text, **options):
    return [concept.code for concept in linker.ontology.search(text, **options)]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("htn", "I10"),
        ("L knee OA", "M17.12"),
        ("kidney stones", "N20.0"),
        ("pnuemonia", "J18.9"),
        ("lou gehrig", "G12.21"),
        ("shingles", "B02.9"),
        ("CKD 5 (N18.5)", "N18.5"),
    ],
)
def test_wording_finds_its_code_first(linker, text, code):
    assert found(linker, text)[0] == code


def test_a_vague_wording_lists_the_codes_to_choose_from(linker):
    assert {"M25.561", "M25.562", "M25.569"} <= set(found(linker, "knee pains"))
    assert {"N18", "N18.4", "I12.9"} <= set(found(linker, "ckd", limit=80))


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("n1", [f"N1{digit}" for digit in range(10)]),
        ("T07.X", ["T07.XXXA", "T07.XXXD", "T07.XXXS"]),
        ("N18.3-", ["N18.3", "N18.30", "N18.31", "N18.32"]),
        ("n185", ["N18.5"]),
    ],
)
def test_a_code_or_its_start(linker, text, codes):
    assert found(linker, text) == codes


@pytest.mark.parametrize("text", ["", " ?! ", "N18.7", "qwerty", "xqzv knee", "zzz " * 5000])
def test_what_names_nothing_finds_nothing(linker, text):
    assert found(linker, text) == []


def test_parts_of_words_match_unless_they_are_shorthand(linker):
    ontology = linker.ontology
    titled = {code for code in ontology if "ureterosten" in ontology[code].description.lower() or code == "K04.0"}
    assert titled <= {*found(linker, "ureterosten", limit=500), *found(linker, "ulpit", limit=500)}
    assert "Q82.8" not in found(linker, "uti", limit=500) and "L57.4" not in found(linker, "uti", limit=500)


def test_search_covers_the_release_in_use_whatever_the_linker_is_held_to():
    newer, older = (make_linker(release=release, include_codes=["I10"]) for release in ("2027", "2026-04"))
    assert found(older, "plantar fasciitis")[0] == "M72.2"
    best = newer.ontology.search("plantar fasciitis")[0]
    assert best.billable and best.code != "M72.2" and "lantar fasci" in best.description


def test_an_ontology_still_pickles(linker):
    assert pickle.loads(pickle.dumps(linker.ontology)).search("kidney calculus")[0].code == "N20.0"


def test_the_command_shows_notes_and_neighbours():
    printed = CliRunner().invoke(app, ["search", "ckd", "5", "--limit", "2"]).stdout
    results, above, notes, beside, _ = printed.split("\n\n")
    assert len(results.splitlines()) == 3 and results.splitlines()[1].split()[:2] == ["N18.5", "yes"]
    assert "N17-N19" in above and "excludes1" in notes and "N18.4" in beside and "N18.5" not in beside.split(":")[1]


def test_the_command_prints_json_and_says_when_nothing_matches():
    row = json.loads(CliRunner().invoke(app, ["search", "585.3", "-m", "icd9cm", "--format", "jsonl"]).stdout)
    assert (row["code"], row["system"]) == ("585.3", "icd9cm") and "585.4" in row["siblings"]
    result = CliRunner().invoke(app, ["search", "qwerty"])
    assert result.exit_code == 1 and "Nothing in icd10cm" in result.stderr and not result.stdout

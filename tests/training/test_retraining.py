"""Retraining the bundled model. The wordings that it is taught are invented, so that no model knows them already."""

import errno
import os
import random
import re
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import ROOT, link_one, make_linker

from spacy_ncl import NclError
from spacy_ncl.candidates.vectors import LearnedVectors
from spacy_ncl.comaid.scoring import ComAidScorer
from spacy_ncl.linking.linker import Linker, Settings
from spacy_ncl.model.bundle import CARD, Bundle, locate
from spacy_ncl.text.cues import mark_negated
from spacy_ncl.text.query import Batch
from spacy_ncl.training.parts.check import check_held_out, check_memory, check_taught
from spacy_ncl.training.parts.new_words import add_words
from spacy_ncl.training.parts.rehearsal import Rehearsal, is_reserved, known_examples
from spacy_ncl.training.parts.teaching import lesson_of, teach, teachable
from spacy_ncl.training.parts.tuning import TuningSettings
from spacy_ncl.training.update import run
from spacy_ncl.training.update.movement import Move, concept_moves, nearest_concept, word_moves
from spacy_ncl.training.update.report import plot_moves

CODES = ["I10", "E11.9", "J45.909", "K21.9", "N18.5", "D64.9", "F41.9", "G43.909", "L40.9", "M10.9", "R05.9", "J18.9"]
_WORDS = ["".join(each) for each in product(["zor", "quil", "vax", "jub"], ["blenk", "throop", "gwisp"])]
JARGON = dict(zip(_WORDS, CODES, strict=True))
FORMS = ["{}", "{} again", "ongoing {}", "{} seen in clinic"]
ANSWERS = [
    *((form.format(word), code) for word, code in JARGON.items() for form in FORMS),
    ("fnarp wexley", None),
    ("<script>alert(1)</script> zorblenk", "I10"),
    ("denies zorblenk tonight", "I10"),
    ("Hyperlipidemia, unspecified", "I10"),
]


@pytest.fixture(scope="module")
def base():
    return Bundle.read(locate("icd10cm"))


@pytest.fixture(scope="module")
def retrained(base, tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("retrained") / "new", []
    outcome = run.retrain(base, ANSWERS, folder, seed=0, progress=lines.append)
    linker = make_linker(pretrained=str(folder / "model"))
    return SimpleNamespace(
        folder=folder, lines=lines, outcome=outcome, linker=linker, bundle=Bundle.read(folder / "model")
    )


@pytest.fixture(scope="module")
def lessons(base):
    return list(teachable(base, ANSWERS).values())


def jargon_share(linker, form):
    return np.mean([link_one(linker, form(word)).code == code for word, code in JARGON.items()])


def test_sound_answers_pass_every_check(retrained):
    passed, summary, _ = retrained.outcome
    assert passed and summary.startswith(f"Trained on {len(ANSWERS) - 1} of {len(ANSWERS)} answers.")
    assert all(kind in summary for kind in ("was taught", "in general", "near the answers", "must get no code"))
    before, after = re.search(r"trial run: (\d+) of \d+ right before, (\d+) after", summary).groups()
    assert int(after) > int(before)


@pytest.mark.parametrize(
    "form", [str.upper, "longstanding {}, being treated".format, lambda word: word[:-2] + word[-1]], ids=range(3)
)
def test_new_forms_of_a_taught_wording_are_linked(retrained, linker, form):
    assert jargon_share(linker, form) < 0.2
    assert jargon_share(retrained.linker, form) > 0.8


def test_the_vectors_learn_and_not_only_the_index(base, retrained):
    def found(bundle):
        queries = list(map(Linker(bundle, Settings()).parse, JARGON))
        generator = LearnedVectors(bundle, np.ones(len(bundle.families), bool))
        best = generator.propose(Batch(queries, bundle.vocabulary), 1).families[:, 0]
        return np.mean(best == list(map(bundle.families.find, CODES)))

    assert found(base) < 0.2
    assert found(retrained.bundle) > 0.8


def test_comaid_learns_the_answers_and_keeps_its_other_losses(base, retrained):
    tuned = retrained.bundle
    untuned = add_words(base, list(teachable(base, ANSWERS).values()))

    def losses(bundle, examples):
        queries = [bundle.vocabulary.encode(mark_negated(each.words)) for each in examples]
        rows = bundle.families.rows[[[each.family] for each in examples]]
        return bundle.stage(ComAidScorer).losses(queries, rows)[:, 0]

    taught = [each for each in teachable(base, ANSWERS).values() if each.family >= 0]
    assert (losses(tuned, taught) < losses(untuned, taught)).mean() > 0.9
    unrehearsed = [each for each in known_examples(base) if is_reserved(each) and each.family >= 0][::20]
    assert losses(tuned, unrehearsed).mean() == pytest.approx(losses(untuned, unrehearsed).mean(), rel=0.05)


def test_other_wordings_keep_their_codes(retrained, linker):
    texts = [row.split("\t")[0] for row in (ROOT / "tests/linking/coding_cases.tsv").read_text("utf8").splitlines()[2:]]
    pairs = zip(linker.link(texts), retrained.linker.link(texts), strict=True)
    kept = [before.code == after.code for before, after in pairs if before.confidence > 0.7]
    assert len(kept) > 20 and all(kept)


def test_what_the_sources_say_of_an_alias_is_kept(base, retrained):
    def disputed(bundle):
        return {(tuple(each.words), each.family) for each in known_examples(bundle) if each.disputed}

    assert len(disputed(base) & disputed(retrained.bundle)) > 0.99 * len(disputed(base)) > 0


def test_an_answer_settles_what_sources_dispute(base):
    wording = "subdural hematoma"
    taught = teach(base, teachable(base, [(wording, "S06.5XAA")]), 0)
    links = [next(Linker(bundle, Settings()).link([wording])) for bundle in (base, taught)]
    assert [(link.code, link.needs_review) for link in links] == [("S06.5XAA", True), ("S06.5XAA", False)]


def test_a_taught_non_diagnosis_gets_no_code(base, retrained):
    assert not base.rules.is_no_diagnosis("fnarp wexley")
    assert link_one(retrained.linker, "Fnarp Wexley").confidence == 0


def test_a_taught_denial_is_still_a_denial(retrained):
    link = link_one(retrained.linker, "denies zorblenk tonight")
    assert (link.code, link.assertion) == ("I10", "negated")


def test_the_other_generators_and_comaid_read_the_new_words(retrained):
    ranker = {"@misc": "spacy_ncl.LikelihoodRanker.v1", "shared_words": "keep"}
    candidates = {"@misc": "spacy_ncl.TfIdfCandidates.v1"}
    linker = make_linker(pretrained=str(retrained.folder / "model"), ranker=ranker, candidates=candidates)
    best = link_one(linker, "zorblenk").candidates[0]
    assert best.code == "I10" and np.isfinite(best.loss)


@pytest.mark.parametrize(
    "answer",
    [
        ("", "I10"),
        ("12/03/2024", None),
        ("zorblenk " * 50, "I10"),
        ("I48.0", "I10"),
        ("Hyperlipidemia, unspecified", "I10"),
        ("no pneumonia", None),
        ("no zorblenk", None),
        ("rule out pneumonia", "Z03.89"),
    ],
    ids=range(8),
)
def test_an_answer_that_would_mislead_makes_no_lesson(base, answer):
    assert lesson_of(base, answer) is None


def test_a_column_of_codes_that_slipped_fails_the_check(base, tmp_path):
    everyday = [each for each in base.stage(known_examples) if each.source == "lexicon" and len(each.words) < 3]
    rows = list({each.family: each for each in sorted(everyday, key=lambda each: each.weight)[-3000:]}.values())
    rows = random.Random(0).sample(rows, 45)
    codes = [base.families.codes(each.family)[0] for each in rows]
    answers = [(" ".join(each.words), code) for each, code in zip(rows, codes[1:], strict=False)]
    outcome = run.retrain(base, answers, tmp_path, seed=0, progress=print)
    assert not outcome.passed
    assert "The check fails" in outcome.summary and "are needed" in outcome.summary
    assert "FAILS" in (tmp_path / "report.html").read_text("utf8")


def test_a_model_that_forgot_fails_the_check(base, lessons):
    vectors = base["vectors"]
    damaged = base.replace({"vectors": vectors | {"words": np.roll(vectors["words"], 1, 0)}})
    general, nearby, _ = check_memory(base, damaged, lessons, 0)
    assert not general.holds and not nearby.holds


def test_a_model_that_codes_everything_fails_the_check(base, lessons):
    eager = base.replace({"ranker": base["ranker"] | {"threshold": np.zeros(1)}})
    failed = [each.title for each in check_memory(base, eager, lessons, 0) if not each.holds]
    assert failed == ["Text that must get no code"]


def test_a_model_that_learned_nothing_or_got_worse_fails_the_check(base, retrained):
    taught = teachable(base, ANSWERS)
    assert not check_taught(base, base, taught, 0).holds
    assert not check_held_out(retrained.bundle, base, taught, 0).holds


def test_what_the_check_asks_is_not_rehearsed(base, lessons):
    known = base.stage(known_examples)
    assert any(map(is_reserved, known))
    assert not any(map(is_reserved, Rehearsal(base, known, lessons, 0).draw(2000)))


def test_the_same_seed_gives_the_same_model(base, retrained):
    assert teach(base, teachable(base, ANSWERS), 0).checksums() == retrained.bundle.checksums()


def test_wording_is_only_in_private_files(retrained):
    said = " ".join([*retrained.lines, retrained.outcome.summary])
    assert retrained.lines and not any(word in said for word in JARGON)
    assert "patient data" in (retrained.folder / "model" / CARD).read_text("utf8")
    assert retrained.bundle.meta["metrics"] is None
    if os.name == "posix":
        assert not any(path.stat().st_mode & 0o077 for path in (retrained.folder, *retrained.folder.rglob("*")))


def test_words_move_to_their_concepts_and_the_report_shows_it(base, retrained, lessons):
    new, page = retrained.bundle, (retrained.folder / "report.html").read_text("utf8")
    words, concepts = word_moves(base, new, lessons), concept_moves(base, new, lessons)
    jargon = [move for move in words if move.label in JARGON]
    assert len(jargon) > 5 and all(move.degrees > 0 for move in concepts)
    assert all(nearest_concept(new, move.after).label == JARGON[move.label] for move in jargon)
    for moves, svg in zip((concepts, words), re.findall("<svg.*?</svg>", page), strict=True):
        assert {move.label for move in moves} <= set(ElementTree.fromstring(svg).itertext())
    assert "<script" not in page and "http" not in page.replace("http-equiv", "")


def test_a_plot_keeps_text_as_text_and_takes_a_single_still_point():
    place = np.ones(4) / 2
    svg = plot_moves('"><b>', [Move("<img src=x>", place, place)])
    assert list(ElementTree.fromstring(svg).itertext()) == ["<img src=x>"]
    assert "nan" not in svg


@pytest.mark.parametrize(
    ("answers", "message"), [([("zorblenk", "Mrs Wexley")], "not in icd10cm"), ([("?", "I10")], "None of the answers")]
)
def test_bad_answers_are_refused_without_being_quoted(base, tmp_path, answers, message):
    with pytest.raises(NclError, match=message) as raised:
        run.retrain(base, answers, tmp_path / "new", seed=0, progress=print)
    assert "Wexley" not in str(raised.value) and not (tmp_path / "new").exists()


def test_an_unfinished_model_and_a_folder_in_use_are_refused(base, retrained, tmp_path):
    with pytest.raises(NclError, match="no 'ranker' part"):
        run.retrain(base.without("ranker"), ANSWERS, tmp_path, seed=0, progress=print)
    with pytest.raises(NclError, match="not empty"):
        run.retrain(base, ANSWERS, retrained.folder, seed=0, progress=print)


def test_a_full_disk_leaves_nothing_behind(retrained, tmp_path, monkeypatch):
    write_bytes = Path.write_bytes

    def fill_up(path, data):
        if path.stem == "vectors":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(NclError, match="No space left"):
        run._write(tmp_path, retrained.bundle, "card", "report")
    assert not any(tmp_path.iterdir())


def test_the_steps_are_bounded_however_many_answers_there_are():
    settings = TuningSettings()
    assert settings.steps(1) < settings.steps(1000) < settings.steps(10**5) == settings.steps(10**7)

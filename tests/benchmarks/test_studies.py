import re
import shutil

import numpy as np
import pytest
from conftest import ROOT, make_project, python, run_project
from toy_icd9 import add_toy_icd9

from benchmarks.studies import ours
from benchmarks.studies.baselines.names import Names
from benchmarks.studies.baselines.strings import Dictionary, Pkduck
from benchmarks.studies.disck import place_of_best
from benchmarks.studies.disck_scores import Scores
from benchmarks.studies.report import verdicts
from benchmarks.studies.report.intervals import Estimate, bootstrap, coverage, reciprocal_rank
from spacy_ncl.model.bundle import Bundle, locate


@pytest.fixture(scope="module")
def studied(tmp_path_factory, toy_model):
    folder = make_project(tmp_path_factory.mktemp("studies") / "a project")
    add_toy_icd9(folder / "data", folder / "assets/sources.json")
    (folder / "assets/icd9cm").mkdir()
    shutil.copytree(ROOT / "benchmarks", folder / "benchmarks")

    def run():
        return run_project(folder, "studies", studies="ncl,disck,ours", study_model=toy_model, study_workers=1)

    run()
    return folder / "work/studies", run


def pages_of(work):
    return {path.name: path.read_text("utf8") for path in (work / "report").glob("*.md")}


def test_the_workflow_writes_every_page_and_plot(studied, project):
    work, _ = studied
    pages = pages_of(work)
    assert set(pages) == {path.name for path in (ROOT / "docs/how-it-works/studies").glob("*.md")}
    plots = {name for text in pages.values() for name in re.findall(r"\((\w+\.png)\)", text)}
    assert plots == {path.name for path in (work / "report").glob("*.png")} != set()
    # The default pipeline's row agrees with what the workflow's own evaluation found.
    accuracy = Bundle.read(project / "work/pipeline/ncl_linker").meta["metrics"]["accuracy"]
    assert re.search(rf"\| Default \|.* {accuracy:.3f} \(", pages["ours.md"])


def test_a_second_run_repeats_only_the_missing_jobs_with_the_same_results(studied):
    work, run = studied
    before = pages_of(work)
    for name in ("Doc2Vec", "No_text_attention"):
        next(work.glob(f"results/*/{name}.safetensors")).unlink()
    output = run()
    assert sorted(re.findall(r"min: (.*) done", output)) == ["Doc2Vec", "No text attention"]
    assert "Skipping 'studies-prepare'" in output
    assert pages_of(work) == before


@pytest.mark.parametrize(("options", "named"), [([], "icd9cm/train"), (["--studies", "ncl,nope"], "scispacy")])
def test_bad_settings_are_refused_at_once(tmp_path, options, named):
    result = python("-m", "benchmarks.studies", tmp_path, tmp_path / "work", *options, cwd=ROOT)
    assert result.returncode and named in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("ablation", "text", "code"),
    [
        ("No coding rules", "left ankle sprain", "S93.402A"),
        ("No coding rules", "hx of malignant neoplasm of vallecula", "Z85.818"),
        ("No spelling out of shorthand", "ckd 5", "chronic kidney disease 5"),
        ("No spelling correction", "diabetic neuropaty", "diabetic neuropathy"),
    ],
)
def test_an_ablation_takes_its_stage_out(linker, ablation, text, code):
    (whole,), (less,) = linker.link([text]), ours.ABLATIONS[ablation](Bundle.read(locate("icd10cm"))).link([text])
    assert code in (whole.code, whole.rewritten)
    assert code not in (less.code, less.rewritten)


def names(*texts):
    return Names([text.split() for text in texts], np.arange(len(texts)))


def scores_of(matcher, text):
    return dict(zip(*matcher.match(text.split()), strict=True))


def test_pkduck_takes_the_best_derived_string():
    matcher = Pkduck(
        names("protein deficiency anemia", "chronic anemia", "ida", "gout"),
        [(["chr"], ["chronic"]), (["ida"], ["iron", "deficiency", "anemia"])],
    )
    # The first figure is the COM-AID paper's own example.
    assert scores_of(matcher, "chr iron deficiency anemia") == {0: 0.4, 1: 0.5, 2: 0.5}


def test_the_dictionary_needs_every_stem_of_a_name():
    vocabulary = Bundle.read(locate("icd9cm")).vocabulary
    matcher = Dictionary(names("ulcer", "ulcer of foot", "ulcer of left foot"), vocabulary)
    assert scores_of(matcher, "foot ulcers painful") == {0: 1, 1: 2}


def test_an_added_mention_is_a_name_for_every_method(toy_model):
    bundle, query = Bundle.read(toy_model), ["zzyzxal", "qwop"]
    for mentions, expected in [([], []), ([(query, 3)], [3])]:
        scores = Scores(bundle, mentions)
        found = scores.baselines([query]) | scores.by_template([query])
        for name in ("exact", "partial", "lemma", "grams", "Partial match", "Character 4-grams", "BM25"):
            assert found[name][0].nonzero()[0].tolist() == expected
    assert (found["Partial match"][0, 3], found["Character 4-grams"][0, 3]) == (2, 1)


def test_ties_go_by_lot_and_no_score_is_not_retrieved():
    scores, lots = np.array([2, 1, 1, 1, 0.0]), np.array([0.1, 0.9, 0.2, 0.5, 1])
    assert [place_of_best(scores, each, lots) for each in ([0], [2], [2, 3], [4], [])] == [1, 4, 3, np.inf, np.inf]


def test_measures_are_cut_at_their_depth():
    ranks = np.array([1, 4, 11, np.inf, np.nan])
    np.testing.assert_equal(coverage(ranks, 10), [1, 1, 0, 0, np.nan])
    np.testing.assert_equal(reciprocal_rank(ranks, 10), [1, 0.25, 0, 0, np.nan])


def test_an_interval_is_the_binomial_one_and_copies_do_not_narrow_it():
    values = np.arange(400) % 2.0
    assert bootstrap(np.append(values, np.nan)) == pytest.approx((0.5, 0.451, 0.549), abs=0.005)
    assert bootstrap(values.repeat(5), np.arange(400).repeat(5)) == pytest.approx(bootstrap(values))


@pytest.mark.parametrize(
    ("measured", "noise", "of_gain", "of_slight"),
    [
        ((0.12, 0.09, 0.15), 0, "Held", "Did not hold"),
        ((0.03, 0.02, 0.04), 0, "Held, but smaller", "Held"),
        ((0.03, 0.01, 0.06), 0.02, "Not shown", "Not shown"),
        ((0.01, -0.01, 0.03), 0, "Not shown", "Held"),
        ((-0.2, -0.3, -0.1), 0, "Reversed", "Did not hold"),
        ((np.nan,) * 3, 0, "Not shown", "Not shown"),
    ],
)
def test_a_verdict_follows_the_interval(measured, noise, of_gain, of_slight):
    assert verdicts.gain("", Estimate(*measured), 0.1, noise=noise).verdict == of_gain
    assert verdicts.slight("", Estimate(*measured)).verdict == of_slight

import numpy as np
import pytest
from conftest import link_one
from scipy.special import expit

from spacy_ncl.evaluation.metrics import paired_difference
from spacy_ncl.training.parts.calibration import Calibration, fit_calibration, label_noise


@pytest.mark.parametrize("text", ["HTN", "pneumonia", "ckd 5", "Essential (primary) hypertension", "heart attack"])
def test_an_exact_and_unambiguous_wording_is_near_certain(linker, text):
    link = link_one(linker, text)
    assert (link.confidence >= 0.95, link.needs_review) == (True, False)


@pytest.mark.parametrize(
    ("doubtful", "plain"),
    [
        ("MS", "multiple sclerosis"),
        ("PD", "Parkinson's disease"),
        ("pnuemonia", "pneumonia"),
        ("qwzxv anemia", "anemia"),
    ],
)
def test_an_ambiguous_guessed_or_unexplained_word_needs_review(linker, doubtful, plain):
    assert [link.needs_review for link in linker.link([doubtful, plain])] == [True, False]


def test_a_wording_that_sources_code_differently_needs_review(linker):
    links = linker.link(["subdural hematoma", "nontraumatic subdural hematoma"])
    assert [(link.code[:3], link.needs_review) for link in links] == [("S06", True), ("I62", False)]


def test_a_risk_adjustment_tag_is_no_liver_cancer(linker):
    texts = ["Primary hyperparathyroidism (HCC)", "Polycythemia vera (CMS/HCC)", "Hepatoma (HCC)", "(HCC)"]
    assert [link.code for link in linker.link(texts)] == ["E21.0", "D45", "C22.0", "C22.0"]


def test_a_close_runner_up_needs_review(linker):
    link = link_one(linker, "chr iron deficiency anemia")
    assert [each.code for each in link.candidates[:2]] == ["D50.9", "D50.0"]
    assert link.needs_review and link.candidates[1].confidence > 0.1


def test_calibration_sees_through_labels_that_reject_acceptable_codes():
    rng = np.random.default_rng(0)
    logits = rng.normal(2, 2, 20_000)
    acceptable = rng.random(len(logits)) < expit(1.5 * logits + 0.5)
    agrees = acceptable & (rng.random(len(logits)) > 0.2)
    noise = label_noise(agrees, acceptable[~agrees].mean())
    assert noise == pytest.approx(0.2, abs=0.01)
    ones = np.ones(len(logits))
    fitted = fit_calibration(logits, ones[:, None], agrees, ones, noise * ones, Calibration(1, 0, np.zeros(1)))
    assert (fitted.slope, fitted.intercept) == pytest.approx((1.5, 0.5), abs=0.15)


def test_a_paired_interval_counts_only_the_rows_that_differ():
    right = np.arange(100) < 60
    assert paired_difference(right, right) == (0, 0)
    assert paired_difference(right, np.arange(100) < 50) == pytest.approx((0.1, 0.0588))

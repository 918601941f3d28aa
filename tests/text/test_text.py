import pytest
from conftest import link_one
from hypothesis import given
from hypothesis import strategies as st

from spacy_ncl.text.normalise import Normaliser

normalise = Normaliser({"ckd": "chronic kidney disease", "w/o": "without", "fx": "fracture"})
ordinary = st.text("abcdefghiklrvw15 ,/-.()'", max_size=40)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CKD5", "chronic kidney disease 5"),
        ("ckd stage IV", "chronic kidney disease stage 4"),
        ("IV drug use", "iv drug use"),
        ("Fx,R femur w/o shock", "fracture , right femur without shock"),
        ("L 4 fx", "l 4 fracture"),
        ("Ménière’s", "meniere"),
        ("ＣＫＤ\u00a0\u200b５", "chronic kidney disease 5"),
        ("non-healing post-traumatic", "nonhealing posttraumatic"),
        ("ankle/foot w/ulcer", "ankle foot with ulcer"),
    ],
)
def test_normalisation(text, expected):
    assert " ".join(normalise(text)) == expected


@given(st.text(st.characters(exclude_categories=())))
def test_any_unicode_gives_clean_words(text):
    assert all(word and word.split() == [word] and word.encode() for word in normalise(text))


@given(ordinary)
def test_case_and_spacing_do_not_matter(text):
    assert normalise(f"\t {text.upper().replace(' ', '  ')}\n") == normalise(text)


@pytest.mark.parametrize(
    ("typed", "rewritten"),
    [
        ("neuropaty", "neuropathy"),
        ("hypokalemai", "hypokalemia"),
        ("hyperkalmia", "hyperkalemia"),
        ("hypkalemia", "hypkalemia"),
        ("nontraumatc", "nontraumatic"),
        ("newly diagnosed asthma", "asthma"),
    ],
)
def test_rewriting(linker, typed, rewritten):
    assert link_one(linker, typed).rewritten == rewritten


def test_correction_never_crosses_to_an_opposite(linker):
    known = linker._slot.bundle.vocabulary.ids
    swaps = {"hyper": "hypo", "hypo": "hyper", "intra": "inter", "micro": "macro", "non": "", "": "non"}
    invented = [
        (other, other + word[len(own) :])
        for own, other in swaps.items()
        for word in [word for word in known if word.startswith(own) and word.isalpha() and len(word) > 9][:150]
        if other and other + word[len(own) :] not in known
    ]
    assert len(invented) > 300
    for (prefix, _), link in zip(invented, linker.link(word for _, word in invented), strict=True):
        assert link.rewritten.startswith(prefix)

import pytest

from benchmarks.outside import ncbi
from spacy_ncl.training.vocabulary.inputs import read_inputs

MEDIC = 'D1|100||Breast Neoplasms|"Mammary" cancer!\nD2||Ovarian Neoplasms\nD3||Wilson Disease\n'
ABSTRACT = """{n}|t|Wilson disease (WD).
{n}|a|WD with breast and ovarian cancer.
{n}\t21\t23\tWD\tSpecificDisease\t D3
{n}\t29\t54\tbreast and ovarian cancer\tCompositeMention\tOMIM:100|D2
{n}\t0\t6\tonly in {n}\tModifier\tD3
"""


@pytest.fixture(autouse=True)
def corpus(tmp_path):
    (tmp_path / "medic_06Jul2012.txt").write_text(MEDIC)
    for split, name in ncbi._FILES.items():
        (tmp_path / name).write_text("\n" + ABSTRACT.format(n=split))


@pytest.mark.parametrize(("split", "learned"), [("dev", {"train"}), ("test", {"train", "dev"})])
def test_only_earlier_splits_are_learned(tmp_path, split, learned):
    ncbi.convert(tmp_path, tmp_path / "work", split)
    inputs = read_inputs(tmp_path / "work/medic.obo", aliases=[tmp_path / "work/aliases.tsv"])
    common = {("Wilson disease", "D3"), ("breast cancer", "D1"), ("ovarian cancer", "D2")}
    assert {(row.text, *row.codes) for row in inputs.labelled} == common | {(f"only in {n}", "D3") for n in learned}
    assert ('"Mammary" cancer!', "D1", "synonym") in inputs.names


def test_a_composite_is_right_only_if_every_part_is(tmp_path):
    medic, queries = ncbi.read_medic(tmp_path), list(ncbi.read_queries(tmp_path, "test"))
    assert ncbi.accuracy(queries, ["D3", "D1", "D2", "D3"], medic) == 1
    assert ncbi.accuracy(queries, ["D3", "D1", "D3", None], medic) == pytest.approx(1 / 3)

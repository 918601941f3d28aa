import zipfile

import pytest

from spacy_ncl import Equivalent, NclError
from spacy_ncl.ontology import crosswalk
from spacy_ncl.ontology.tree import Node, Ontology

CONVERSIONS = """A title above the header,,
Current code assignment,Effective,Previous Code(s) Assignment
U07.1,2020,B97.29
N18.31 ,2020,N18.30
N18.30,2020,N18.4-N18.5; N18.9
N18.32,2020,None
M54.50,2021,Codes in Categories M50-M54
M54.51,2021,M54.51
"""


def ways(equivalents):
    return [(" ".join(each.codes), each.via) for each in equivalents]


@pytest.fixture(scope="module")
def icd9():
    codes = ("585.5", "724.2", "E888.9", "850.2", "728.71")
    return Ontology._from_nodes([Node(code, code, None) for code in codes], system="icd9cm", release="2015")


def test_the_flags_are_the_gems(linker, icd9):
    assert linker.ontology.equivalents("n185") == (Equivalent(("585.5",), "icd9cm", False, False, "gems"),)
    assert Equivalent(("401.9",), "icd9cm", True, False, "gems") in linker.ontology.equivalents("I10")
    assert linker.ontology.equivalents("R65.21") == (Equivalent(("785.52", "995.92"), "icd9cm", True, True, "gems"),)
    assert icd9.equivalents("5855") == (Equivalent(("N18.5",), "icd10cm", False, False, "gems"),)
    assert ways(icd9.equivalents("E8889")) == [("W19.XXXA", "gems")]


@pytest.mark.parametrize(
    ("code", "expected"), [("N18.31", "585.3"), ("A41.54", "038.49 995.91"), ("T40.492A", "965.09 E950.0")]
)
def test_a_newer_code_goes_through_its_parent(linker, code, expected):
    (equivalent,) = linker.ontology.equivalents(code)
    assert (" ".join(equivalent.codes), equivalent.via, equivalent.approximate) == (expected, "parent", True)


def test_a_retired_target_gives_way_to_current_codes(icd9):
    assert ways(icd9.equivalents("724.2")) == [("M54.50", "parent"), ("M54.51", "parent"), ("M54.59", "parent")]
    assert ways(icd9.equivalents("850.2")) == [("S06.0X9A", "parent")]


def test_a_conversion_table_comes_before_the_parent(linker, tmp_path):
    table = tmp_path / "conversions.csv"
    table.write_text(CONVERSIONS)

    def converted(code):
        return ways(linker.ontology.equivalents(code, conversion_table=table))

    assert linker.ontology.equivalents("U07.1") == ()
    assert converted("U07.1") == [("079.89", "conversion_table")]
    assert converted("N18.31") == [(code, "conversion_table") for code in ("585.4", "585.5", "585.9")]
    assert converted("N18.32") == []
    assert converted("M54.50") == converted("M54.51") == [("724.2", "parent")]
    assert converted("N18.5") == [("585.5", "gems")]


def test_codes_are_those_of_the_release(linker, icd9):
    assert ways(icd9.equivalents("728.71", release="2026-04")) == [("M72.2", "gems")]
    codes = ["M72.20", "M72.21", "M72.22", "M67.A01", "M67.A02", "M67.A09"]
    assert ways(icd9.equivalents("728.71")) == [(code, "parent") for code in codes]
    assert ways(linker._slot.in_release("2027").ontology.equivalents("M67.A01")) == [("728.71", "parent")]
    with pytest.raises(NclError, match="give 2026-04 or 2027"):
        icd9.equivalents("728.71", release="2025")


@pytest.fixture
def gems(tmp_path):
    folder = tmp_path / "unpacked"
    folder.mkdir()
    (folder / "2018_I9gem.txt").write_bytes(b"5855  N186    10000\r\n7242  M545    00000\r\nE8889 NoDx    11000\r\n")
    (folder / "2018_I10gem.txt").write_bytes(b"M545    7242  00000\nN186    5855  10111\nN186    V4511 10112\n")
    with zipfile.ZipFile(tmp_path / "Dxgem_2018.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, file.name)
    return tmp_path


@pytest.mark.parametrize("name", ["Dxgem_2018.zip", "unpacked", "unpacked/2018_I9gem.txt"])
def test_a_users_gems_replace_the_bundled_ones(linker, icd9, gems, name):
    path = gems / name
    assert icd9.equivalents("585.5", gems=path) == (Equivalent(("N18.6",), "icd10cm", True, False, "gems"),)
    assert ("M54.50", "parent") in ways(icd9.equivalents("724.2", gems=path))
    assert icd9.equivalents("E888.9", gems=path) == ()
    assert ways(linker.ontology.equivalents("N18.6", gems=path)) == [("585.5 V45.11", "gems")]
    assert [crosswalk.load_crosswalk(None, each).name for each in (None, path)] == ["FY2013 GEMs", "FY2018 GEMs"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Dxgem_2018.zip", "<html>", "is damaged, or is no zip"),
        ("unpacked/2018_I9gem.txt", "5855 N186 10000\n5856 N18", "Line 2 of 2018_I9gem.txt"),
        ("unpacked/2018_I9gem.txt", "", "2018_I9gem.txt is empty"),
        ("2018_I9gem.txt", "5855 N186 10000", "does not give both"),
    ],
)
def test_gems_that_cannot_be_read_are_refused(icd9, gems, name, content, message):
    (gems / name).write_text(content)
    with pytest.raises(NclError, match=message):
        icd9.equivalents("585.5", gems=gems / name)


def test_what_cannot_be_mapped_is_an_error(linker, tmp_path, monkeypatch):
    with pytest.raises(NclError, match="N18 is not billable"):
        linker.ontology.equivalents("N18")
    with pytest.raises(KeyError):
        linker.ontology.equivalents("585.5")
    with pytest.raises(NclError, match="do not cover mine"):
        Ontology._from_nodes([Node("A", "a", None)], system="mine", release="1").equivalents("A")
    with pytest.raises(NclError, match=r"absent\.xlsx"):
        linker.ontology.equivalents("N18.5", conversion_table=tmp_path / "absent.xlsx")
    monkeypatch.setattr(crosswalk, "TABLES", tmp_path / "gone")
    with pytest.raises(NclError, match="install spacy-ncl again"):
        linker.ontology.equivalents("N18.5", conversion_table=tmp_path / "other.csv")

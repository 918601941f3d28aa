"""Needs Java and the extra [spark]. `make test-spark` runs it, and `make test` leaves it out."""

import os
import shutil
import sys
from datetime import date

import pytest
import spacy
import srsly
from conftest import ROOT, make_linker

from spacy_ncl import NclError
from spacy_ncl.model.bundle import Bundle, locate

pytestmark = pytest.mark.spark
TEXTS = ["ckd 5", None, "", "L ankle sprain", "kidney trouble", "metformin", "=1+1", "Ménière’s", None, "esrd"] * 6


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1")
    builder = SparkSession.builder.master("local-cluster[2,1,2048]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.scheduler.minRegisteredResourcesRatio", "1")
    with builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", "4").getOrCreate() as session:
        yield session


def link_column(*arguments, **settings):
    from spacy_ncl.spark import link_column

    return link_column(*arguments, **settings)


def frame_of(spark, texts):
    return spark.createDataFrame(list(enumerate(texts)), "id int, `dx.text` string").repartition(6)


def expected(linker, texts):
    links = linker.link(text or "" for text in texts)
    return [
        (at, text, *((None,) * 4 if text is None else (link.code, link.description, link.confidence, link.release)))
        for at, (text, link) in enumerate(zip(texts, links, strict=True))
    ]


def test_two_executors_give_the_local_results(spark, linker):
    linked = link_column(frame_of(spark, TEXTS), "dx.text")
    assert linked.columns == ["id", "dx.text", "ncl_code", "ncl_description", "ncl_confidence", "ncl_release"]
    assert sorted(map(tuple, linked.collect())) == expected(linker, TEXTS)
    driver_and_executors = spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size()
    assert driver_and_executors == 3


@pytest.mark.parametrize(("release", "code"), [("2026-04", "M72.2"), ("2027", "M67.A09")])
def test_the_executors_code_in_the_release(spark, release, code):
    (row,) = link_column(frame_of(spark, ["plantar fasciitis"]), "dx.text", release=release).collect()
    assert (row.ncl_code, row.ncl_release) == (code, release)


def test_a_column_of_nulls(spark, linker):
    assert sorted(map(tuple, link_column(frame_of(spark, [None] * 3), "dx.text").collect())) == expected(
        linker, [None] * 3
    )


def test_a_custom_model_needs_no_shared_disk(spark, tmp_path):
    model = tmp_path / "model"
    bundled = Bundle.read(locate("icd10cm"))
    # Half the confidence, which tells its results from the bundled model's.
    halved = bundled["ranker"] | {"calibration": bundled["ranker"]["calibration"] * [1, 1, 0.5]}
    bundled.replace({"ranker": halved}).write(model)
    local = expected(make_linker(pretrained=str(model), threshold=0), TEXTS)
    linked = link_column(frame_of(spark, TEXTS), "dx.text", pretrained=str(model), threshold=0)
    shutil.rmtree(model)
    assert sorted(map(tuple, linked.collect())) == local and local[0][4] <= 0.5


def test_mistakes_are_refused_on_the_driver(spark):
    frame = frame_of(spark, ["htn"])
    with pytest.raises(NclError, match="choose from id, dx.text"):
        link_column(frame, "diagnosis")
    with pytest.raises(NclError, match="ncl_code"):
        link_column(frame.withColumnRenamed("id", "NCL_code"), "dx.text")
    with pytest.raises(NclError, match="icd11"):
        link_column(frame, "dx.text", pretrained="icd11")


def code_notes(*arguments, **settings):
    from spacy_ncl.spark import code_notes

    return code_notes(*arguments, **settings)


@pytest.fixture(scope="module")
def docs():
    nlp = spacy.blank("en")
    for name in ("ncl_mentions", "ncl_linker", "ncl_encounter"):
        nlp.add_pipe(name)
    return list(nlp.pipe(case["text"] for case in srsly.read_jsonl(ROOT / "tests/encounter/cases.jsonl")))


def test_two_executors_give_the_local_encounters(spark, docs):
    coded = code_notes(frame_of(spark, [doc.text for doc in docs]), "dx.text")
    assert dict(coded.dtypes)["ncl_evidence"] == "array<array<int>>" and "dx.text" not in coded.columns
    names = ["code", "role", "confidence", "needs_review", "evidence", "rules"]
    rows = coded.orderBy("id", "ncl_position").collect()
    assert [(row.id, *(row["ncl_" + name] for name in names)) for row in rows] == [
        (at, *(each[name] for name in names))
        for at, doc in enumerate(docs)
        for each in doc._.ncl_encounter.to_dict()["codes"]
    ]


def test_two_executors_give_the_local_mentions(spark, docs):
    coded = code_notes(frame_of(spark, [doc.text for doc in docs]), "dx.text", rows="mentions")
    rows = coded.select("id", "ncl_start", "ncl_text", "ncl_code", "ncl_assertion", "ncl_section").collect()
    assert sorted(map(tuple, rows)) == [
        (at, ent.start_char, ent.text, ent._.ncl.code, ent._.ncl.assertion, ent._.ncl.section)
        for at, doc in enumerate(docs)
        for ent in doc.ents
    ]


def test_a_note_without_codes_gives_a_row_with_its_reason(spark):
    texts = [None, " \n", "a " * 500_001, "Thank you.", "Assessment: Asthma."]
    rows = code_notes(frame_of(spark, texts), "dx.text").orderBy("id").collect()
    assert [row.ncl_reason for row in rows] == ["null", "empty", "too_long", "nothing_found", None]
    assert [row.ncl_code for row in rows] == [None] * 4 + ["J45.909"]


@pytest.mark.parametrize("rows", ["encounter", "mentions"])
def test_the_date_age_and_sex_choose_the_code(spark, rows):
    notes = [
        ("Assessment: Plantar fasciitis.", date(2026, 5, 1), None, None),
        ("Assessment: Plantar fasciitis.", date(2026, 11, 1), None, None),
        ("Assessment: Breast cancer.", None, 60, "M"),
        ("Assessment: Failure to thrive.", None, 85, "?"),
    ]
    frame = spark.createDataFrame(
        [(at, *each) for at, each in enumerate(notes)], "id int, t string, d date, a int, s string"
    )
    coded = code_notes(frame, "t", rows=rows, date_column="d", age_column="a", sex_column="s").orderBy("id").collect()
    assert [row.ncl_code for row in coded] == ["M72.2", "M67.A09", "C50.929", "R62.7"]
    assert [row.ncl_release for row in coded[:2]] == ["2026-04", "2027"]


def test_mistakes_about_notes_are_refused_on_the_driver(spark):
    frame = frame_of(spark, ["htn"])
    for settings, words in [
        ({"rows": "codes"}, "mentions"),
        ({"age_column": "age"}, "'age'"),
        ({"setting": "x"}, "auto"),
    ]:
        with pytest.raises(NclError, match=words):
            code_notes(frame, "dx.text", **settings)

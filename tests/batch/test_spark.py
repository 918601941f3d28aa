"""Needs Java and the extra [spark]. `make test-spark` runs it, and `make test` leaves it out."""

import os
import shutil
import sys

import pytest
from conftest import make_linker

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

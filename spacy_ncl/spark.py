"""Coding a Spark DataFrame of mentions or of whole notes. Needs the extra `[spark]`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import spacy

from .batch.notes.coded import blank_pipeline
from .batch.notes.records import FIELDS, NoteCells, note_records
from .batch.service_dates import ReleaseChooser
from .errors import NclError
from .io.note_reader import LONGEST_NOTE

try:
    import pandas as pd
    from pyspark.sql import DataFrame, functions
except ImportError as error:
    raise ImportError(f"spacy_ncl.spark needs {error.name}; install spacy-ncl with its extra [spark].") from None

__all__ = ["code_notes", "link_column"]

_FIELDS = {"code": "string", "description": "string", "confidence": "double", "release": "string"}


def link_column(frame: DataFrame, column: str, *, prefix: str = "ncl_", **settings: Any) -> DataFrame:
    """Links a column of mentions on Spark's executors.

    frame (DataFrame): The rows.
    column (str): The column of mentions. A null gives nulls.
    prefix (str): The start of the added columns' names.
    **settings: Those of `ncl_linker`. A model folder is read on the driver and sent to the executors.
    RETURNS (DataFrame): `frame` with `ncl_code`, `ncl_description`, `ncl_confidence` and `ncl_release`.
    """
    _check_columns(frame, [column], [prefix + name for name in (*_FIELDS, "link")])
    component: Any = spacy.blank("xx").add_pipe("ncl_linker", config=settings)
    component.link([])  # A bad model or setting should fail here, and not on every executor.
    # A worker unpickles a broadcast once, and keeps it for all its tasks.
    slot = frame.sparkSession.sparkContext.broadcast(component._slot)

    def link_batches(batches: Iterator[pd.Series]) -> Iterator[pd.DataFrame]:
        for texts in batches:
            present = texts.dropna()
            rows = [[getattr(link, name) for name in _FIELDS] for link in slot.value.linker.link(present)]
            linked = pd.DataFrame(rows, index=present.index, columns=list(_FIELDS), dtype=object)
            yield linked.reindex(texts.index).astype({"confidence": float})

    schema = ", ".join(f"{name} {kind}" for name, kind in _FIELDS.items())
    link = functions.pandas_udf(link_batches, schema)  # type: ignore[call-overload]
    linked = frame.withColumn(prefix + "link", link(_column(column).cast("string")))
    added = (_column(prefix + "link")[name].alias(prefix + name) for name in _FIELDS)
    return linked.select("*", *added).drop(prefix + "link")


def code_notes(
    frame: DataFrame,
    column: str,
    *,
    rows: str = "encounter",
    date_column: str | None = None,
    age_column: str | None = None,
    sex_column: str | None = None,
    setting: str = "auto",
    rules: str | Path | None = None,
    prefix: str = "ncl_",
    **settings: Any,
) -> DataFrame:
    """Codes a column of whole notes on Spark's executors.

    frame (DataFrame): The notes, one to a row.
    column (str): The column of their text. A null, empty or oversized note gives one row, with its reason.
    rows (str): "encounter" for a row for each reported code, or "mentions" for a row for each mention.
    date_column (str | None): The column of dates of service, which choose each note's release unless `release` is set.
    age_column (str | None): The column of the patients' ages.
    sex_column (str | None): The column of their sexes. A date, age or sex that cannot be read counts as unknown.
    setting (str): That of `ncl_encounter`: "outpatient", "inpatient" or "auto".
    rules (str | Path | None): That of `ncl_mentions`: a folder of your own triggers and headings.
    prefix (str): The start of the added columns' names.
    **settings: Those of `ncl_linker`. A model folder and the rules are read on the driver and sent to the executors.
    RETURNS (DataFrame): The columns of `frame` other than the text, and the added ones.
    """
    if rows not in FIELDS:
        raise NclError(f"rows is {rows!r}; choose from {', '.join(FIELDS)}.")
    fields, details = FIELDS[rows], [date_column, age_column, sex_column]
    _check_columns(frame, [column, *filter(None, details)], [prefix + name for name in (*fields, "record")])
    nlp = blank_pipeline()
    nlp.add_pipe("ncl_mentions", config={"rules": rules and str(rules)})
    nlp.add_pipe("ncl_linker", config=settings)
    nlp.add_pipe("ncl_encounter", config={"setting": setting})
    if rows == "mentions":
        nlp.remove_pipe("ncl_encounter")
    nlp("Asthma.")  # A bad model, rule or setting should fail here, and not on every executor.
    pipeline, is_fixed = frame.sparkSession.sparkContext.broadcast(nlp), settings.get("release") is not None

    def code_batches(batches: Iterator[pd.DataFrame]) -> Iterator[pd.Series]:
        linker: Any = pipeline.value.get_pipe("ncl_linker")
        releases = ReleaseChooser(linker.ontology, None, is_fixed=is_fixed)
        for batch in batches:
            cells = batch.astype(object).where(batch.notna(), None).itertuples(index=False)
            records = note_records(pipeline.value, list(map(NoteCells._make, cells)), rows, releases)
            yield pd.Series(map(json.dumps, records), dtype=object)

    # An oversized note is cut before it crosses to Python, to one character more than is allowed.
    text = functions.substring(_column(column).cast("string"), 1, LONGEST_NOTE + 1)
    cells = [text, *((_column(name) if name else functions.lit(None)).cast("string") for name in details)]
    named = functions.struct(*(cell.alias(name) for cell, name in zip(cells, NoteCells._fields, strict=True)))
    schema = ", ".join(f"`{name}`: {kind}" for name, kind in fields.items())
    # Spark would run a deterministic function a second time, to see whether there is anything to explode.
    coded = functions.pandas_udf(code_batches, "string").asNondeterministic()(named)  # type: ignore[call-overload]
    records = functions.from_json(_column(prefix + "record"), f"array<struct<{schema}>>")
    exploded = frame.withColumn(prefix + "record", coded).withColumn(prefix + "record", functions.explode(records))
    added = (_column(prefix + "record")[name].alias(prefix + name) for name in fields)
    return exploded.select("*", *added).drop(prefix + "record", column)


def _check_columns(frame: DataFrame, wanted: Sequence[str], added: Sequence[str]) -> None:
    # Spark's column names ignore case.
    names = [name.casefold() for name in frame.columns]
    for name in wanted:
        if names.count(name.casefold()) != 1:
            raise NclError(f"The DataFrame has no single column '{name}'; choose from {', '.join(frame.columns)}.")
    for name in added:
        if name.casefold() in names:
            raise NclError(f"The DataFrame already has a column {name}; give another prefix.")


def _column(name: str) -> Any:
    """Quoted, or a dot in the name would be read as a field of a struct."""
    return functions.col("`" + name.replace("`", "``") + "`")

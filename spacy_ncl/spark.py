"""Linking a column of a Spark DataFrame. Needs the extra `[spark]`."""

from collections.abc import Iterator
from typing import Any

import spacy

from .errors import NclError

try:
    import pandas as pd
    from pyspark.sql import DataFrame, functions
except ImportError as error:
    raise ImportError(f"spacy_ncl.spark needs {error.name}; install spacy-ncl with its extra [spark].") from None

__all__ = ["link_column"]

_FIELDS = {"code": "string", "description": "string", "confidence": "double", "release": "string"}


def link_column(frame: DataFrame, column: str, *, prefix: str = "ncl_", **settings: Any) -> DataFrame:
    """Links a column of mentions on Spark's executors.

    frame (DataFrame): The rows.
    column (str): The column of mentions. A null gives nulls.
    prefix (str): The start of the added columns' names.
    **settings: Those of `ncl_linker`. A model folder is read on the driver and sent to the executors.
    RETURNS (DataFrame): `frame` with `ncl_code`, `ncl_description`, `ncl_confidence` and `ncl_release`.
    """
    # Spark's column names ignore case.
    names = [name.casefold() for name in frame.columns]
    if names.count(column.casefold()) != 1:
        raise NclError(f"The DataFrame has no single column '{column}'; choose from {', '.join(frame.columns)}.")
    for name in (*_FIELDS, "link"):
        if (prefix + name).casefold() in names:
            raise NclError(f"The DataFrame already has a column {prefix}{name}; give another prefix.")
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


def _column(name: str) -> Any:
    """Quoted, or a dot in the name would be read as a field of a struct."""
    return functions.col("`" + name.replace("`", "``") + "`")

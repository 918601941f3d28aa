"""Coding a column of a pandas DataFrame. Needs the extra `[pandas]`."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import spacy

from .batch.groups import group_names
from .batch.tables.coder import CellCoder, ColumnLayout
from .batch.tables.mentions import Cell
from .errors import NclError
from .mention import Mention

try:
    import pandas as pd
except ImportError:
    raise ImportError("spacy_ncl.pandas needs pandas; install spacy-ncl with its extra [pandas].") from None

__all__ = ["link_column"]

_TYPES = {str: "string", float: "Float64", int: "Int64", bool: "boolean"}
_BATCH_TEXTS = 1024


def link_column(
    data: pd.Series | pd.DataFrame,
    column: Any = None,
    *,
    groups: Sequence[str] = (),
    prefix: str = "ncl_",
    **settings: Any,
) -> pd.DataFrame:
    """Codes a Series or a column as `spacy-ncl table` does. A missing value gives missing values.

    data (Series | DataFrame): The diagnoses, or the frame that holds them. It is not changed.
    column (str | None): For a DataFrame, the column of diagnoses.
    groups (Sequence[str]): Groups to add, as with `--group`.
    prefix (str): The start of the added columns' names.
    settings: Those of `ncl_linker`.
    RETURNS (DataFrame): The added columns, on the same index. A DataFrame's own columns come before them.
    """
    texts = _texts(data, column)
    layout = ColumnLayout(False, 0, group_names([groups] if isinstance(groups, str) else groups))
    names = {name: prefix + name.removeprefix("ncl_") for name in layout.columns}
    own = data if isinstance(data, pd.DataFrame) else pd.DataFrame(index=data.index)
    if clash := next((name for name in names.values() if name in own.columns), None):
        raise NclError(f"The DataFrame already has a column {clash}; give another prefix.")
    component: Any = spacy.blank("xx").add_pipe("ncl_linker", config=settings)
    coder, rows = CellCoder(component._slot.linker, layout), []
    # Each distinct text is coded once. A missing value has the position -1.
    positions, distinct = pd.factorize(texts.astype("string"))
    cells = (Cell(Mention(text)) for text in distinct)
    while batch := list(islice(cells, _BATCH_TEXTS)):
        rows += [parts[0] for parts in coder(batch)]
    added = {
        names[name]: pd.array([row.get(name) for row in rows], _TYPES[kind]).take(positions, allow_fill=True)
        for name, kind in layout.columns.items()
    }
    return own.assign(**added)


def _texts(data: Any, column: Any) -> pd.Series:
    if isinstance(data, pd.Series) and column is None:
        return data
    if not isinstance(data, pd.DataFrame):
        raise NclError("link_column() takes a Series, or a DataFrame and the name of one of its columns.")
    if list(data.columns).count(column) != 1:
        choices = ", ".join(map(str, data.columns))
        raise NclError(f"The DataFrame has no single column {column!r}; choose from {choices}.")
    return data[column]

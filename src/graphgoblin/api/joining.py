"""Answers beside the user's own rows, or beside their keys, in the user's names and types."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.api.files import frame_library
from graphgoblin.graph import Indices, Vector
from graphgoblin.io.own_table import Listing, OwnTable, typed
from graphgoblin.io.related.catalog import find
from graphgoblin.io.related.saving import AnswerRows
from graphgoblin.io.related.tables import Tables


@dataclass(frozen=True, eq=False)
class Beside:
    """Some of the user's columns, and the answers in the same rows."""

    listing: Listing
    rows: Indices | None
    """Which rows of the listing those are, if `own` has all its columns."""
    own: pl.DataFrame
    keys: tuple[str, ...]
    answers: pl.DataFrame

    def table(self) -> pl.DataFrame:
        return self.own.hstack(self._renamed())

    def to_frame(self, library: str | None) -> Any:
        """By default, of the library that the user's table is."""
        given = self.listing.given
        is_pandas = hasattr(given, "iloc")
        if frame_library(library or (None if given is None or is_pandas else "polars")) == "polars":
            return self.table()
        import pandas as pd

        if is_pandas and self.rows is not None:
            frame = given.iloc[self.rows]
        else:
            frame = pd.DataFrame({each.name: _for_pandas(each) for each in self.own})
            for name in frame.columns.intersection(given.columns) if is_pandas else ():
                if (cast := _in_dtype(frame[name], given[name].dtype)) is not None:
                    frame[name] = cast
        answers = {each.name: _for_pandas(each) for each in self._renamed()}
        return pd.concat([frame, pd.DataFrame(answers).set_axis(frame.index)], axis=1)

    def for_database(self, inputs: tuple[str, ...]) -> AnswerRows:
        types = {name: self.listing.types.get(name) for name in self.own.columns}
        return AnswerRows(self.table(), self.keys, inputs, types, self.listing.dialect)

    def _renamed(self) -> list[pl.Series]:
        """The user's names stay. Databases and spreadsheets take no heed of letter case."""
        taken, columns = {name.lower() for name in self.own.columns}, []
        for cells in self.answers:
            name = cells.name
            while name.lower() in taken:
                name = f"predicted_{name}"
            taken.add(name.lower())
            columns.append(cells.alias(name))
        return columns


def beside_rows(
    own: OwnTable, nodes: Vector, answers: pl.DataFrame, *, whole: bool, answered: bool = False
) -> Beside:
    """`answers` has a row for each of `nodes`, and their ids in its first column.

    Args:
        whole: Keep all the user's columns, and not only the keys.
        answered: Leave out the rows that have no answer.
    """
    listing, ids = own.read(whole=whole), answers.to_series()
    answers = _in_own_terms(answers.drop(ids.name), own, listing)
    # A graph may have nodes that its table does not list.
    is_listed = own.ids is not None and (
        whole or (own.keys and (isinstance(own.source, Tables) or own.name == "edge"))
    )
    if not is_listed:
        return beside_keys(listing, [ids.alias((*own.keys, ids.name)[0])], answers)
    places, keys = own.places(listing, nodes), tuple(own.column(listing, k) for k in own.keys)
    rows = np.flatnonzero(places >= 0) if answered or not whole else np.arange(len(places))
    if not whole:  # A row may be there twice.
        rows = rows[np.sort(np.unique(places[rows], return_index=True)[1])]
        frame = listing.frame[list(keys)][rows]
        return Beside(listing, None, frame, keys, answers[places[rows]])
    answers = answers.drop("name", strict=False)[pl.Series(places[rows]).replace(-1, None)]
    return Beside(listing, rows, listing.frame[rows], keys, answers)


def beside_keys(listing: Listing, keys: list[pl.Series], answers: pl.DataFrame) -> Beside:
    """Each of `keys` gets the type of the listing's column of its name, if nothing is lost."""
    columns = []
    for cells in keys:
        if name := find(cells.name, listing.frame.columns):
            cells = _as_type(cells.alias(name), listing.frame[name].dtype)
        columns.append(cells)
    own = pl.DataFrame(columns)
    return Beside(listing, None, own, tuple(own.columns), answers)


def _in_own_terms(answers: pl.DataFrame, own: OwnTable, listing: Listing) -> pl.DataFrame:
    """A class from a text file may be a number, and one that is a key's name also has an id."""
    if "label" not in answers.columns:
        return answers
    if (classes := own.class_ids()) is not None:
        ids = answers["label"].replace_strict(classes["name"], classes["id"], default=None)
        return answers.insert_column(answers.get_column_index("label") + 1, ids.alias("label_id"))
    numbers = typed(answers["label"]) if listing.is_text else answers["label"]
    return answers if numbers.has_nulls() else answers.with_columns(numbers)


def _as_type(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.Object:
        return cells
    cast = (typed(cells) if dtype.is_numeric() else cells).cast(dtype, strict=False)
    is_lost = cast.null_count() > cells.null_count()
    is_text = dtype.is_numeric() and typed(cells).dtype == pl.String
    return cells if is_lost or is_text else cast


def _in_dtype(values: Any, dtype: Any) -> Any:
    """A column of pandas in that type, or None if that would change a value."""
    if hasattr(dtype, "categories") and not values.isin(dtype.categories).all():
        return None
    try:
        cast = values.astype(dtype)
    except (TypeError, ValueError):
        return None
    return cast if cast.tolist() == values.tolist() else None


def _for_pandas(cells: pl.Series) -> Any:
    """Without Arrow. A gap leaves whole numbers and flags what they are."""
    import pandas as pd

    if cells.has_nulls() and (cells.dtype.is_integer() or cells.dtype == pl.Boolean):
        return pd.Series(cells.to_list(), dtype="boolean" if cells.dtype == pl.Boolean else "Int64")
    if cells.dtype.is_nested() or getattr(cells.dtype, "time_zone", None):
        return pd.Series(cells.to_list())
    return pd.Series(cells.to_numpy())

"""A user's table, from a file or from any kind of data frame."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import files, names
from graphgoblin.io.delimited import read_cells, stripped
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log, listed, option, shown
from graphgoblin.io.values import as_column

Role = Literal["edge", "node", "label", "feature"]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    frame: pl.DataFrame
    form: Literal["cells", "named", "unnamed", "mapping"] = "named"
    """Cells still hold their header, if any. A mapping has the columns "id" and "values"."""

    @classmethod
    def of(
        cls, name: str, columns: Iterable[tuple[Any, pl.Series]], form: Any = "named"
    ) -> "Table":
        """Columns that share a name are numbered."""
        seen: Counter[str] = Counter()
        renamed = []
        for title, column in columns:
            seen[title := str(title)] += 1
            renamed.append(column.alias(title if seen[title] == 1 else f"{title} ({seen[title]})"))
        return cls(name, pl.DataFrame(renamed), form)

    def __bool__(self) -> bool:
        return self.frame.width > 0

    def find(self, wanted: str | int | None) -> str | None:
        """The column of that name, else of that name in another spelling, else in that place."""
        columns, text = self.frame.columns, str(wanted)
        if wanted is None or text in columns:
            return None if wanted is None else text
        if text.removeprefix("-").isdecimal():
            columns = (
                columns[1:] if self.form == "named" and columns[:1] == [names.INDEX] else columns
            )
            place = int(text)
            return columns[place - (place > 0)] if 0 < abs(place) <= len(columns) else None
        alike = self.called({names.plain(text)})
        return alike[0] if len(alike) == 1 else None

    def require(self, wanted: str | int, flag: str) -> str:
        found = self.find(wanted)
        if found is None:
            raise InputError(f"There is no column {shown(wanted)} in {self.name}. {self.ask(flag)}")
        return found

    def called(self, spellings: Collection[str]) -> list[str]:
        return [name for name in self.frame.columns if names.plain(name) in spellings]

    def ask(self, flag: str) -> str:
        """The remedy for a column that cannot be found."""
        if self.form == "unnamed":
            return f"It has no header: give {option(flag)} a position from 1 to {self.frame.width}."
        return f"Give {option(flag)} one of: {listed(self.frame.columns)}."


def read_table(source: Any, role: Role, encoding: str, log: Log, sheet: str | None = None) -> Table:
    if path := files.as_path(source):
        with files.reading(path):
            return _read_file(path, role, encoding, log, sheet)
    name = f"the {role} table"
    if hasattr(source, "iloc"):
        if role == "edge" and source.index.nlevels > 1:  # As grouping by both ends leaves it.
            source = source.reset_index()
        return _from_pandas(source, f"the {role}s" if source.ndim == 1 else name)
    if isinstance(source, Mapping) and role != "edge":
        return from_mapping(f"the {role}s", source.keys(), source.values())
    if isinstance(source, pl.LazyFrame):
        return Table(name, source.collect())
    if hasattr(source, "__arrow_c_stream__"):
        return Table(name, pl.DataFrame(source))
    kinds = "a SciPy matrix, a NetworkX graph, a PyG Data, " if role == "edge" else "a mapping, "
    raise InputError(
        f"Cannot read {role}s from a {type(source).__name__}. Give {kinds}a data frame or a path."
    )


def from_mapping(name: str, keys: Iterable[Any], values: Iterable[Any]) -> Table:
    ids, column = as_column(keys), as_column(values)
    if column.dtype == pl.Object and all(isinstance(value, dict) for value in column):
        records = from_records(name, column.to_list()).frame
        return Table.of(name, [(names.INDEX, ids), *records.to_dict().items()])
    return Table.of(name, [("id", ids), (names.VALUES, column)], "mapping")


def from_records(name: str, rows: list[dict[Any, Any]]) -> Table:
    keys = dict.fromkeys(key for row in rows for key in row)
    return Table.of(name, ((key, as_column(row.get(key) for row in rows)) for key in keys))


def _from_pandas(source: Any, name: str) -> Table:
    index = source.index.to_flat_index()
    if source.ndim == 1:
        return from_mapping(name, index, source)
    columns = [(title, as_column(column)) for title, column in source.items()]
    if index.name is not None or not np.array_equal(index, np.arange(len(index))):
        title = names.INDEX if index.name is None or index.name in source else index.name
        columns.insert(0, (title, as_column(index)))
    return Table.of(name, columns)


def _read_file(path: Path, role: Role, encoding: str, log: Log, sheet: str | None) -> Table:
    match files.ending(path):
        case ".parquet" | ".pq":
            rows = pl.scan_parquet(files.binary(path), glob=False)
            unit = "edges" if role == "edge" else "nodes"
            check_size(path.name, rows.select(pl.len()).collect().item(), unit)
            index = {"__index_level_0__": names.INDEX}
            return Table(path.name, rows.collect().rename(index, strict=False))
        case ".xlsx" | ".xlsm" | ".xls" | ".ods":
            return Table(path.name, _read_sheet(path, role, log, sheet), "cells")
        case ".json":
            # Pairs keep a key that is given twice, so that a conflict shows.
            pairs = json.loads(files.read_text(path, encoding), object_pairs_hook=tuple)
            if role == "edge" or not isinstance(pairs, tuple) or not pairs:
                raise InputError(
                    f"{path.name} is not a JSON object from each node to its label or its list of "
                    "tokens. Save it as CSV or JSON Lines."
                )
            values = (dict(value) if isinstance(value, tuple) else value for _, value in pairs)
            return from_mapping(path.name, (key for key, _ in pairs), values)
        case ".jsonl" | ".ndjson":
            lines = files.read_text(path, encoding).split("\n")
            return from_records(path.name, [json.loads(line) for line in lines if line.strip()])
        case ".zip" | ".tar" | ".tgz" | ".bz2" | ".xz" | ".zst" | ".7z":
            raise InputError(f"{path.name} is an archive of a kind that is not read. Unpack it.")
        case ".xml" | ".net" | ".dot" | ".gv" | ".h5" | ".hdf5" | ".feather" | ".arrow":
            raise InputError(
                f"{path.name} is in a format that is not read. Save it as CSV, Parquet or "
                "GraphML, under a name with that ending."
            )
        case ".pt" | ".pth" | ".pkl" | ".pickle" | ".gpickle":
            raise InputError(
                f"{path.name} is a pickle, which could run code. If you trust it, load it in "
                "Python and pass the object."
            )
    return Table(path.name, read_cells(files.read_text(path, encoding), path.name, log), "cells")


def sheet_names(path: Path) -> list[str]:
    import fastexcel

    with files.reading(path):
        return fastexcel.read_excel(files.read_bytes(path, "bytes of markup")).sheet_names


def _read_sheet(path: Path, role: Role, log: Log, sheet: str | None) -> pl.DataFrame:
    """The sheet named after `role`, else the only one that holds a table."""
    import fastexcel

    book = fastexcel.read_excel(files.read_bytes(path, "bytes of markup"))
    wanted = {"edge": ("edge", "link"), "node": ("node", "vert")}.get(role, (role, "node"))
    called = ([name for name in book.sheet_names if word in name.lower()] for word in wanted)
    sheets = {
        name: pl.DataFrame(book.load_sheet(name, header_row=None, dtypes="string"))
        for name in ([sheet] if sheet else next(filter(None, called), book.sheet_names))
    }
    tables = [name for name, cells in sheets.items() if min(cells.shape) > 1] or list(sheets)[:1]
    if len(tables) > 1:
        raise InputError(
            f"{path.name} has several sheets: {listed(tables)}. Call the one to read '{role}s'."
        )
    if len(book.sheet_names) > 1 and not sheet:
        log.notes.append(f"Read the sheet {shown(tables[0])} of {path.name}.")
    numbers = pl.DataFrame(book.load_sheet(tables[0], header_row=None, dtypes="float"))
    return stripped(pl.DataFrame(list(map(_unrounded, sheets[tables[0]], numbers))))


def _unrounded(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, a number in a sheet comes with nine decimals at most, which can make it 0."""
    error = (text.cast(pl.Float64, strict=False) / numbers - 1).abs().fill_nan(0).fill_null(0)
    return text.zip_with(error < 1e-8, numbers.cast(pl.String))

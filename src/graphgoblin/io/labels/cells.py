"""The cells that hold a label, before and after it is known what they mean."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import is_number, parse_quantities, with_gaps
from graphgoblin.encoders.styles import number_style, reads_two_ways
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.joining import JoinedNodes, Keyed
from graphgoblin.io.labels.gaps import unlabelled
from graphgoblin.io.limits import check_memory, check_size
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.spelling import commonest, folded, tidied
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_column, as_text, lookalikes, places_in
from graphgoblin.targets import Classes, Numbers, Target
from graphgoblin.wording import counted, listed, option, shown

_TRUTH = dict.fromkeys(["1", "true", "yes", "t", "y"], "1")
_TRUTH |= dict.fromkeys(["0", "false", "no", "f", "n"], "0")


@dataclass(frozen=True, eq=False)
class GivenLabels:
    labelled: Indices
    target: Target
    classes: Vector
    """The classes or tags."""
    spelled: Vector | None = None
    """The class or number of each labelled node, as it was given."""
    positive: int | None = None
    against_rest: bool = False

    @property
    def only_positives(self) -> bool:
        if self.positive is None or not isinstance(self.target, Classes):
            return False
        return bool(0 < self.target.sizes[self.positive] == len(self.target))

    def among(self, nodes: Indices) -> "GivenLabels":
        """The labels of `nodes`, which are in ascending order, numbered by their places there."""
        kept = np.isin(self.labelled, nodes)
        places = nodes.searchsorted(self.labelled[kept])
        spelled = None if self.spelled is None else self.spelled[kept]
        return replace(self, labelled=places, target=self.target[kept], spelled=spelled)

    def are_in(self, column: pl.Series) -> bool:
        """Whether `column`, in node order, has the labels' own values, and not by chance."""
        if self.spelled is None or self.only_positives:
            return False
        step = 1 + len(self.labelled) // 5000
        for node, value in zip(self.labelled[::step], self.spelled[::step], strict=True):
            text = as_text(column[int(node)])
            numeric = isinstance(self.target, Numbers) and is_number(text)
            if not (float(text) == value if numeric else text == as_text(value)):
                return False
        plain = all(is_number(as_text(value)) or value in (0, 1) for value in self.classes)
        return len(self.labelled) >= 20 or not plain


@dataclass(frozen=True, eq=False)
class Cells:
    column: pl.Series
    """The labels, without gaps."""
    places: Indices
    """The node of each cell. One may have several."""
    nodes: Vector
    table: str
    where: str
    """The table, or its column."""
    headers: tuple[str, ...] = ()
    """The names of the columns, if the cells are the rows of a 0/1 table."""
    left_out: str = ""
    """The warning on labels whose ids match no node."""
    title: str = ""
    """The name of the column, if it has one."""
    style: str = ""
    """How the table writes numbers, where the labels alone read two ways."""

    def keeping(self, kept: Vector) -> "Cells":
        return replace(self, column=self.column.filter(kept), places=self.places[kept])

    def one_each(self, values: Vector, remedy: str = "") -> tuple[Indices, Indices]:
        """The labelled nodes, and one cell for each.

        A node's cells must agree in their `values`.
        """
        cell = np.full(len(self.nodes), -1)
        cell[self.places] = np.arange(len(self.places))
        if len(clashes := np.flatnonzero(values[cell[self.places]] != values)):
            one, place = int(clashes[0]), self.places[clashes[0]]
            raise InputError(
                f"The node {shown(self.nodes[place])} has two different labels in {self.table}: "
                f"{shown(self.column[one])} and {shown(self.column[int(cell[place])])}. "
                f"Keep one{remedy}."
            )
        return np.flatnonzero(cell >= 0), cell[cell >= 0]

    def check_width(self, width: int) -> None:
        check_size(self.where, width, "classes")
        # The probabilities, and two arrays of their size in which to work them out.
        what = f"Predicting {width:,} classes for {len(self.nodes):,} nodes"
        check_memory(what, 3 * 4 * len(self.nodes) * width, "Merge rare classes, keep fewer nodes")

    def among(self, known: Vector, values: Vector, kind: str) -> Indices:
        """The place of each of `values` among the classes or tags that a model has `known`."""
        places = matches(known, values)
        if (places < 0).any():
            raise InputError(
                f"The model has no {kind} {listed(values[places < 0], 3)}, as in {self.where}. It "
                f"has {listed(known)}. Give such labels to {option('unlabelled')}, or fit again."
            )
        return places


def known_cells(
    rows: Keyed,
    columns: list[str],
    joined: JoinedNodes,
    options: ReadOptions,
    log: Log,
    encoding: Encoding | None = None,
) -> Cells:
    nodes, mask = joined.ids, joined.mask
    partial = len(rows.ids) < 0.95 * len(nodes)
    from_arrays = rows is joined.tables.get("own") and joined.from_arrays
    rows = rows if mask is None else rows.keeping(places_in(mask, rows.ids) >= 0)
    table, frame = rows.table.name, rows.table.frame
    named = len(columns) == 1 and rows.table.form != "mapping"
    where = f"the column {shown(columns[0])} of {table}" if named else table
    if len(columns) == 1:
        column = frame[columns[0]]
    elif columns:
        column = pl.Series(np.column_stack([_flags(frame[name], table) for name in columns]))
    else:
        column = as_column([True if options.positive is None else options.positive] * frame.height)
    if column.dtype in (pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
    for name in columns if rows.table.form != "mapping" else []:
        log.used(table, name, "label")
    given = ~unlabelled(
        column, where, options, log, encoding, partial=partial, from_arrays=from_arrays
    )
    ids = rows.ids[given]
    places, left_out = places_in(nodes, ids), ""
    if (lost := places < 0).any():
        twins = lookalikes(np.concatenate([ids[lost][:1], nodes]))
        left_out = (
            f"Left out {counted(lost.sum(), 'label')} in {table} for ids that match no node, such "
            f"as {shown(ids[lost][0])}. "
            + (f"Spell {twins} alike." if twins else f"List lone nodes in {option('nodes')}.")
        )
        log.warn(Concern.LOST_LABELS, left_out)
    headers = tuple(columns) if len(columns) > 1 else ()
    title = columns[0] if named else ""
    cells = Cells(column.filter(given), places, nodes, table, where, headers, left_out, title)
    return replace(cells, style=_style(cells, rows.table, log)).keeping(~lost)


def _style(cells: Cells, table: InputTable, log: Log) -> str:
    """How ambiguous labels such as 49.670 write numbers, to judge by the table's other columns."""
    if cells.column.dtype != pl.String or not reads_two_ways(cells.column):
        return ""
    example = shown(cells.column.filter(cells.column.str.contains("[.,]"))[0])
    if style := number_style(table.frame):
        log.notes.append(f"Read labels such as {example} with a {style}, as {table.name} has.")
    elif table.separator == ";" and not cells.column.str.contains(r"\p{Sc}").any():
        raise InputError(
            f"Labels such as {example} in {cells.where} read two ways, and no other column shows "
            "how the file writes numbers. Save them without marks between thousands, or with "
            "other than three decimals."
        )
    elif parsed := parse_quantities(with_gaps(cells.column)):
        log.notes.append(f"Read labels such as {example} with a {parsed.style or 'decimal point'}.")
    return style


def _flags(column: pl.Series, table: str) -> Vector:
    text = with_gaps(column.cast(pl.String)).str.to_lowercase().str.strip_suffix(".0")
    if len(others := text.filter(~text.is_in(list(_TRUTH)))):
        raise InputError(
            f"The column {shown(column.name)} of {table} has {shown(others[0])}, but a tag is 0 or "
            f"1. Correct it, or name one column with {option('label')}."
        )
    return text.replace(_TRUTH).cast(pl.Float32).to_numpy()


def matches(classes: Vector, wanted: Vector) -> Indices:
    """Where each of `wanted` is in `classes`, or -1.

    Where none is equal, one that differs only in case will do, and 1, "1.0" and "yes" are alike.
    """

    def loose(value: Any) -> str:
        text = unicodedata.normalize("NFC", as_text(value))
        return " ".join(text.split()).casefold().removesuffix(".0")

    spellings = list(map(loose, classes))
    truth = _TRUTH if set(spellings) <= set(_TRUTH) else {}
    spellings = [truth.get(text, text) for text in spellings]
    places = np.array(places_in(classes, wanted))
    for turn in np.flatnonzero(places < 0):
        text = loose(wanted[turn])
        if spellings.count(text := truth.get(text, text)) == 1:
            places[turn] = spellings.index(text)
    return places


def spelled_alike(column: pl.Series, where: str, log: Log) -> pl.Series:
    """Classes or tags, each in its commonest spelling.

    Letter case stays where it is all that tells short ones apart, as with AA, Aa and aa, or a
    whole alphabet in both cases.
    """
    if column.dtype != pl.String:
        return column
    text, counts = column.alias("text").value_counts()
    keys = folded(text).str.replace(r"^(-?\d+)\.0+$", "$1")
    short = (keys.str.len_chars() <= 2).all() and keys.str.contains(r"\p{L}").all()
    if short and (keys.n_unique() == 1 or len(keys) - keys.n_unique() > 10):
        keys = tidied(text)
    elif keys.n_unique() > 2 and not short and keys.is_in(list(_TRUTH)).all():
        keys = keys.replace(_TRUTH)  # Yes, Y, true and 1.
    best = tidied(commonest(text, keys, counts.to_numpy()))
    if len(changed := text.filter(text != best).sort()) == 0:
        return column
    meant = listed(changed.replace(text, best), 3)
    log.notes.append(f"Read {listed(changed, 3)} in {where} as {meant}.")
    return column.replace(text, best)

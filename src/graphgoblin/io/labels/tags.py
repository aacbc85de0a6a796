"""Labels as any number of tags a node: lists, sets, a 0/1 matrix, repeated rows or joined cells."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import are_lists, parse_lists, parse_quantities
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Matrix, Vector
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.labels.cells import Cells, GivenLabels, spelled_alike
from graphgoblin.io.log import Log
from graphgoblin.io.values import as_column, lookalikes, numbered, objects
from graphgoblin.targets import Tags
from graphgoblin.wording import counted, option, shown

_RARE_MARKS = ("\n", "::", "+", "/", "&", " ")
_SEVERAL = list | set | frozenset | np.ndarray
"""A tuple is one class, unless the task is said to be tags."""


def are_tags(cells: Cells) -> bool:
    if cells.column.dtype == pl.Object:
        return any(isinstance(cell, _SEVERAL) for cell in cells.column)
    return cells.column.dtype in (pl.List, pl.Array)


def are_joined(cells: Cells, log: Log) -> bool:
    """Whether cells such as "jazz;folk" are tags, rather than names or paths with a mark in them.

    A tag comes back in other company and at other places in the cell.
    """
    if cells.column.dtype != pl.String:
        return False
    text = cells.column.str.strip_chars().unique().sort()
    if _rare_mark(text):
        return _noted(text[int(text.str.len_chars().arg_max() or 0)], cells, log)
    if not text.str.contains(r"[;|,]|^\[.*\]$").any() or parse_quantities(text):
        return False
    lists = parse_lists(text.str.to_lowercase()).to_list()
    if not (several := [place for place, parts in enumerate(lists) if len(parts) > 1]):
        return False
    places = defaultdict(list)
    for parts in lists:
        for place, part in enumerate(parts):
            places[part].append(place)
    joined = [places[part] for part in {part for place in several for part in lists[place]}]
    recurring, moving = (sum(len(kind(each)) > 1 for each in joined) for kind in (list, set))
    if text.str.contains("[;|]").any():
        found = moving > 0 or (
            recurring > 0 and ";" in text[several[0]] and min(map(len, lists)) < 2
        )
    else:
        found = moving > 1 and (recurring > len(joined) / 2 or moving > 10)
    return (found or are_lists(text)) and _noted(text[several[0]], cells, log)


def _noted(example: str, cells: Cells, log: Log) -> bool:
    log.notes.append(
        f"Read cells such as {shown(example)} in {cells.where} as several tags. If each is one "
        f"class, give 'classification' to {option('task')}."
    )
    return True


def _rare_mark(text: pl.Series) -> str | None:
    """The mark that joins tags, if it is one that names and paths have too, such as a space.

    `text` has distinct cells. Tags are far fewer than the cells, and most come first in one cell
    and later in another.
    """
    if text.str.contains(r"[;|,\[]").any():
        return None
    for mark in _RARE_MARKS:
        lists = text.str.split(mark).list.eval(pl.element().str.strip_chars())
        several = lists.filter(lists.list.len() > 1)
        tags = several.explode().n_unique()
        if 2 * tags < len(several) < len(lists):
            leading, following = several.list.first(), several.list.slice(1).explode()
            if 2 * leading.filter(leading.is_in(following.implode())).n_unique() > tags:
                return mark
    return None


def are_one_hot(cells: Cells, log: Log) -> bool:
    """Whether lists or rows hold one class each.

    An empty one counts as "no label" only if missing labels are shown in no other way.
    """
    cells, tags, rows, _ = _pairs(cells, Log())
    places = cells.places[rows]
    if len(tags) < 2 or len(np.unique(places)) < len(places):
        return False
    if len(rows) < len(cells.places) < len(cells.nodes):
        return False
    log.notes.append(
        f"No node has more than one label in {cells.where}, so they were taken as classes. For "
        f"tags, give 'multilabel' to {option('task')}."
    )
    return True


def read_tags(cells: Cells, encoding: Encoding | None, log: Log) -> GivenLabels:
    cells, tags, rows, codes = _pairs(cells, Log() if encoding else log)
    if encoding:
        known = encoding.class_values
        tags, codes = known, cells.among(known, tags, "tag")[codes]
    cells.check_width(len(tags))
    labelled, places = np.unique(cells.places, return_inverse=True)
    has = np.zeros((len(labelled), len(tags)), bool)
    has[places[rows], codes] = True
    if bare := np.count_nonzero(~has.any(axis=1)):
        log.notes.append(f"Took {counted(bare, 'node')} in {cells.where} as known to have no tag.")
    if not encoding:
        Tags(has).check()
        if twins := lookalikes(tags):
            log.warn(
                Concern.LOOKALIKES,
                f"{twins} in {cells.where} are two tags. If not, spell them alike.",
            )
    return GivenLabels(labelled, Tags(has), tags)


def only_tags(cells: Cells) -> Cells:
    """Lists of one tag, or one-hot rows, as classes. A node with none has no label."""
    cells, tags, rows, codes = _pairs(cells, Log())
    if len(several := np.flatnonzero(np.diff(rows) == 0)):
        raise InputError(
            f"The node {shown(cells.nodes[cells.places[rows[several[0]]]])} has several labels in "
            f"{cells.where}. Keep one, or give 'multilabel' to {option('task')}."
        )
    return replace(cells, column=as_column(tags[codes]), places=cells.places[rows])


def _pairs(cells: Cells, log: Log) -> tuple[Cells, Vector, Indices, Indices]:
    """The cells but for rows of gaps, the tags, and each use of a tag as a cell and a number."""
    column = cells.column
    if column.dtype == pl.String:
        # Where each row has one tag, a comma is part of its name.
        repeated = len(np.unique(cells.places)) < len(cells.places)
        if mark := _rare_mark(column.str.strip_chars().unique()):
            column = column.str.replace_all(mark, ";", literal=True)
        column = parse_lists(column.str.strip_chars(), ";|" if repeated else ";|,")
    lengths, items = _items(column)
    if (matrix := _matrix(lengths, items, cells)) is not None:
        known = ~np.isnan(matrix[:, 0])
        tags = objects(cells.headers) if cells.headers else np.arange(matrix.shape[1])
        ones = np.nonzero(matrix[known])
        return cells.keeping(known), tags, ones[0], ones[1]
    rows = np.repeat(np.arange(len(lengths)), lengths)[items.is_not_null().to_numpy()]
    if len(rows) == 0:
        return cells, objects([]), rows, rows
    tags, (codes,) = numbered(spelled_alike(items.drop_nulls(), cells.where, log))
    return cells, tags, rows, codes


def _items(column: pl.Series) -> tuple[Indices, pl.Series]:
    """How many items each cell has, and all of them in a row. A lone value is one item."""

    def listed(cell: Any) -> list[Any]:
        return list(cell) if isinstance(cell, _SEVERAL | tuple) else [cell]

    if column.dtype == pl.Object:
        lists = list(map(listed, column))
        return np.fromiter(map(len, lists), int), as_column(item for one in lists for item in one)
    if column.dtype not in (pl.List, pl.Array):
        return np.ones(len(column), int), column
    column = column.arr.to_list() if column.dtype == pl.Array else column
    lengths = column.list.len().to_numpy().astype(int)
    items = column.filter(lengths > 0).explode()
    return lengths, items.cast(pl.String) if items.dtype in (pl.Categorical, pl.Enum) else items


def _matrix(lengths: Indices, items: pl.Series, cells: Cells) -> Matrix | None:
    """The lists as rows of 0 and 1, or of NaN for no label, if that is what they are."""
    if len(lengths) == 0 or np.ptp(lengths) or lengths[0] < 2 or items.dtype == pl.Object:
        return None
    numbers = items.cast(pl.Float32, strict=False)
    if numbers.count() < items.count():
        return None
    matrix = numbers.to_numpy().reshape(len(lengths), -1)
    faulty = ~(((matrix == 0) | (matrix == 1)).all(axis=1) | np.isnan(matrix).all(axis=1))
    if not faulty.any():
        return matrix
    if cells.column.dtype != pl.Array and (matrix == matrix.round()).all():
        return None  # Lists of as many tags each, which are numbers.
    row = int(faulty.argmax())
    raise InputError(
        f"The node {shown(cells.nodes[cells.places[row]])} has {shown(matrix[row].tolist())} in "
        f"{cells.where}. A row of tags is all 0 and 1, or all gaps if they are not known. For a "
        "class or a number, give one column."
    )

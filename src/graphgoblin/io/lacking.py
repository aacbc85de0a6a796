"""What the labelled rows have and the rows to predict lack, which must not be learnt from.

An outcome's other columns, such as a race's points, are filled in together with its label. A walk
starts from the labelled rows and another from the rest, and both go outwards along the relations.
Wherever they arrive, the shares of the two that find a value, or an edge to go on by, are compared.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import bdtr

from graphgoblin.encoders.parsing import with_gaps
from graphgoblin.graph import Graph, Indices, Matrix, Vector
from graphgoblin.io.features import typed
from graphgoblin.io.labels import GivenLabels
from graphgoblin.io.log import Log
from graphgoblin.io.raw import RawDatabase, RawRelation, RawTable
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import places_in
from graphgoblin.targets import Classes
from graphgoblin.wording import listed

_SAMPLE = 2000
_FALSE_ALARMS = 1e-4
_ABSENT, _THINNER = 0.1, 0.8
"""Under these ratios of the two groups' shares, a column is dropped, or else thinned."""
_PLACEHOLDER = re.compile(
    r"\W?(0|-1|-9+|999+)([.,]0+)?\W?|0?0:00(:00)?|tb[ad]|pending|unknown|scheduled"
    r"|(0000-00-00|0001-01-01|1899-12-3[01]|1900-01-01|1970-01-01|9999-12-31)([ t][\d:.+z]*)?"
)
_LACKED = "the labelled rows have and the rows to predict lack"


@dataclass(frozen=True, eq=False)
class _Walks:
    """Where the walks are that start at the rows to predict, and at each class of labelled row."""

    rows: Indices
    masses: Matrix
    """Shape (rows, 1 + classes). A start has a mass of 1."""
    counts: Vector
    """For each column of `masses`: how many nodes its sample stands for."""
    is_mixture: bool
    """Whether the other rows are of the labelled rows' classes, unlike with positives alone."""
    labelled: Indices | None
    """All the labelled rows, for as long as the walks are in their table."""

    @property
    def are_strays(self) -> bool:
        """Whether the unlabelled rows are so few that they are flaws, not the question."""
        return bool(self.counts[0] <= self.counts[1:].sum() / 100)

    def kept(self, found: Vector) -> float:
        """How often the rows to predict have something, relative to the labelled rows: 0 to 1.

        `found` marks the rows that have it. The answer is 0 if next to none of the rows to predict
        do, both as a share and in number. Labels may favour a class, so a share that is merely
        smaller counts only if it is below that of every class.
        """
        arrived, hits = self.masses.sum(axis=0), found @ self.masses
        if not (arrived[0] and hits[1:].any()):
            return 1
        shares = hits / np.maximum(arrived, 1e-9)
        usual = hits[1:].sum() / arrived[1:].sum()
        least = shares[1:][arrived[1:] > 0].min() * self.is_mixture
        if _chance(hits[0], arrived[0], hits[1:].sum(), arrived[1:].sum()) > _FALSE_ALARMS:
            return 1
        holders = shares * self.counts
        if shares[0] < _ABSENT * usual and holders[0] < _ABSENT * holders[1:].sum():
            return 0
        return float(shares[0] / least) if shares[0] < _THINNER * least else 1

    def along(self, starts: Indices, size: int) -> tuple[Vector, "_Walks"]:
        """Move the walks onto some edges, whose `starts` are rows of a table of that `size`.

        Also returns which of the walks' rows have any such edge.
        """
        places = np.full(size, -1, np.int32)
        places[self.rows] = np.arange(len(self.rows))
        edges = np.flatnonzero(places[starts] >= 0)
        owners = places[starts[edges]]
        degrees = np.bincount(owners, minlength=len(self.rows))
        masses = self.masses[owners] / degrees[owners, None]
        return degrees > 0, replace(self, rows=edges, masses=masses, labelled=None)

    def at(self, rows: Indices) -> "_Walks":
        """Move the walks from their edges to those edges' ends, `rows`."""
        distinct, places = np.unique(rows, return_inverse=True)
        shape = len(distinct), len(rows)
        sums = sparse.coo_array((np.ones(len(rows)), (places, np.arange(len(rows)))), shape)
        return replace(self, rows=distinct, masses=sums @ self.masses if len(rows) else self.masses)


def without_lacking(database: RawDatabase, labels: GivenLabels, log: Log) -> RawDatabase:
    """Drop what only the labelled rows have. A relation that is dropped is named in the schema."""
    own, tables = database.tables[0], {table.name: table for table in database.tables}
    if not 0 < len(labels.labelled) < own.size:
        return database
    reached = [(own.name, _started(own.size, labels))]
    relations = dict(enumerate(database.relations))
    pending = {place for place, relation in relations.items() if not relation.derived}
    lacked = []
    for name, walks in reached:
        tables[name] = _table(tables[name], walks, log)
        for place in sorted(pending):
            if name not in (relation := relations[place]).ends:
                continue
            pending.remove(place)
            kept, further = _followed(relation, name, tables[name].size, walks, log)
            if kept is None:
                del relations[place]
                lacked.append((relation.kind, *relation.ends))
            else:
                relations[place] = kept
            reached += [step for step in further if step[0] not in dict(reached)]
    schema = replace(database.schema, lacked=tuple(lacked))
    return RawDatabase(schema, [*tables.values()], [*relations.values()])


def _started(size: int, labels: GivenLabels) -> _Walks:
    random, target = np.random.default_rng(0), labels.target
    starts = [np.delete(np.arange(size), labels.labelled), labels.labelled]
    if isinstance(target, Classes) and target.width <= 20:
        starts[1:] = (labels.labelled[target.values == each] for each in range(target.width))
    # Each class keeps its share of the labelled rows' sample.
    rates = [_SAMPLE / len(starts[0]), *[_SAMPLE / len(labels.labelled)] * (len(starts) - 1)]
    samples = [
        random.choice(rows, int(np.ceil(len(rows) * min(rate, 1))), replace=False)
        for rows, rate in zip(starts, rates, strict=True)
    ]
    masses = np.repeat(np.eye(len(starts)), list(map(len, samples)), axis=0)
    counts = np.array(list(map(len, starts)))
    return _Walks(
        np.concatenate(samples), masses, counts, not labels.only_positives, labels.labelled
    )


def _followed(
    relation: RawRelation, table: str, size: int, walks: _Walks, log: Log
) -> tuple[RawRelation | None, list[tuple[str, _Walks]]]:
    """The relation without its lacking columns (None if it is lacking), and where the walks go."""
    edges, far = relation.edges, relation.target if relation.source == table else relation.source
    if isinstance(edges, Graph):
        links = edges.links().indptr
        linked, further = links[walks.rows] < links[walks.rows + 1], None
    else:
        starts, ends = (edges.sources, edges.targets)[:: 1 if relation.source == table else -1]
        linked, further = walks.along(starts, size)
        if far == table:
            linked |= np.bincount(ends, minlength=size)[walks.rows] > 0
    if not (far == table and walks.are_strays) and not walks.kept(linked):
        log.notes.append(f"Left out the links of {relation.origin}, which {_LACKED}.")
        return None, []
    if further is None or isinstance(edges, Graph):
        return relation, []
    frame = _columns(relation.columns, further, log, spared=edges.weight_name).frame
    relation = replace(relation, edges=replace(edges, attributes=frame))
    return relation, [] if far == table else [(far, further.at(ends[further.rows]))]


def without_lacking_columns(table: InputTable, labels: GivenLabels, log: Log) -> InputTable:
    """The same for a sample of the labels' own table. Columns are dropped, but never thinned."""
    if not 0 < len(labels.labelled) < table.frame.height:
        return table
    return _columns(table, replace(_started(table.frame.height, labels), labelled=None), log)


def _table(table: RawTable, walks: _Walks, log: Log) -> RawTable:
    """The table without the columns that are lacking, in its frames and in its array."""
    table = replace(table, columns=[_columns(each, walks, log) for each in table.columns])
    if (array := table.array) is None or array.values.ndim != 2:
        return table
    places = walks.rows if array.ids is None else places_in(array.ids, table.ids[walks.rows])
    values = sparse.csr_array(array.values) if sparse.issparse(array.values) else array.values
    if values.dtype.kind not in "biuf" or places.max(initial=0) >= values.shape[0]:
        return table  # Encoding refuses it.
    rows = values[places]
    gaps = np.isnan(rows) if isinstance(rows, np.ndarray) else np.zeros((len(places), 0), bool)
    filled = np.ravel((rows != 0).sum(axis=1)) > gaps.sum(axis=1)
    if values.shape[1] > 1 and not walks.are_strays and not walks.kept(filled & (places >= 0)):
        log.notes.append(f"Left out {array.name}, whose values {_LACKED}.")
        return replace(table, array=None)
    if lacked := [each for each in np.flatnonzero(gaps.any(0)) if not walks.kept(~gaps[:, each])]:
        log.notes.append(f"Left out the columns {listed(lacked)} of {array.name}, which {_LACKED}.")
        values = np.where(np.isin(np.arange(values.shape[1]), lacked), 0, values)
        return replace(table, array=replace(array, values=values))
    return table


def _columns(table: InputTable, walks: _Walks, log: Log, spared: str | None = None) -> InputTable:
    """Drop the columns that the rows to predict lack.

    If they only have more gaps in a column, as many values are hidden in the labelled rows.
    """
    frame, absent, thinned = table.frame, [], []
    some = frame[walks.rows] if frame.width else frame
    for name, filled in _filled(some.drop(spared or [], strict=False), walks.masses[:, 0] > 0):
        if (kept := walks.kept(filled)) == 0:
            absent.append(name)
            log.used(table.name, name, "left out: the rows to predict lack it")
        elif kept < 1 and walks.labelled is not None:
            thinned.append(name)
            # One draw serves all columns, as those that are missing are missing together.
            hidden = np.random.default_rng(0).random(len(walks.labelled)) >= kept
            rows = pl.int_range(frame.height, eager=True).scatter(walks.labelled[hidden], None)
            frame = frame.with_columns(frame[name].gather(rows))
    if absent:
        log.notes.append(f"Left out {listed(absent)} of {table.name}, whose values {_LACKED}.")
    if thinned:
        log.notes.append(
            f"The rows to predict have more gaps in {listed(thinned)} of {table.name} than the "
            "labelled rows, so as many of those were hidden."
        )
    return replace(table, frame=frame.drop(absent))


def _filled(frame: pl.DataFrame, is_asked: Vector) -> Iterator[tuple[str, Vector]]:
    """Which cells have a value, for each column in which some rows to predict have none."""
    for column in map(typed, frame.get_columns()) if is_asked.any() else ():
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = with_gaps(column.cast(pl.String))
        elif column.dtype.is_float():
            column = column.fill_nan(None)
        filled = column.list.len() > 0 if column.dtype == pl.List else column.is_not_null()
        filled = filled.fill_null(False)
        if column.dtype in (pl.String, pl.Date, pl.Datetime) or column.dtype.is_numeric():
            asked = column.filter(is_asked).drop_nulls()
            if asked.n_unique() == 1 and _is_placeholder(asked[0], column, is_asked):
                filled &= (column != asked[0]).fill_null(False)
        if not (flags := filled.to_numpy())[is_asked].all():
            yield column.name, flags


def _is_placeholder(value: object, column: pl.Series, is_asked: Vector) -> bool:
    """Whether `value`, which all rows to predict have, means "none". In a flag, 0 does not."""
    text = str(value).lower()
    if _PLACEHOLDER.fullmatch(text):
        return text.isalpha() or column.n_unique() > 5
    # Nothing can be learnt of a word, such as "open", that no labelled row has.
    return text.replace(" ", "").isalpha() and not (column.filter(~is_asked) == value).any()


def _chance(hits: float, walks: float, other_hits: float, other_walks: float) -> float:
    """The probability that the first walks would have so few hits, were both kinds alike."""
    misses, all_misses = walks - hits, walks - hits + other_walks - other_hits
    share = walks / (walks + other_walks)
    # Of the hits and the misses, the rarer give the sharper test.
    few_hits = bdtr(round(hits), round(hits + other_hits), share)
    many_misses = bdtr(round(all_misses) - round(misses), round(all_misses), 1 - share)
    return float(min(few_hits, many_misses))

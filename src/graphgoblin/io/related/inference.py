"""Keys that nobody named. Each needs evidence, since small numbers lie among any table's ids."""

from collections.abc import Collection, Iterator
from functools import cache
from itertools import combinations, islice, permutations

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.graph import Vector
from graphgoblin.io import names
from graphgoblin.io.column_types import are_dates, are_fractions, are_gaps, are_numbers, comparable
from graphgoblin.io.log import Log
from graphgoblin.io.related import naming
from graphgoblin.io.related.catalog import KEYS, Frames, Primary, find
from graphgoblin.io.related.matching import copies, key_values
from graphgoblin.io.schema import Key
from graphgoblin.io.spelling import folded
from graphgoblin.io.values import rows_named
from graphgoblin.wording import listed, shown

_SAMPLE = 10_000
_NEARLY_ALL = 0.95


def primary_key(table: str, frame: pl.DataFrame) -> tuple[str, ...]:
    """A column that is called an id, even with a few flaws, or else a distinct first one."""
    named = [name for name in frame.columns if naming.is_id_of(name, table)]
    named.sort(key=lambda name: (bool(naming.stem(name)), not naming.like_key(name)))
    for name in filter(naming.like_key, named):
        values = comparable(frame[name])
        ids = values.drop_nulls().n_unique()
        if ids >= _NEARLY_ALL * len(values) or ids == len(values) - copies(frame, values).sum():
            return (name,)
    # Row numbers are more often left over from a data frame than meant as ids.
    left_over = [name for name in frame.columns[:2] if naming.like_row_numbers(name)]
    left_over = [name for name in left_over if comparable(frame[name]).dtype == pl.Int64]
    first = [name for name in frame.columns if name not in left_over][:1]
    distinct = (name for name in named + first + left_over if _is_distinct(frame, (name,)))
    return next(((name,) for name in distinct if not are_fractions(_sample(frame[name]))), ())


def _is_distinct(frame: pl.DataFrame, columns: tuple[str, ...]) -> bool:
    samples = (key_values(rows, columns) for rows in (frame.head(_SAMPLE), frame))
    return all(not each.has_nulls() and each.n_unique() == len(each) for each in samples)


def _sample(column: pl.Series) -> pl.Series:
    """Distinct values from all over the column, without gaps."""
    present = column.drop_nulls()
    values = comparable(present.gather_every(1 + len(present) // _SAMPLE)).drop_nulls().unique()
    return values.filter(~are_gaps(values)) if values.dtype == pl.String else values


def _share_among(values: pl.Series, ids: pl.Series) -> float:
    """The share of distinct `values` that are `ids`, leaving out 0 and -1, which mean "none"."""
    if values.dtype == ids.dtype == pl.Int64:
        values = values.filter(~values.is_in([each for each in (0, -1) if each not in ids]))
    if ids.dtype == pl.Int64 and not values.cast(pl.Int64, strict=False).count():
        return 0.0
    if values.dtype != ids.dtype:
        values, ids = values.cast(pl.String), ids.cast(pl.String)
    return ids.filter(ids.is_in(values.implode())).n_unique() / max(len(values), 1)


class Evidence:
    """The evidence for a key between any two tables. A label is a key only by its name."""

    def __init__(self, frames: Frames, primary: Primary, labels: set[tuple[str, str]]) -> None:
        self.frames, self.primary, self.labels = frames, primary, labels
        self.parents = {table: key[0] for table, key in primary.items() if len(key) == 1}
        self.whole = cache(lambda table, column: comparable(frames[table][column]))
        self.sample = cache(lambda table, column: _sample(frames[table][column]))

    def foreign_keys(self, known: Collection[Key], log: Log) -> list[Key]:
        """Infer keys: first to primary keys, then by columns that have the same names in two
        tables.
        """
        taken = {(key.table, column) for key in known for column in key.columns}
        found = {
            (table, column.name): self._parents_of(table, column.name)
            for table, frame in self.frames.items()
            for column in frame
            if (table, column.name) not in taken and not column.dtype.is_nested()
        }
        keys = []
        for (table, column), parents in found.items():
            # Of tables that share their ids, the one that the others refer to.
            roots = [one for one in parents if not {*parents} & {*self._above(one, found)}]
            if len(roots) == 1:
                keys.append(Key(table, (column,), roots[0], self.primary[roots[0]]))
        for table, parent in permutations(self.frames, 2):
            taken |= {(key.table, column) for key in keys for column in key.columns}
            linked = any({key.table, key.parent} == {table, parent} for key in [*known, *keys])
            keys += [] if linked else islice(self._shared(table, parent, taken), 1)
        taken |= {(key.table, column) for key in keys for column in key.columns}
        taken |= {(key.parent, column) for key in [*known, *keys] for column in key.parent_columns}
        for (table, column), parents in found.items():
            if (table, column) not in taken | self.labels:
                self._tell_of(table, column, parents, log)
        return keys

    def _above(self, table: str, found: dict[tuple[str, str], list[str]]) -> list[str]:
        return found.get((table, self.parents[table]), [])

    def _tell_of(self, table: str, column: str, parents: list[str], log: Log) -> None:
        own = column in self.primary.get(table, ()) or naming.is_id_of(column, table)
        keylike = naming.like_key(column) and naming.stem(column) and not own
        if parents or (keylike and self.frames[table][column].count()):
            fault = f"could refer to any of {listed(parents)}" if parents else "matches no table"
            (log.warnings if parents or self._named_for(column) else log.notes).append(
                Concern.UNUSED_KEY(
                    f"The column {shown(column)} of {table} looks like a key, but {fault}, so it "
                    f"is an ordinary column. If it is a key, name it with {KEYS}.",
                    f"{table}.{column}",
                )
            )

    def _parents_of(self, table: str, name: str) -> list[str]:
        named, is_own = self._named_for(name), self.parents.get(table) == name
        hinted = named or naming.is_role(name) or naming.like_key(name) or naming.is_superior(name)
        if self.frames[table][name].dtype.is_numeric() and not hinted:
            return []  # Most columns are such quantities, and need not be read.
        values = self.sample(table, name)
        if are_fractions(values) or (naming.like_row_numbers(name) and are_numbers(values)):
            return []
        if (table, name) in self.labels and not named:
            return []
        if naming.is_superior(name) and not is_own and self._is_tree(table, name, values):
            return [table]
        # A name such as "team_id" speaks against any other table, even if teams has no ids.
        claimed = any(naming.is_id_of(name, one) for one in self.frames) and naming.stem(name)
        parents = named or [one for one in self.parents if not (claimed and are_numbers(values))]
        if is_own and (table in named or not named):  # The longest table that shares it is parent.
            parents = [one for one in parents if self._size(one) > self._size(table)]
        parents = [
            parent
            for parent in parents
            if self._refer(values, parent, named=bool(named), is_own=is_own)
            and not (is_own and self._numbers_own_rows(table, parent))
            and not (parent == table and _agree(self.whole(table, name), self._ids(table)))
        ]
        return sorted(parents, key=self._size)[-1:] if is_own else parents

    def _ids(self, table: str) -> pl.Series:
        return self.whole(table, self.parents[table])

    def _size(self, table: str) -> tuple[int, str]:
        return self.frames[table].height, table

    def _named_for(self, column: str) -> list[str]:
        """The tables that `column` is best named for: by their name, or else by their key's."""
        scores = {
            parent: (naming.names_row_of(column, parent), naming.ends_in(column, key))
            for parent, key in self.parents.items()
        }
        return [one for one in scores if (0, False) < scores[one] == max(scores.values())]

    def _refer(self, values: pl.Series, parent: str, *, named: bool, is_own: bool) -> bool:
        """Whether `values` are ids of `parent`. A column not `named` for it needs more evidence."""
        name, key = values.name, self.parents[parent]
        is_plain = named and (naming.like_key(name) or names.plain(name) == names.plain(key))
        is_role = naming.is_role(name)
        if not named and len(values) < (2 if is_role and _are_words(values) else 5):
            return False
        numeric = are_numbers(values) and not is_plain
        if numeric and (naming.like_count(name) or not (named or is_role or naming.like_key(name))):
            return False
        ids = self._ids(parent)
        if len(values) == 0 or len(ids) == 0:
            return is_plain
        if named and values.dtype == ids.dtype == pl.String and _share_among(values, ids) <= 0.5:
            values, ids = folded(values).unique(), folded(ids)
        if _share_among(values, ids) <= (0.5 if named else _NEARLY_ALL):
            return False
        if not numeric:
            return True
        numbers = ids.cast(pl.Float64, strict=False).drop_nulls().unique().sort().to_numpy()
        reach = values.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
        within = numbers[(numbers >= reach.min()) & (numbers <= reach.max())]
        if len(values) >= 5 and _are_scattered(within):
            return True
        if named or is_role:  # Ids that start far from 1 are not met by chance either.
            return len(within) >= 0.8 * len(numbers) or (named and numbers[0] >= 1000)
        return not is_own and len(values) >= 20 and len(within) >= _NEARLY_ALL * len(numbers)

    def _is_tree(self, table: str, column: str, values: pl.Series) -> bool:
        """Whether `column` leads from row to row of its table, and every chain has an end."""
        named = self._named_for(column)
        if table not in self.parents or named not in ([], [table]):
            return False
        ids = self._ids(table)
        if _share_among(values, ids) <= _NEARLY_ALL or ids.n_unique() < len(ids):
            return False
        above = rows_named(ids, self.whole(table, column))
        if not (naming.like_key(column) or (above < 0).any()):  # A count has no gap at the top.
            return False
        above = last = np.where(above < 0, np.arange(len(ids)), above)
        for _ in range(len(ids).bit_length()):
            last = last[last]
        return bool((above[last] == last).all())

    def _numbers_own_rows(self, table: str, parent: str) -> bool:
        """Whether the id of `table` matches that of `parent` only since both count their rows."""
        name = self.parents[table]
        values, ids = self._ids(table), self._ids(parent)
        if not ids.is_unique().all():
            return False
        numbers, others = _digits(values), _digits(ids)
        counts = len(numbers) > 0 and numbers.min() == others.min(initial=2**62)
        counts = counts and np.ptp(numbers) == len(numbers) - 1
        sisters, rows = naming.are_sisters(table, parent), rows_named(ids, values)

        def agree(column: str, twin: str) -> bool:
            own, other = self.whole(table, column).filter(rows >= 0), self.whole(parent, twin)
            return _agree(own, other[rows[rows >= 0]])

        keys = [one for one in self.frames[table].columns if naming.like_key(one) and one != name]
        twins = {one: find(one, self.frames[parent].columns) for one in keys if naming.stem(one)}
        if verdicts := [agree(one, twin) for one, twin in twins.items() if twin]:
            return (counts or sisters) and not any(verdicts)  # Joined rows have one customer.
        is_part = len(values) < len(ids)
        return counts and (
            sisters
            or (is_part and values.dtype == pl.Int64 and not naming.names_row_of(name, parent))
        )

    def _shared(self, table: str, parent: str, taken: set[tuple[str, str]]) -> Iterator[Key]:
        """Keys of up to three columns with the same names in both, which are distinct in `parent`.

        Of several columns, one must be named for `parent`, as in team_id and year. A single one
        must be text, such as a sku.
        """
        own, other = self.frames[table], self.frames[parent]
        spelled = {names.plain(name): name for name in own.columns}
        twins = {name: spelled.get(names.plain(name), "") for name in other.columns}
        twins = {
            name: twin
            for name, twin in twins.items()
            if not {(table, twin), (parent, name)} & self.labels
            if twin and not own[twin].dtype.is_nested() and not naming.like_row_numbers(name)
        }
        anchors = [name for name in twins if naming.stem(name) and naming.is_id_of(name, parent)]
        if not anchors and all(own[twin].dtype.is_numeric() for twin in twins.values()):
            return
        samples = {name: self.sample(table, twin) for name, twin in twins.items()}
        shared = [name for name, values in samples.items() if not are_fractions(values)][:8]
        anchors = [name for name in anchors if name in shared]
        free = [name for name in shared if not {(table, twins[name]), (parent, name)} & taken]
        codes = [name for name in free if len(samples[name]) > 2 and _are_words(samples[name])]
        several = (each for size in (2, 3) for each in combinations(shared, size))
        tries = [(name,) for name in codes] + [each for each in several if {*each} & {*anchors}]
        for columns in (each for each in tries if _is_distinct(other, each)):
            key = Key(table, tuple(twins[name] for name in columns), parent, columns)
            is_longer = self._size(table) > self._size(parent)
            if is_longer and not anchors and _is_distinct(own, key.columns):
                continue
            values = _sample(key_values(own.gather_every(1 + own.height // _SAMPLE), key.columns))
            if _share_among(values, key_values(other, columns)) > _NEARLY_ALL:
                yield key
            elif not columns[1:] and naming.is_id_of(key.columns[0], table):  # A list of some.
                listing = self.sample(parent, columns[0])
                if _share_among(listing, self.whole(table, key.columns[0])) > _NEARLY_ALL:
                    yield key


def _agree(one: pl.Series, other: pl.Series) -> bool:
    """Whether they are equal in over nine of ten rows that have a value in `one`."""
    return (one.cast(pl.String) == other.cast(pl.String)).sum() > 0.9 * one.count()


def _digits(ids: pl.Series) -> Vector:
    """The numbers in ids such as 17 and "ORD-017"."""
    digits = ids if ids.dtype == pl.Int64 else ids.str.extract(r"^\D*([0-9]{1,18})$")
    return digits.cast(pl.Int64).drop_nulls().to_numpy()


def _are_words(values: pl.Series) -> bool:
    return not (are_numbers(values) or are_dates(values))


def _are_scattered(ids: Vector) -> bool:
    """Whether ascending whole numbers fill under a fifth of the places that their step leaves."""
    steps = np.diff(ids[np.abs(ids) < 2**63].astype(np.int64))
    return bool(len(steps) and np.median(steps) > 5 * np.gcd.reduce(steps))

"""Keys that nobody named, where the names and the values of columns make them plain."""

from collections.abc import Callable, Collection
from functools import cache

import polars as pl

from graphgoblin.io import names
from graphgoblin.io.log import Log
from graphgoblin.io.related.catalog import KEYS, Frames, Primary
from graphgoblin.io.related.matching import key_values
from graphgoblin.io.schema import Key
from graphgoblin.wording import listed, shown

_ID_WORDS = {"id", "key", "uuid", "pk", "fk"}
_CODE_WORDS = _ID_WORDS | {"code", "no", "nr", "num", "number", "ref"}
_ROLES = {word for pair in names.ENDS for word in pair} | {"by"}
"""The last words of columns such as "sender" and "referred_by"."""
_SAMPLE = 10_000


def short_name(column: str) -> str:
    """What a key is called in a path: "buyer" for buyer_id or BuyerID."""
    return " ".join(word for word in names.words(column) if word not in _CODE_WORDS) or column


def _words(column: str) -> list[str]:
    """Without numbers, and with "customerid" as two words."""
    words = [word for word in names.words(column) if not word.isdecimal()]
    for ending in ("id", "key"):
        if words and words[-1].endswith(ending) and len(words[-1]) >= len(ending) + 4:
            return [*words[:-1], words[-1].removesuffix(ending), ending]
    return words


def _stem(column: str) -> list[str]:
    return [word for word in _words(column) if word not in _CODE_WORDS]


def _like_key(column: str) -> bool:
    words = _words(column)
    return bool({*words[:1], *words[-1:]} & _ID_WORDS)


def _spellings(table: str) -> set[str]:
    """The ways to name a row of `table`, without punctuation."""
    words = names.words(table)
    name = "".join(words[len(words) > 1 and words[0] in ("dim", "fact", "tbl") :])
    irregular = {"people": "person", "children": "child"}.get(name, name)
    singulars = name.removesuffix("s"), name.removesuffix("es"), name.removesuffix("ies") + "y"
    return {name, irregular, *singulars}


def _names_row_of(column: str, table: str) -> int:
    """How many letters at the end of the column's stem spell a row of `table`; 0 if none do."""
    words = _stem(column)
    endings = {"".join(words[place:]) for place in range(len(words))}
    return max(map(len, endings & _spellings(table)), default=0)


def primary_keys(frames: Frames) -> Primary:
    primary: Primary = {}
    for table, frame in frames.items():
        bare = [name for name in frame.columns if names.plain(name) in ("id", "uuid", "pk")]
        own = [name for name in frame.columns if "".join(_stem(name)) in _spellings(table)]
        # Only its place and its values speak for a first column such as "sku". A data frame's
        # unnamed index of numbers is more often left over from a filter.
        first = frame.columns[:1]
        if first == [names.INDEX] and frame[names.INDEX].cast(pl.Int64, strict=False).count():
            first = frame.columns[1::-1]
        first = [
            name
            for name in first
            if not frame[name].dtype.is_float()
            and not any(_names_row_of(name, other) for other in frames)
        ]
        distinct = (name for name in own + first if _is_distinct(frame, name))
        if found := next(iter(bare or filter(_like_key, own)), None) or next(distinct, None):
            primary[table] = (found,)
    return primary


def _is_distinct(frame: pl.DataFrame, name: str) -> bool:
    samples = (key_values(rows, (name,)) for rows in (frame.head(_SAMPLE), frame))
    return all(not each.has_nulls() and each.n_unique() == len(each) for each in samples)


def foreign_keys(
    frames: Frames, primary: Primary, taken: Collection[tuple[str, str]], log: Log
) -> list[Key]:
    """`taken` are the tables and columns that are known to be keys."""
    parents = {table: key[0] for table, key in primary.items() if len(key) == 1}

    @cache
    def ids(table: str) -> pl.Series:
        return key_values(frames[table], primary[table])

    keys = []
    for table, frame in frames.items():
        for column in frame:
            name = column.name
            if (table, name) in taken or column.dtype.is_nested() or name == names.INDEX:
                continue
            is_own = parents.get(table) == name
            named = _named_for(table, name, parents, frames)
            if is_own and not named:
                continue
            values = _sample(column)
            others = [parent for parent, key in parents.items() if (parent, key) != (table, name)]
            found = [
                parent
                for parent in named or others
                if _refer(values, ids, parent, parents[parent], named=bool(named))
            ]
            if len(found) == 1:
                keys.append(Key(table, (name,), found[0], primary[found[0]]))
            elif found or (len(values) and _like_key(name) and _stem(name) and not is_own):
                fault = f"could refer to any of {listed(found)}" if found else "matches no table"
                (log.warnings if named or found else log.notes).append(
                    f"The column {shown(name)} of {table} looks like a key, but {fault}, so it is "
                    f"an ordinary column. If it is a key, name it with {KEYS}."
                )
    return keys


def _named_for(table: str, column: str, parents: dict[str, str], frames: Frames) -> list[str]:
    """The tables that `column` is best named for: by their name, or else by their key's."""

    def score(parent: str) -> tuple[int, bool]:
        words = _words(parents[parent])
        by_key = bool(_stem(parents[parent])) and _words(column)[-len(words) :] == words
        return _names_row_of(column, parent), by_key

    scores = {parent: score(parent) for parent in parents}
    best = [parent for parent in parents if (0, False) < scores[parent] == max(scores.values())]
    if parents.get(table) != column:
        return best
    # Where tables share their id, as products and stock share a "sku", the longest is the parent.
    longest = max(best, key=lambda parent: (frames[parent].height, parent), default=table)
    return [] if longest == table else [longest]


def _sample(column: pl.Series) -> pl.Series:
    """Distinct values from all over the column."""
    present = column.drop_nulls()
    rows = present.gather_every(1 + len(present) // _SAMPLE).to_frame()
    return key_values(rows, (column.name,)).drop_nulls().unique()


def _refer(
    values: pl.Series, ids: Callable[[str], pl.Series], parent: str, key: str, *, named: bool
) -> bool:
    """Whether `values` are ids of `parent`. More is asked of a column that is not `named` for it.

    Any small whole numbers, such as a "rating", are among some table's ids. So unless their name
    is plainly a key's, numbers must come from both ends of the range of the ids.
    """
    words = _words(values.name)
    numbers = values.cast(pl.Float64, strict=False)
    is_plain = named and (bool(_CODE_WORDS & {*words}) or words == _words(key))
    if len(values) < 5 and not named:
        return False
    if not (numbers.has_nulls() or named or _like_key(values.name) or _ROLES & {*words[-1:]}):
        return False
    among = ids(parent)
    if len(values) == 0 or len(among) == 0:
        return is_plain
    if not numbers.has_nulls() and not is_plain:
        within = among.cast(pl.Float64, strict=False).is_between(numbers.min(), numbers.max())
        if within.sum() < 0.8 * len(among):
            return False
    wanted = values.cast(among.dtype, strict=False).drop_nulls()
    found = among.filter(among.is_in(wanted.implode())).n_unique() if len(wanted) else 0
    return found > (0.5 if named else 0.95) * len(values)

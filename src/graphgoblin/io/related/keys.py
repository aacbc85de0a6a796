"""Which columns are keys: as given, else as declared, else as names and values make plain."""

from collections.abc import Mapping

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.log import Log
from graphgoblin.io.related.catalog import KEYS, Catalog, Frames, Primary, find, require, split
from graphgoblin.io.related.inference import Evidence, primary_key
from graphgoblin.io.related.matching import check_ids, without_extra_rows
from graphgoblin.io.schema import Key
from graphgoblin.wording import option, shown


def find_keys(
    frames: Frames,
    catalog: Catalog,
    given: Mapping[str, str],
    ids: Primary,
    labels: tuple[str, list[str]],
    log: Log,
) -> tuple[Primary, list[Key]]:
    """Each table's primary key, if it has one, and the foreign keys.

    `ids` are the primary keys that are given. The table's columns in `labels` are no primary key.
    """
    declared = {
        name: key
        for name, key in catalog.primary.items()
        if key and name in frames and {*key} <= {*frames[name].columns}
    }
    settled = declared | ids
    primary = {
        name: settled.get(name) or primary_key(name, frame.drop(labels[1] * (name == labels[0])))
        for name, frame in frames.items()
    }
    primary = {name: key for name, key in primary.items() if key}
    keys = {(key.table, key.columns): key for key in _declared(catalog, frames, primary)}
    for child, parent in given.items():
        key = _given(child, parent, frames, primary, catalog.name)
        keys[key.table, key.columns] = key
        rows = without_extra_rows(frames[key.parent], key.parent, key.parent_columns, Log())
        check_ids(rows, key.parent, key.parent_columns, whole=False)
        guess = primary.get(key.parent, ())
        is_weak = not any(map(names.is_id, guess)) or {*guess} < {*key.parent_columns}
        if key.parent not in settled and is_weak:
            primary[key.parent] = key.parent_columns
    inferred = Evidence(frames, primary, {(labels[0], name) for name in labels[1]}).foreign_keys(
        keys.values(), log
    )
    if inferred:
        log.notes.append(
            f"Inferred from names and values: {', '.join(map(str, inferred))}. "
            f"Correct a key with {KEYS}, or give it to {option('ignore')}."
        )
    several = {key.parent: key.parent_columns for key in inferred if key.parent_columns[1:]}
    return several | primary, [*keys.values(), *inferred]


def _declared(catalog: Catalog, frames: Frames, primary: Primary) -> list[Key]:
    """The declared keys whose tables and columns were read. SQLite allows any letter case."""
    keys = []
    for key in catalog.keys:
        parent = find(key.parent, frames)
        if key.table in frames and parent:
            wanted = key.parent_columns or primary.get(parent, ())
            own = tuple(filter(None, (find(c, frames[key.table].columns) for c in key.columns)))
            other = tuple(filter(None, (find(c, frames[parent].columns) for c in wanted)))
            if (key.table, own) != (parent, other) and len(own) == len(other) == len(key.columns):
                keys.append(Key(key.table, own, parent, other))
    return keys


def _given(child: str, parent: str, frames: Frames, primary: Primary, source: str) -> Key:
    def resolved(path: str) -> tuple[str, tuple[str, ...]]:
        table, column = split(path, frames)
        if table is None:
            table = require(str(path).partition(".")[0], frames, "table", source)
            if path is not parent or table not in primary:
                raise InputError(f"The key {shown(path)} names no column. Write it as {KEYS}.")
            return table, primary[table]
        columns = frames[table].columns
        parts = [column] if column in columns else column.split("+")
        return table, tuple(
            require(part, columns, "column", f"the table {table}") for part in parts
        )

    key = Key(*resolved(child), *resolved(parent))
    if len(key.columns) != len(key.parent_columns):
        raise InputError(f"The key {key} is uneven. Give as many columns on either side.")
    if (key.table, key.columns) == (key.parent, key.parent_columns):
        raise InputError(f"The key {key} refers to itself. Give the column that it refers to.")
    return key

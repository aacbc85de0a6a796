"""Which columns hold the labels."""

import polars as pl

from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.joining import JoinedNodes, Keyed
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import InputTable
from graphgoblin.wording import option, shown

_FLAGS = ["0", "1", "0.0", "1.0", "true", "false"]


def label_columns(
    nodes: JoinedNodes, options: ReadOptions, encoding: Encoding | None
) -> tuple[Keyed, list[str]] | None:
    """The table of labels, or else the first that has any, and their columns.

    After a fit, labels are optional, and no column but the fit's is taken for them unasked.
    """
    dedicated = nodes.label_table is not None
    tables = [nodes.label_table] if nodes.label_table else list(nodes.tables.values())
    if encoding and options.label in (None, encoding.label):
        for rows in tables:
            if encoding.label and (found := _named(rows, encoding.label)):
                return rows, found
        if not dedicated:
            return None
    for rows in tables:
        if found := _holding_labels(rows, options, dedicated):
            return rows, found
        ranked = encoding.positive if encoding else options.positive
        if dedicated and not rows.others and ranked is not None:
            return rows, []
    if not tables:
        named = "" if options.label is None else f": no file or column {shown(options.label)}"
        raise InputError(
            f"There are no labels{named}. Give them with {option('labels')}, "
            f"or as a column of {option('nodes')}."
        )
    table = tables[0].table
    if dedicated and options.label is None and _is_ragged(tables[0]):
        raise InputError(
            f"Lines of {table.name} have several classes, each in a field of its own. Join them "
            f"in one field, as jazz;folk, or name one column with {option('label')}."
        )
    fault = f"There is no file or column {shown(options.label)} of labels for {table.name}"
    if options.label is None:
        fault = f"Cannot tell which column of {table.name} holds the labels"
    raise InputError(f"{fault}. {table.ask('label')}")


def _holding_labels(rows: Keyed, options: ReadOptions, dedicated: bool) -> list[str]:
    table, others = rows.table, rows.others
    if table.form == "mapping":
        return others if dedicated else []
    if options.label is not None:
        return _named(rows, options.label)
    if len(others) == 1 and (dedicated or table.form == "unnamed"):
        return others
    if table.form == "unnamed":
        text = [name for name in others[-20:] if _has_text(table.frame[name])]
        found = text if text == others[-1:] else []
    else:
        found = [name for name in called_label(table) if name in others]
        found = [name for name in found if options.task or not _are_names(table.frame[name])]
    if len(found) == 1:
        return found
    aside = {
        table.find(name) for name in (*options.ignore, options.names, options.time, options.group)
    }
    tags = [name for name in others if name not in aside]
    return tags if dedicated and all(_are_flags(table.frame[name]) for name in tags) else []


def _is_ragged(rows: Keyed) -> bool:
    """Whether the rows differ in length, and the second field has values that the first has."""
    if len(rows.others) < 2 or not rows.table.frame[rows.others[-1]].has_nulls():
        return False
    first, second = (set(map(str, rows.table.frame[name].drop_nulls())) for name in rows.others[:2])
    return rows.table.form == "unnamed" or bool(first & second)


def _named(rows: Keyed, label: str | int) -> list[str]:
    """The column `label`, or those of an array of that name: "y:1", "y:2" and so on."""
    found = rows.table.find(label)
    if found is not None:
        return [found] if found in rows.others else []
    return [name for name in rows.others if name.rpartition(":")[0] == label]


def called_label(table: InputTable) -> list[str]:
    """The columns with a usual name for labels. Beside x, y is a coordinate."""
    return table.called(names.LABELS - ({"y"} if table.called({"x"}) else set()))


def _has_text(column: pl.Series) -> bool:
    return not all(map(is_number, column.drop_nulls().head(20)))


def _are_flags(column: pl.Series) -> bool:
    return all(str(value).lower() in _FLAGS for value in column.drop_nulls().head(100))


def _are_names(column: pl.Series) -> bool:
    """To Gephi and GML, a label is the name shown on a node. A fraction or a list is no name."""
    top = column.head(1000)
    texts = set(map(str, top))
    if top.dtype.is_nested() or top.dtype == pl.Object:
        return False
    if all(map(is_number, texts)) and any(float(text) % 1 for text in texts):
        return False
    return not top.has_nulls() and len(texts) > max(0.9 * len(top), 5)

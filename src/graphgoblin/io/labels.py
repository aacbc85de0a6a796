"""The known labels: which column holds them, and whether they can be classes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io import names
from graphgoblin.io.dataset import ReadOptions
from graphgoblin.io.joining import Keyed
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log, counted, listed, option, shown
from graphgoblin.io.parsing import GAPS, is_number
from graphgoblin.io.values import as_text, numbered, places_in


@dataclass(frozen=True, eq=False)
class Labels:
    labelled: Indices
    targets: Indices
    classes: Vector


def label_column(
    tables: list[Keyed], options: ReadOptions, *, dedicated: bool
) -> tuple[Keyed, str]:
    """The first of `tables` that has labels, and their column. A `dedicated` table is for them."""
    for rows in tables:
        table, others = rows.table, rows.others
        if table.form == "mapping" and dedicated:
            return rows, "value"
        if options.label is not None:
            found = [name for name in others if name == table.find(options.label)]
        elif len(others) == 1 and (dedicated or table.form == "unnamed"):
            found = others
        elif table.form == "unnamed":
            text = [
                name
                for name in others[-20:]
                if not all(map(is_number, table.frame[name].drop_nulls().head(20)))
            ]
            found = text if text == others[-1:] else []
        else:
            found = _called_label(rows)
        if len(found) == 1:
            return rows, found[0]
    if not tables:
        raise InputError(
            f"There are no labels. Give them with {option('labels')}, or as a column of {option('nodes')}."
        )
    table = tables[0].table
    if options.label is not None:
        raise InputError(
            f"There is no column {shown(options.label)} of labels in {table.name}. {table.ask('label')}"
        )
    raise InputError(
        f"Cannot tell which column of {table.name} holds the labels. {table.ask('label')}"
    )


def _called_label(rows: Keyed) -> list[str]:
    found = [name for name in rows.table.called(names.LABELS) if name in rows.others]
    # Beside x, y is a coordinate; and to Gephi and GML, a label is the name shown on a node.
    found = [name for name in found if names.plain(name) != "y" or not rows.table.called({"x"})]
    return [name for name in found if not _are_names(rows.table.frame[name])]


def _are_names(column: pl.Series) -> bool:
    top = column.head(1000)
    return not top.has_nulls() and len(set(map(str, top))) > max(0.9 * len(top), 5)


def read_labels(rows: Keyed, name: str, nodes: Vector, options: ReadOptions, log: Log) -> Labels:
    table, column = rows.table.name, rows.table.frame[name]
    where = table if rows.table.form == "mapping" else f"the column {shown(name)} of {table}"
    column = column.fill_nan(None) if column.dtype.is_float() else column
    values, (codes,) = numbered(column.drop_nulls())
    given = ~_unlabelled(values, options, where, log)[codes]
    ids, codes = rows.ids[column.is_not_null().to_numpy()][given], codes[given]
    if len(ids) == 0:
        raise InputError(f"No node has a label in {where}. Label at least one node of each class.")
    places = places_in(nodes, ids)
    if (lost := places < 0).any():
        log.warnings.append(
            f"Left out {counted(int(lost.sum()), 'label')} in {table} for ids that match no node, such "
            f"as {shown(ids[lost][0])}. To keep a node that has no edge, list it in {option('nodes')}."
        )
        places, codes = places[~lost], codes[~lost]
    by_node = np.full(len(nodes), -1)
    by_node[places] = codes
    if len(clashes := np.flatnonzero(by_node[places] != codes)):
        place = places[clashes[0]]
        raise InputError(
            f"The node {shown(nodes[place])} has two different labels in {table}: "
            f"{shown(values[codes[clashes[0]]])} and {shown(values[by_node[place]])}. Keep one."
        )
    labelled = np.flatnonzero(by_node >= 0)
    used, targets = np.unique(by_node[labelled], return_inverse=True)
    _check_classes(values[used], len(labelled), len(nodes), where, log)
    if rows.table.form != "mapping":
        log.used(table, name, "label")
    return Labels(labelled, targets, values[used])


def _unlabelled(values: Vector, options: ReadOptions, where: str, log: Log) -> Vector:
    """Which of the distinct `values` stand for no label."""
    marks = options.unlabelled
    marks = list(marks) if isinstance(marks, list | set) else [] if marks is None else [marks]
    if isinstance(options.unlabelled, tuple):  # A class may be a tuple, too.
        marks += options.unlabelled
    spellings = {"", *map(as_text, marks)}
    found = np.array([as_text(value).strip() in spellings for value in values], dtype=bool)
    if len(spellings) > 1 and not found.any():
        log.warnings.append(
            f"No label in {where} is {listed(marks)}. Check {option('unlabelled')}."
        )
    return found


def _check_classes(classes: Vector, count: int, size: int, where: str, log: Log) -> None:
    """`count` of `size` nodes are labelled. One label for each of many classes is a fair task."""
    texts = [as_text(value) for value in classes]
    numeric = all(is_number(text.replace(",", ".")) for text in texts)
    fractional = numeric and any(float(text.replace(",", ".")) % 1 for text in texts)
    scattered = len(classes) > max(count / 2, 10)
    found = f"{counted(len(classes), 'different value')} among {counted(count, 'label')}, such as {listed(classes, 3)}"
    remedy = f"Group the values into classes, or name another column with {option('label')}."
    if (fractional and (scattered or len(classes) > 200)) or (scattered and count > size / 2):
        kind = "continuous" if numeric else "like names, not classes"
        raise InputError(f"The labels look {kind}: in {where} there are {found}. {remedy}")
    check_size(where, len(classes), "classes")
    if numeric and len(classes) > 20 and set(texts) != set(map(str, range(len(texts)))):
        log.warnings.append(f"The labels may be continuous: in {where} there are {found}. {remedy}")
    spellings: dict[str, str] = {}
    for text in texts:
        twin = spellings.setdefault(text.strip().casefold().removesuffix(".0"), text)
        if twin != text:
            log.warnings.append(
                f"{shown(twin)} and {shown(text)} in {where} are taken as two classes. If they are one, spell them alike."
            )
        if text.lower() in GAPS | {"unknown", "unlabelled", "unlabeled", "-1"}:
            told = log.notes if text == "-1" else log.warnings
            told.append(
                f"{shown(text)} in {where} is taken as a class. If it means no label, give it to {option('unlabelled')}."
            )


def repeats_labels(column: pl.Series, labels: Labels) -> bool:
    """Whether `column`, in node order, has the labels' own values, and not by chance."""
    sample = slice(None, None, len(labels.labelled) // 200 + 1)
    wanted = list(map(as_text, labels.classes[labels.targets[sample]]))
    if len(wanted) < 20 and set(wanted) <= {"0", "1", "True", "False"}:
        return False
    return all(
        as_text(column[int(node)]) == text
        for node, text in zip(labels.labelled[sample], wanted, strict=True)
    )


def gives_away(values: Vector, labels: Labels) -> bool:
    """Whether sorting the labelled nodes by `values` all but sorts them by class."""
    # Shuffled, so that ties do not keep an order of nodes that follows the classes.
    sample = np.random.default_rng(0).permutation(len(labels.labelled))[:5000]
    targets = labels.targets[sample]
    changes = np.count_nonzero(
        np.diff(targets[np.argsort(values[labels.labelled[sample]], kind="stable")])
    )
    sizes = np.bincount(targets)
    fewest = np.count_nonzero(sizes) - 1
    by_chance = len(targets) - sizes @ sizes / len(targets)
    return bool(by_chance - fewest >= 6 and changes - fewest <= 0.1 * (by_chance - fewest))

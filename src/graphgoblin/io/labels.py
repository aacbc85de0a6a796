"""The known labels: which column holds them, and whether they can be classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from graphgoblin.encoders.parsing import GAPS, is_number
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io import names
from graphgoblin.io.joining import Keyed
from graphgoblin.io.limits import check_memory, check_size
from graphgoblin.io.log import Log, counted, listed, option, shown
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import Table
from graphgoblin.io.values import as_text, lookalikes, numbered, places_in


@dataclass(frozen=True, eq=False)
class Labels:
    labelled: Indices
    targets: Indices
    classes: Vector

    @cached_property
    def _sample(self) -> tuple[Indices, Indices]:
        """Shuffled, so that ties do not keep an order of nodes that follows the classes."""
        chosen = np.random.default_rng(0).permutation(len(self.labelled))[:5000]
        return self.labelled[chosen], self.targets[chosen]

    def are_in(self, column: pl.Series) -> bool:
        """Whether `column`, in node order, has the labels' own values, and not by chance."""
        nodes, targets = self._sample
        wanted = map(as_text, self.classes[targets])
        if len(nodes) < 20 and all(
            is_number(as_text(value)) or value in (0, 1) for value in self.classes
        ):
            return False
        return all(
            as_text(column[int(node)]) == text for node, text in zip(nodes, wanted, strict=True)
        )

    def follow(self, values: Vector) -> bool:
        """Whether sorting the labelled nodes by `values` all but sorts them by class."""
        nodes, targets = self._sample
        values = values[nodes]
        if len(np.unique(values)) == 2 < len(self.classes):  # A flag can give one class away.
            targets = targets == np.bincount(targets[values > values.min()], minlength=1).argmax()
        changes = np.count_nonzero(np.diff(targets[np.argsort(values, kind="stable")]))
        sizes = np.bincount(targets)
        fewest = np.count_nonzero(sizes) - 1
        by_chance = len(targets) - sizes @ sizes / len(targets)
        return bool(by_chance - fewest >= 6 and changes - fewest <= 0.1 * (by_chance - fewest))

    def closest(self, columns: dict[str, Vector], count: int = 10) -> list[str]:
        """The columns of whose variance the classes explain the most."""
        nodes, targets = (part[:500] for part in self._sample)
        values = np.nan_to_num([column[nodes] for column in columns.values()]).astype(float)
        values -= values.mean(axis=1, keepdims=True)
        members = targets[:, None] == np.unique(targets)
        between = np.square(values @ members) @ (1 / members.sum(axis=0))
        shares = between / np.maximum(np.square(values).sum(axis=1), 1e-300)
        return [list(columns)[place] for place in sorted(np.argsort(-shares)[:count])]


def label_column(
    tables: list[Keyed], options: ReadOptions, *, dedicated: bool
) -> tuple[Keyed, str]:
    """The first of `tables` that has labels, and their column. A `dedicated` table is for them."""
    for rows in tables:
        table, others = rows.table, rows.others
        if table.form == "mapping":
            found = others if dedicated else []
        elif options.label is not None:
            found = [name for name in others if name == table.find(options.label)]
        elif len(others) == 1 and (dedicated or table.form == "unnamed"):
            found = others
        elif table.form == "unnamed":
            text = [name for name in others[-20:] if _has_text(table.frame[name])]
            found = text if text == others[-1:] else []
        else:
            found = [name for name in called_label(table) if name in others]
            found = [name for name in found if not _are_names(table.frame[name])]
        if len(found) == 1:
            return rows, found[0]
    if not tables:
        named = "" if options.label is None else f": no file or column {shown(options.label)}"
        raise InputError(
            f"There are no labels{named}. Give them with {option('labels')}, "
            f"or as a column of {option('nodes')}."
        )
    table = tables[0].table
    fault = f"There is no file or column {shown(options.label)} of labels for {table.name}"
    if options.label is None:
        fault = f"Cannot tell which column of {table.name} holds the labels"
    raise InputError(f"{fault}. {table.ask('label')}")


def called_label(table: Table) -> list[str]:
    """The columns with a usual name for labels. Beside x, y is a coordinate."""
    return table.called(names.LABELS - ({"y"} if table.called({"x"}) else set()))


def _has_text(column: pl.Series) -> bool:
    return not all(map(is_number, column.drop_nulls().head(20)))


def _are_names(column: pl.Series) -> bool:
    """To Gephi and GML, a label is the name shown on a node."""
    top = column.head(1000)
    return not top.has_nulls() and len(set(map(str, top))) > max(0.9 * len(top), 5)


def read_labels(rows: Keyed, name: str, nodes: Vector, options: ReadOptions, log: Log) -> Labels:
    table, column = rows.table.name, rows.table.frame[name]
    where = table if rows.table.form == "mapping" else f"the column {shown(name)} of {table}"
    column = column.fill_nan(None) if column.dtype.is_float() else column
    values, (codes,) = numbered(column.drop_nulls())
    given = ~_unlabelled(values, options, where, log)[codes.astype(int)]
    ids, codes = rows.ids[column.is_not_null().to_numpy()][given], codes[given]
    if len(ids) == 0:
        raise InputError(f"No node has a label in {where}. Label at least one node of each class.")
    places = places_in(nodes, ids)
    left_out = ""
    if (lost := places < 0).any():
        twins = lookalikes(np.concatenate([ids[lost][:1], nodes]))
        left_out = (
            f"Left out {counted(lost.sum(), 'label')} in {table} for ids that match no node, such "
            f"as {shown(ids[lost][0])}. "
            + (f"Spell {twins} alike." if twins else f"List lone nodes in {option('nodes')}.")
        )
        log.warnings.append(left_out)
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
    used = np.flatnonzero(np.bincount(codes))
    targets = np.searchsorted(used, by_node[labelled])
    if len(used) < 2:
        raise InputError(
            f"All labelled nodes have the same class in {where}, so there is nothing to tell "
            f"apart. Label at least one node of another class. {left_out}".strip()
        )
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
    found = f"{len(classes):,} different values among {count:,}, such as {listed(classes, 3)}"
    remedy = f"Group the values into classes, or name another column with {option('label')}."
    if (fractional and (scattered or len(classes) > 200)) or (scattered and count > size / 2):
        kind = "continuous" if numeric else "like names, not classes"
        raise InputError(f"The labels look {kind}: in {where} there are {found}. {remedy}")
    check_size(where, len(classes), "classes")
    # The probabilities, and two arrays of their size in which to work them out.
    what = f"Predicting {len(classes):,} classes for {size:,} nodes"
    check_memory(what, 3 * 4 * size * len(classes), "Merge rare classes, keep fewer nodes")
    many = len(classes) > 20 or (fractional and len(classes) > max(count / 2, 4))
    if numeric and many and set(texts) != set(map(str, range(len(texts)))):
        log.warnings.append(f"The labels may be continuous: in {where} there are {found}. {remedy}")
    if twins := lookalikes(classes):
        log.warnings.append(f"{twins} in {where} are two classes. If not, spell them alike.")
    for text in texts:
        if text.lower() in GAPS | {"unknown", "unlabelled", "unlabeled", "-1"}:
            (log.notes if text == "-1" else log.warnings).append(
                f"{shown(text)} in {where} is taken as a class. "
                f"If it means no label, give it to {option('unlabelled')}."
            )

"""Labels as one class a node, or as one class against the rest."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphgoblin.caveats import Concern
from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.labels.cells import Cells, GivenLabels, matches, spelled_alike
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.values import as_column, as_text, as_values, lookalikes, numbered, objects
from graphgoblin.targets import Classes
from graphgoblin.wording import listed, option, shown

_OR_TAGS = f" or, if a node can have several, give 'multilabel' to {option('task')}"
_OPPOSITES = {"1": "0", "True": "False", "true": "false", "TRUE": "FALSE", "yes": "no", "Yes": "No"}


def read_classes(cells: Cells, options: ReadOptions, log: Log) -> GivenLabels:
    classes, (codes,) = numbered(spelled_alike(cells.column, cells.where, log))
    labelled, chosen = cells.one_each(codes, _OR_TAGS)
    codes = codes[chosen].astype(int)
    labels = GivenLabels(labelled, Classes(codes, len(classes)), classes, classes[codes])
    if twins := lookalikes(classes):
        log.warn(
            Concern.LOOKALIKES,
            f"{twins} in {cells.where} are two classes. If not, spell them alike.",
        )
    if options.positive is not None:
        return _ranked(labels, options.positive, cells.where, log)
    if len(classes) < 2:
        raise InputError(
            f"All labelled nodes have the same class in {cells.where}, so there is nothing to tell "
            f"apart. Label at least one node of another class or, to find more nodes like them, "
            f"give {shown(classes[0])} to {option('positive')}. {cells.left_out}".strip()
        )
    if options.task is None:
        _refuse_names(classes, len(labelled), cells)
    cells.check_width(len(classes))
    return labels


def later_classes(cells: Cells, encoding: Encoding) -> GivenLabels:
    values, (codes,) = numbered(cells.column)
    classes = encoding.class_values
    if encoding.against_rest:
        places = (matches(classes, values) == 1).astype(int)
    else:
        places = cells.among(classes, values, "class")
    labelled, chosen = cells.one_each(places[codes], _OR_TAGS)
    target = Classes(places[codes[chosen]], len(classes))
    return GivenLabels(labelled, target, classes, values[codes[chosen]], encoding.positive)


def _ranked(labels: GivenLabels, positive: Any, where: str, log: Log) -> GivenLabels:
    """The labels as the class `positive` against all the others."""
    classes = labels.classes
    place = int(matches(classes, objects([positive]))[0])
    if place < 0:
        raise InputError(
            f"No label in {where} is {shown(positive)}. Give {option('positive')} one of: "
            f"{listed(classes)}."
        )
    if len(classes) == 2:
        return replace(labels, positive=place)
    value = classes.tolist()[place]
    rest = f"not {as_text(value)}"
    if len(classes) > 2:
        log.notes.append(f"The other classes, {listed(np.delete(classes, place))}, count as one.")
    elif as_text(value) in _OPPOSITES:
        rest = _OPPOSITES[as_text(value)] if isinstance(value, str) else type(value)(0)
    target = Classes((labels.target.values == place).astype(int), 2)
    both = as_values(as_column([rest, value]))
    return replace(labels, target=target, classes=both, positive=1, against_rest=True)


def _refuse_names(classes: Vector, count: int, cells: Cells) -> None:
    """Refuse labels that hardly repeat, as names do, unless only few nodes have a label."""
    if len(classes) > max(count / 2, 10) and count > len(cells.nodes) / 2:
        raise InputError(
            f"The labels look like names, not classes: in {cells.where} there are "
            f"{len(classes):,} different values among {count:,}, such as {listed(classes, 3)}. "
            f"Name another column with {option('label')}, or give 'classification', 'regression' "
            f"or 'multilabel' to {option('task')}."
        )

"""The known labels: which column holds them, which task they set, and its target."""

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.joining import JoinedNodes, Keyed
from graphgoblin.io.labels.cells import Cells, GivenLabels, known_cells
from graphgoblin.io.labels.classes import later_classes, read_classes
from graphgoblin.io.labels.finding import called_label, label_columns
from graphgoblin.io.labels.numbers import read_numbers
from graphgoblin.io.labels.quantities import are_quantities
from graphgoblin.io.labels.tags import are_joined, are_one_hot, are_tags, only_tags, read_tags
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.targets import Classes, Numbers, Tags, Target
from graphgoblin.wording import listed, option, shown

__all__ = ["GivenLabels", "called_label", "label_columns", "read_labels"]

TASKS = (Classes.task, Numbers.task, Tags.task)


def read_labels(
    rows: Keyed | None,
    columns: list[str],
    nodes: JoinedNodes,
    options: ReadOptions,
    log: Log,
    encoding: Encoding | None = None,
) -> GivenLabels:
    """Read the labels in those `columns` of `rows`.

    Several columns are a 0/1 matrix of tags. With no column, `rows` lists the positive nodes. After
    a fit, there may be no `rows`.
    """
    if rows is None:
        assert encoding
        return _no_labels(encoding)
    cells = known_cells(rows, columns, nodes, options, log, encoding)
    task = encoding.task if encoding else options.task
    if are_tags(cells) and (task == Classes.task or (task is None and are_one_hot(cells, log))):
        cells = only_tags(cells)
    if len(cells.places) == 0 and encoding:
        return _no_labels(encoding)
    if len(cells.places) == 0:
        raise InputError(
            f"No node has a label in {cells.where}. Label at least one node of each class."
        )
    task = encoding.task if encoding else _task(cells, options, log)
    if task == Tags.task:
        return read_tags(cells, encoding, log)
    if task == Numbers.task:
        return read_numbers(cells, log, later=encoding is not None)
    return later_classes(cells, encoding) if encoding else read_classes(cells, options, log)


def _no_labels(encoding: Encoding) -> GivenLabels:
    none, classes = np.empty(0, int), encoding.class_values
    targets: dict[str, Target] = {
        Classes.task: Classes(none, len(classes)),
        Numbers.task: Numbers(np.empty(0)),
        Tags.task: Tags(np.empty((0, len(classes)), bool)),
    }
    return GivenLabels(none, targets[encoding.task], classes, positive=encoding.positive)


def _task(cells: Cells, options: ReadOptions, log: Log) -> str:
    if options.task not in (None, *TASKS):
        raise InputError(
            f"There is no task {shown(options.task)}. Give {option('task')} one of: "
            f"{listed(TASKS)}."
        )
    task = options.task or (Tags.task if are_tags(cells) or are_joined(cells, log) else None)
    if options.positive is None:
        return task or (Numbers.task if are_quantities(cells, log) else Classes.task)
    if task not in (None, Classes.task):
        raise InputError(
            f"{option('positive')} ranks the nodes for one class, but the task is {task}. Leave it "
            f"out or, if each cell is one class, give 'classification' to {option('task')}."
        )
    return Classes.task

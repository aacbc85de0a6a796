"""Features under the operators that the user brought."""

from collections.abc import Iterable, Iterator

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.experts.candidate import Candidate, Family
from graphgoblin.experts.linear import Table, View, linear
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Columns
from graphgoblin.operators.custom import OperatorFamily, member

_STARTS = 5


def families(workspace: Workspace, custom: Iterable[OperatorFamily]) -> Iterator[Family]:
    for operators in custom:
        if workspace.sketch is None:
            raise InputError(f"The family '{operators.name}' has no features to act on. Give some.")
        yield _family(workspace, workspace.sketch.columns, operators)


def _family(workspace: Workspace, signal: Columns, operators: OperatorFamily) -> Family:
    last = len(operators.parameters) - 1

    def fit(index: int, count: int) -> Candidate:
        operator = member(operators, index)
        table = Table.of(workspace.graph, signal, operator.basis, workspace.probe, 1)
        return linear(workspace, count, operator.name, [View(operator, table, averaged=False)])

    def around(index: int) -> list[int]:
        strides = {max(last // (2 * _STARTS), 1), 1}
        near = {index + sign * stride for stride in strides for sign in (-1, 1)}
        return sorted(each for each in near if 0 <= each <= last)

    starts = np.unique(np.linspace(0, last, _STARTS).round().astype(int))
    return Family(operators.name, fit, starts.tolist(), around)

"""Labels as one number a node."""

import numpy as np
import polars as pl

from graphgoblin.encoders.parsing import Parsed
from graphgoblin.encoders.reading import Reading
from graphgoblin.errors import InputError
from graphgoblin.io.features import typed
from graphgoblin.io.labels.cells import Cells, GivenLabels
from graphgoblin.io.log import Log
from graphgoblin.io.values import objects
from graphgoblin.targets import Numbers
from graphgoblin.wording import counted, option, shown


def read_numbers(cells: Cells, log: Log, *, later: bool) -> GivenLabels:
    parsed = parsed_numbers(cells.column, cells.style)
    remedy = f"Correct it, or give it to {option('unlabelled')}."
    if parsed is None:
        unread = (value for value in cells.column if not parsed_numbers(pl.Series([str(value)])))
        raise InputError(
            f"The values in {cells.where} are not numbers in one unit, such as "
            f"{shown(next(unread, cells.column[0]))}. Correct them, name another column with "
            f"{option('label')}, or give 'classification' to {option('task')}."
        )
    known = parsed.values.is_not_null().to_numpy()
    parsed.check(cells.where, f"give 'classification' to {option('task')}")
    if parsed.doubt:
        raise InputError(f"{cells.where[0].upper()}{cells.where[1:]} {parsed.doubt}. {remedy}")
    if not known.all():
        log.notes.append(
            f"Took {counted((~known).sum(), 'cell')} of {cells.where} as no label, such as "
            f"{shown(cells.column.filter(~known)[0])}."
        )
    cells, values = cells.keeping(known), parsed.values.to_numpy()[known]
    if len(huge := np.flatnonzero(~(np.abs(values) <= np.finfo(np.float32).max))):
        raise InputError(
            f"The label of the node {shown(cells.nodes[cells.places[huge[0]]])} in {cells.where} "
            f"is {shown(cells.column[int(huge[0])])}, which is infinite or beyond 3e38. {remedy}"
        )
    if not later and (len(values) == 0 or np.ptp(values) == 0):
        raise InputError(
            f"The known values in {cells.where} are all the same, so there is nothing to learn "
            f"from a constant. Give at least two different values. {cells.left_out}".strip()
        )
    labelled, chosen = cells.one_each(values)
    return GivenLabels(labelled, Numbers(values[chosen]), objects([]), values[chosen])


def parsed_numbers(column: pl.Series, style: str = "") -> Parsed | None:
    return None if column.dtype.is_nested() else Reading("number", style).read(typed(column))

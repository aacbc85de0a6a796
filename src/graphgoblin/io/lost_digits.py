"""Long ids that have been through a float or a spreadsheet, so that several became one."""

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io.values import as_strings
from graphgoblin.wording import shown

_SCIENTIFIC = r"^\d([.,]\d+E\+\d\d|\.\d+e\+(1[6-9]|2\d))$"


def refuse_rounded(ids: Vector, name: str) -> None:
    if len(ids) and (example := _rounded(ids)) is not None:
        raise _error(example, name)


def refuse_narrow_floats(column: pl.Series, name: str) -> None:
    """A float32 holds whole numbers up to 2^24."""
    if column.dtype == pl.Float32 and (long := column.abs() > 2**24).any():
        raise _error(column.filter(long)[0], name)


def _error(example: object, name: str) -> InputError:
    return InputError(
        f"Ids such as {shown(example)} in {name} have lost digits, as long numbers do in a "
        "spreadsheet or a column of floats, so different nodes may share one. Export them again "
        "as text, or as integers that allow gaps."
    )


def _rounded(ids: Vector) -> object:
    if ids.dtype != object:
        long = ids[ids > 2**53][:10_000].tolist()
    elif (text := as_strings(ids)) is None:
        return next((one for one in ids if isinstance(one, float) and abs(one) > 2**53), None)
    elif len(short := text.filter(text.str.contains(_SCIENTIFIC))):
        return short[0]
    else:
        long = list(map(int, text.filter(text.str.contains(r"^[1-9][0-9]{15,30}$")).head(10_000)))
    # Some ids end in zeros by design. Rounded ones also lie as close as the rounding allows.
    long = sorted(one for one in long if one > 2**53)
    if len(long) < 20:
        return None
    steps = np.diff(np.array(long, object)).astype(float)
    if all(int(float(one)) == one for one in long):
        crowded = steps <= np.spacing(np.array(long[1:], float))
    elif not any(int(str(one)[15:]) for one in long):
        crowded = steps <= [10.0 ** (len(str(one)) - 15) for one in long[1:]]
    else:
        return None
    return long[0] if crowded.any() else None

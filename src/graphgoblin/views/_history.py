"""The loops of `trails` and `history`. Ways are sorted by their start, and then by time."""

import numpy as np

from graphgoblin.graph import Indices, Matrix, Vector
from graphgoblin.runtime.compiler import kernel


@kernel
def first_from(times: Vector, lows: Indices, highs: Indices, dates: Vector) -> Indices:
    """For each range of ways, the first at or after its date, or else the range's end."""
    found = np.empty(len(dates), np.int64)
    for each in range(len(dates)):
        low, high = np.int64(lows[each]), np.int64(highs[each])
        while low < high:
            middle = (low + high) // 2
            if times[middle] < dates[each]:
                low = middle + 1
            else:
                high = middle
        found[each] = low
    return found


@kernel
def faded_sums(
    times: Vector,
    rows: Indices,
    values: Matrix,
    columns: Indices,
    lows: Indices,
    highs: Indices,
    order: Indices,
    half_life: float,
) -> Matrix:
    """Σ w [those columns | 1] over each range of ways; w halves each half-life before its last.

    In `order`, `highs` ascend, so a running sum serves all the ranges that start alike.
    """
    width = len(columns)
    sums, running = np.zeros((len(lows), width + 1)), np.zeros(width + 1)
    low = way = -1
    for each in order:
        if lows[each] == highs[each]:
            continue
        if lows[each] != low:
            low = way = lows[each]
            running.fill(0)
        while way < highs[each]:
            if way > low and times[way] > times[way - 1] and half_life < np.inf:
                fading = np.exp2((times[way - 1] - times[way]) / half_life)
                for column in range(width + 1):
                    running[column] *= fading
            row = np.uint64(rows[way])
            for column in range(width):
                running[column] += values[row, np.uint64(columns[column])]
            running[width] += 1
            way += 1
        for column in range(width + 1):
            sums[each, column] = running[column]
    return sums


@kernel
def gaps(times: Vector, lows: Indices, highs: Indices, order: Indices, least: float) -> Matrix:
    """Of the gaps over `least` in each range of ways: count, sum, sum of squares, last, longest.

    `order` is as for `faded_sums`.
    """
    found = np.zeros((len(lows), 5))
    low = way = -1
    count = total = squares = last = longest = 0.0
    for each in order:
        if lows[each] == highs[each]:
            continue
        if lows[each] != low:
            low, way = lows[each], lows[each] + 1
            count = total = squares = last = longest = 0.0
        while way < highs[each]:
            gap = times[way] - times[way - 1]
            if gap > least:
                count, total, squares = count + 1, total + gap, squares + gap * gap
                last, longest = gap, max(longest, gap)
            way += 1
        found[each, 0], found[each, 1], found[each, 2] = count, total, squares
        found[each, 3], found[each, 4] = last, longest
    return found

"""The loops of `trees`."""

import numpy as np

from graphgoblin.graph import Matrix, Vector
from graphgoblin.operators._instructions import add_row
from graphgoblin.runtime.compiler import kernel

_FEWEST_ROWS = 10
_PENALTY = 3.0
"""On a leaf's squared value."""


@kernel
def binned(rows: Matrix, edges: Matrix) -> Matrix:
    """How many of its column's edges each value exceeds, in the shape of `rows`."""
    bins = np.empty(rows.shape, np.uint8)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            exceeded, value = 0, rows[row, column]
            for edge in edges[column]:
                exceeded += value > edge
            bins[row, column] = exceeded
    return bins


@kernel
def predict(rows: Matrix, columns: Matrix, thresholds: Matrix, leaves: Matrix) -> Matrix:
    trees, inner = columns.shape
    width = leaves.shape[2]
    scores = np.zeros((len(rows), width), np.float32)
    nodes = np.empty(128, np.uint32)
    # Many rows descend a tree together, so that no step waits for the one before.
    for first in range(0, len(rows), len(nodes)):
        block = rows[first : first + len(nodes)]
        for tree in range(trees):
            tests, bounds = columns[tree], thresholds[tree]
            nodes.fill(0)
            while nodes[0] < inner:
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = 2 * node + 1 + (block[row, np.uint32(tests[node])] > bounds[node])
            for row in range(len(block)):
                leaf = tree * (inner + 1) + np.int64(nodes[row]) - inner
                add_row(scores, (first + row) * width, leaves, leaf * width, width, 1.0)
    return scores


@kernel
def add_tree(
    bins: Matrix,
    slopes: Matrix,
    curvatures: Matrix,
    rows: Vector,
    columns: Vector,
    cuts: Vector,
    rate: float,
    leaves: Matrix,
    scores: Matrix,
) -> None:
    """Give each leaf a share of Newton's step on its `rows`, and add the leaves to all scores."""
    (count, width), inner = scores.shape, len(columns)
    nodes, weights = np.zeros(count, np.int64), np.zeros(leaves.shape, np.float32)
    while nodes[0] < inner:
        for row in range(count):
            node = nodes[row]
            nodes[row] = 2 * node + 1 + (bins[row, columns[node]] > cuts[node])
    for row in rows:
        add_row(leaves, (nodes[row] - inner) * width, slopes, row * slopes.shape[1], width, 1.0)
        add_row(weights, (nodes[row] - inner) * width, curvatures, row * width, width, 1.0)
    for leaf in range(inner + 1):
        for output in range(width):
            step = leaves[leaf, output] / (weights[leaf, output] + _PENALTY)
            leaves[leaf, output] = rate * min(max(step, -4.0), 4.0)
    for row in range(count):
        add_row(scores, row * width, leaves, (nodes[row] - inner) * width, width, 1.0)


@kernel
def grow(
    bins: Matrix,
    slopes: Matrix,
    rows: Vector,
    offered: Vector,
    width: int,
    histograms: Matrix,
    columns: Vector,
    cuts: Vector,
) -> None:
    """Fill in one tree's `columns` and `cuts`, and reorder `rows` by leaf."""
    inner, spare = len(columns), np.empty(len(rows), np.int64)
    lows, highs = np.zeros(2 * inner + 1, np.int64), np.zeros(2 * inner + 1, np.int64)
    highs[0], size = len(rows), histograms[0].size
    _count(bins, slopes, rows, offered, histograms[0])
    for node in range(inner):
        low, high = lows[node], highs[node]
        if high - low < 2 * _FEWEST_ROWS:
            continue
        place, cut = _best_split(histograms[node], width)
        if place < 0:
            continue
        columns[node], cuts[node] = offered[place], cut
        middle, moved = low, 0
        for row in rows[low:high]:  # Without a branch, which would be unpredictable.
            goes_right = bins[row, offered[place]] > cut
            rows[middle], spare[moved] = row, row
            middle, moved = middle + 1 - goes_right, moved + goes_right
        for each in range(moved):
            rows[middle + each] = spare[each]
        left, right = 2 * node + 1, 2 * node + 2
        lows[left], highs[left], lows[right], highs[right] = low, middle, middle, high
        if left < inner:  # The larger child's sums are what the smaller leaves of its parent's.
            small, large = (left, right) if middle - low < high - middle else (right, left)
            _count(bins, slopes, rows[lows[small] : highs[small]], offered, histograms[small])
            histograms[large].fill(0)
            add_row(histograms, large * size, histograms, node * size, size, 1.0)
            add_row(histograms, large * size, histograms, small * size, size, -1.0)


@kernel
def _count(bins: Matrix, slopes: Matrix, rows: Vector, offered: Vector, histogram: Matrix) -> None:
    """histogram[place, bin] sums the rows' slopes, up to that bin of the column offered[place]."""
    _, bin_count, lanes = histogram.shape
    histogram.fill(0)
    for row in rows:
        own = bins[row]
        for place in range(len(offered)):
            at = (place * bin_count + own[np.uint64(offered[place])]) * lanes
            if lanes == 8:  # A constant width is one instruction.
                add_row(histogram, at, slopes, row * 8, 8, 1.0)
            else:
                add_row(histogram, at, slopes, row * lanes, lanes, 1.0)
    for place in range(len(offered)):
        for at in range(place * bin_count + 1, (place + 1) * bin_count):
            add_row(histogram, at * lanes, histogram, (at - 1) * lanes, lanes, 1.0)


@kernel
def differentiate(
    scores: Matrix, truth: Matrix, softmax: bool, slopes: Matrix, curvatures: Matrix
) -> Vector:
    """Fill in `slopes` and `curvatures`, and return each row's loss."""
    count, width = scores.shape
    losses = np.zeros(count)
    for row in range(count):
        total, curvature, right = np.float32(0), np.float32(0), np.float32(0)
        for output in range(width):
            value = scores[row, output]
            slopes[row, output] = np.exp(min(value, np.float32(60))) if softmax else value
            total += slopes[row, output]
        for output in range(width):
            expected = slopes[row, output] / total if softmax else slopes[row, output]
            slopes[row, output] = truth[row, output] - expected
            if softmax:
                curvatures[row, output] = 2 * expected * (1 - expected)
                right += truth[row, output] * expected
            else:
                losses[row] += slopes[row, output] ** 2
            curvature += curvatures[row, output]
        if softmax:
            losses[row] = -np.log(right + np.float32(1e-9))
        slopes[row, width], slopes[row, width + 1] = curvature / width, 1
    return losses


@kernel
def _best_split(histogram: Matrix, width: int) -> tuple[int, int]:
    """The place and bin that most raise Σ ‖errors‖² / (curvature + penalty) over the two sides."""
    whole, most, best = histogram[0, -1], 0.0, (-1, 0)
    for output in range(width):
        most += whole[output] ** 2 / (whole[width] + _PENALTY)
    for place in range(len(histogram)):
        counted = np.float32(_FEWEST_ROWS - 1)
        for cut in range(histogram.shape[1] - 1):
            if histogram[place, cut, width + 1] <= counted:  # An empty bin, or too few rows yet.
                continue
            counted = histogram[place, cut, width + 1]
            if counted > whole[width + 1] - _FEWEST_ROWS:
                break
            left = right = np.float32(0)
            for output in range(width):
                left += histogram[place, cut, output] ** 2
                right += (whole[output] - histogram[place, cut, output]) ** 2
            weight = histogram[place, cut, width]
            gain = left / (weight + _PENALTY) + right / (abs(whole[width] - weight) + _PENALTY)
            if gain > most:
                most, best = gain, (place, cut)
    return best

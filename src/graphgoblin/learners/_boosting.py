"""The loops of `trees`."""

import numpy as np

from graphgoblin.graph import Matrix, Vector
from graphgoblin.operators._instructions import add_row
from graphgoblin.runtime.compiler import kernel

_FEWEST_ROWS = 10
_PENALTY = 5.0
"""On a leaf's squared value, in rows of the mean curvature at the start."""


@kernel
def binned(rows: Matrix, edges: Matrix) -> Matrix:
    """How many of its column's edges each value exceeds, shape (columns, rows)."""
    bins = np.empty((rows.shape[1], len(rows)), np.uint8)
    for column in range(rows.shape[1]):
        for row in range(len(rows)):
            exceeded, value = 0, rows[row, column]
            for edge in edges[column]:
                exceeded += value > edge
            bins[column, row] = exceeded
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
            nodes[:] = 0
            while nodes[0] < inner:
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = 2 * node + 1 + (block[row, np.uint32(tests[node])] > bounds[node])
            for row in range(len(block)):
                leaf = tree * (inner + 1) + np.int64(nodes[row]) - inner
                add_row(scores, (first + row) * width, leaves, leaf * width, width, 1.0)
    return scores


@kernel
def boost(
    bins: Matrix,
    truth: Matrix,
    start: Vector,
    softmax: bool,
    order: Vector,
    fitted: int,
    offered: Matrix,
    depth: int,
    bin_count: int,
    rate: float,
    patience: int,
) -> tuple[Matrix, Matrix, Matrix, Vector]:
    """Fit to the rows order[:fitted], while the loss of the other rows falls.

    Tree t may test the columns offered[t]. Returns each node's column and bin, the leaves,
    and that loss before each tree.
    """
    (count, width), inner = truth.shape, 2**depth - 1
    columns = np.zeros((len(offered), inner), np.int32)
    cuts = np.full((len(offered), inner), bin_count - 1, np.int32)
    leaves = np.zeros((len(offered), inner + 1, width), np.float32)
    scores = np.zeros((count, width), np.float32)
    scores += start
    # A row's errors, then its mean curvature and a 1 to count it by.
    slopes = np.zeros((count, 4 if width <= 2 else (width + 9) // 8 * 8), np.float32)
    curvatures = np.ones((count, width), np.float32)
    histogram = np.empty((bin_count, slopes.shape[1]), np.float32)
    bounds = np.zeros((2 * inner + 1, 2), np.int64)
    aside, spare = order[fitted:], np.empty(count, np.int64)
    losses, grown, penalty = np.zeros(len(offered)), 0, 0.0
    for tree in range(len(offered)):
        losses[tree] = _differentiate(scores, truth, softmax, slopes, curvatures)[aside].sum()
        # It must fall by a thousandth of itself in that many trees.
        if tree >= patience and losses[tree] > 0.999 * losses[tree - patience]:
            break
        grown += 1
        penalty = penalty or _PENALTY * slopes[:, width].mean()
        # Each tree is grown on another two thirds of the rows.
        stop = fitted * 2 // 3
        rows = np.roll(order[:fitted], tree * (fitted * 5 // 13))[:stop].copy()
        bounds[0] = 0, stop
        for node in range(inner):
            low, high = bounds[node]
            if high - low >= 2 * _FEWEST_ROWS:
                columns[tree, node], cuts[tree, node] = _best_split(
                    bins, slopes, rows[low:high], offered[tree], width, penalty, histogram
                )
            middle = low + _partition(
                rows[low:high], bins[columns[tree, node]], cuts[tree, node], spare
            )
            bounds[2 * node + 1], bounds[2 * node + 2] = (low, middle), (middle, high)
        for leaf in range(inner + 1):
            members = rows[bounds[inner + leaf, 0] : bounds[inner + leaf, 1]]
            for output in range(width):
                error, curvature = 0.0, penalty
                for row in members:
                    error += slopes[row, output]
                    curvature += curvatures[row, output]
                leaves[tree, leaf, output] = rate * min(max(error / curvature, -4), 4)
        spare[:] = 0
        for _ in range(depth):
            for row in range(count):
                node = spare[row]
                spare[row] = 2 * node + 1 + (bins[columns[tree, node], row] > cuts[tree, node])
        for row in range(count):
            leaf = tree * (inner + 1) + spare[row] - inner
            add_row(scores, row * width, leaves, leaf * width, width, 1.0)
    return columns[:grown].copy(), cuts[:grown].copy(), leaves[:grown].copy(), losses[:grown]


@kernel
def _differentiate(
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
def _best_split(
    bins: Matrix,
    slopes: Matrix,
    rows: Vector,
    offered: Vector,
    width: int,
    penalty: float,
    histogram: Matrix,
) -> tuple[int, int]:
    """The column and bin that most raise Σ ‖errors‖² / (curvature + penalty) over the two sides."""
    bin_count, lanes = histogram.shape
    whole = np.zeros(lanes, np.float32)
    for row in rows:
        add_row(whole, 0, slopes, row * lanes, lanes, 1.0)
    most, best = np.sum(whole[:width] ** 2) / (whole[width] + penalty), (0, bin_count - 1)
    for column in offered:
        histogram[:] = 0
        places = bins[column]
        if lanes == 4:  # A constant width is one instruction.
            for row in rows:
                add_row(histogram, places[np.uint64(row)] * 4, slopes, row * 4, 4, 1.0)
        else:
            for row in rows:
                add_row(histogram, places[np.uint64(row)] * lanes, slopes, row * lanes, lanes, 1.0)
        for cut in range(bin_count - 1):
            is_empty = histogram[cut, width + 1] == 0
            if cut:
                add_row(histogram, cut * lanes, histogram, (cut - 1) * lanes, lanes, 1.0)
            if (
                is_empty
                or not _FEWEST_ROWS <= histogram[cut, width + 1] <= len(rows) - _FEWEST_ROWS
            ):
                continue
            left = right = np.float32(0)
            for output in range(width):
                left += histogram[cut, output] ** 2
                right += (whole[output] - histogram[cut, output]) ** 2
            weight = histogram[cut, width]
            gain = left / (weight + penalty) + right / (abs(whole[width] - weight) + penalty)
            if gain > most:
                most, best = gain, (column, cut)
    return best


@kernel
def _partition(rows: Vector, places: Vector, cut: int, spare: Vector) -> int:
    """Put first, in their order, the rows whose place is at most `cut`, and count them."""
    left = right = 0
    for row in rows:
        goes_right = places[row] > cut
        rows[left], spare[right] = row, row
        left, right = left + (not goes_right), right + goes_right
    rows[left:] = spare[:right]
    return left

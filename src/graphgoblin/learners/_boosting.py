"""The loops of `trees`."""

import numpy as np

from graphgoblin.graph import Matrix, Vector
from graphgoblin.operators._instructions import add_row
from graphgoblin.runtime.compiler import kernel

BINS = 32
_FEWEST_ROWS = 10
_PENALTY = 3.0
"""On a leaf's squared value."""


@kernel
def binned(rows: Matrix, edges: Matrix) -> Matrix:
    """How many of the `edges` in its column each value exceeds, in the shape of `rows`."""
    bins, exceeded = np.empty(rows.shape, np.uint8), np.empty(rows.shape[1], np.float32)
    for row in range(len(rows)):
        exceeded.fill(0)
        for edge in range(len(edges)):
            for column in range(rows.shape[1]):
                exceeded[column] += np.float32(rows[row, column] > edges[edge, column])
        for column in range(rows.shape[1]):
            bins[row, column] = exceeded[column]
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
    for first in range(0, count, 64):  # So few rows stay in the cache from one level to the next.
        while nodes[first] < inner:
            for row in range(first, min(first + 64, count)):
                node = np.uint64(nodes[row])
                nodes[row] = 2 * nodes[row] + 1 + (bins[row, np.uint64(columns[node])] > cuts[node])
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
    histograms: Matrix,
    columns: Vector,
    cuts: Vector,
) -> None:
    """Fill in one tree's `columns` and `cuts`, and reorder `rows` by leaf.

    histograms[node, part, place, bin] sums that part of the node's slopes, up to that bin of the
    column offered[place]. So all the splits of a node are compared in a few long loops.
    """
    inner, spare = len(columns), np.empty(len(rows), np.int64)
    lows, highs = np.zeros(2 * inner + 1, np.int64), np.zeros(2 * inner + 1, np.int64)
    highs[0], size = len(rows), histograms[0].size
    by_bin = np.empty((len(offered), BINS, slopes.shape[1]), np.float32)
    _count(bins, slopes, rows, offered, by_bin, histograms[0])
    for node in range(inner):
        low, high = lows[node], highs[node]
        if high - low < 2 * _FEWEST_ROWS:
            continue
        place, cut = divmod(_best_split(histograms[node]), BINS)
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
            fewer = rows[lows[small] : highs[small]]
            _count(bins, slopes, fewer, offered, by_bin, histograms[small])
            histograms[large].fill(0)
            add_row(histograms, large * size, histograms, node * size, size, 1.0)
            add_row(histograms, large * size, histograms, small * size, size, -1.0)


@kernel
def _count(
    bins: Matrix, slopes: Matrix, rows: Vector, offered: Vector, by_bin: Matrix, histogram: Matrix
) -> None:
    """Fill in `histogram`. In `by_bin` a row's slopes lie together, and are added at once."""
    places, lanes = len(offered), slopes.shape[1]
    by_bin.fill(0)
    if lanes == 4:  # A constant width is one instruction.
        _add_rows(bins, slopes, rows, offered, by_bin, 4)
    elif lanes == 8:
        _add_rows(bins, slopes, rows, offered, by_bin, 8)
    else:
        _add_rows(bins, slopes, rows, offered, by_bin, lanes)
    for part in range(len(histogram)):
        for place in range(places):
            total = np.float32(0)
            for cut in range(BINS):
                total += by_bin[place, cut, part]
                histogram[part, place, cut] = total


@kernel
def _add_rows(
    bins: Matrix, slopes: Matrix, rows: Vector, offered: Vector, by_bin: Matrix, lanes: int
) -> None:
    for row in rows:
        own = bins[row]
        for place in range(len(offered)):
            at = place * BINS + own[np.uint64(offered[place])]
            add_row(by_bin, at * lanes, slopes, row * lanes, lanes, 1.0)


@kernel
def differentiate(
    values: Matrix, truth: Matrix, softmax: bool, slopes: Matrix, curvatures: Matrix
) -> Vector:
    """Fill in `slopes` and `curvatures`, from the scores or, for a softmax, their exponentials.

    Returns each row's squared error, or the chance of its class.
    """
    count, width = values.shape
    fits = np.empty(count, np.float32)
    for row in range(count):
        total, curvature, fit = np.float32(0), np.float32(0), np.float32(0)
        for output in range(width):
            total += values[row, output]
        scale = np.float32(1) / total if softmax else np.float32(1)
        for output in range(width):
            expected = scale * values[row, output]
            slopes[row, output] = slope = truth[row, output] - expected
            if softmax:
                curvatures[row, output] = np.float32(2) * expected * (np.float32(1) - expected)
            fit += truth[row, output] * expected if softmax else slope * slope
            curvature += curvatures[row, output]
        slopes[row, width], slopes[row, width + 1], fits[row] = curvature / width, 1, fit
    return fits


@kernel
def _best_split(histogram: Matrix) -> int:
    """The split that most raises Σ ‖errors‖² / (curvature + penalty) over its sides, or −1."""
    parts = histogram.reshape(len(histogram), -1)
    weights, counts, penalty = parts[-2], parts[-1], np.float32(_PENALTY)
    left, right = np.zeros(len(counts), np.float32), np.zeros(len(counts), np.float32)
    for errors in parts[:-2]:
        whole = errors[-1]
        for split in range(len(counts)):
            left[split] += errors[split] * errors[split]
            right[split] += (whole - errors[split]) * (whole - errors[split])
    weight, fewest = weights[-1], np.float32(_FEWEST_ROWS)
    most, unsplit, gains = counts[-1] - fewest, left[-1] / (weight + penalty), left
    for split in range(len(counts)):
        gain = left[split] / (weights[split] + penalty)
        gain += right[split] / (abs(weight - weights[split]) + penalty)
        gains[split] = gain * np.float32((fewest <= counts[split]) & (counts[split] <= most))
    # As whole numbers, positive floats keep their order, and their maximum vectorises.
    bits = gains.view(np.int32)
    top, best = bits[0], 0
    for split in range(len(bits)):
        top = max(top, bits[split])
    while bits[best] < top:
        best += 1
    if not gains[best] > unsplit:
        return -1
    while best % BINS and counts[best - 1] == counts[best]:  # Its last bin is empty.
        best -= 1
    return best

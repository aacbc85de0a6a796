"""The loops of `trees`. Most arrays have their rows last, so that long loops run along them."""

import numpy as np

from graphgoblin.graph import Matrix, Vector
from graphgoblin.operators._instructions import add_row
from graphgoblin.runtime.compiler import kernel

BINS = 32
_PARTS = 4
"""Of a row's slopes, which are added at once: two errors, a curvature, and a 1 to count it by."""
_FEWEST_ROWS = 10
_PENALTY = 3.0
"""On a leaf's squared value."""
_BLOCK = 256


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
    (_, size, outputs), width = leaves.shape, rows.shape[1]
    scores = np.zeros((len(rows), outputs), np.float32)
    values, reached = np.zeros((width, _BLOCK), np.float32), np.empty(_BLOCK, np.uint8)
    for first in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - first)
        for column in range(width):
            for row in range(count):
                values[column, row] = rows[first + row, column]
        for tree in range(len(leaves)):
            _descend(values, columns[tree], thresholds[tree], np.inf, reached)
            for row in range(count):
                leaf = tree * size + reached[row]
                add_row(scores, (first + row) * outputs, leaves, leaf * outputs, outputs, 1.0)
    return scores


@kernel
def _descend(values: Matrix, columns: Vector, bounds: Vector, never: float, leaves: Vector) -> None:
    """Fill in each row's leaf. To make every test on every row is faster than to follow branches.

    On the way down, a row stands at the leftmost leaf that it can still reach.
    """
    leaves.fill(0)
    span, node = len(columns) + 1, 0
    while span > 1:
        half = np.uint8(span // 2)
        for leftmost in range(0, len(columns), span):
            column, bound, here = columns[node], bounds[node], np.uint8(leftmost)
            node += 1
            if bound == never:
                continue
            for row in range(len(leaves)):
                goes_right = (leaves[row] == here) & (values[column, row] > bound)
                leaves[row] += half if goes_right else np.uint8(0)
        span //= 2


@kernel
def slopes_of(expected: Matrix, truth: Matrix, softmax: bool, axes: Matrix) -> Matrix:
    """Shape (rows, 4): the errors along two `axes`, the mean curvature, and 1."""
    outputs, count = truth.shape
    first, second = np.zeros(count, np.float32), np.zeros(count, np.float32)
    curvatures, share = np.zeros(count, np.float32), np.float32(1 / outputs)
    for output in range(outputs):
        along, across = axes[output, 0], axes[output, 1]
        for row in range(count):
            error = truth[output, row] - expected[output, row]
            first[row] += along * error
            second[row] += across * error
            curvatures[row] += share * _curvature(expected[output, row], softmax)
    slopes = np.empty((count, _PARTS), np.float32)
    for row in range(count):
        slopes[row, 0], slopes[row, 1] = first[row], second[row]
        slopes[row, 2], slopes[row, 3] = curvatures[row], 1
    return slopes


@kernel
def _curvature(expected: np.float32, softmax: bool) -> np.float32:
    return np.float32(2) * expected * (np.float32(1) - expected) if softmax else np.float32(1)


@kernel
def add_tree(
    bins: Matrix,
    columns: Vector,
    cuts: Vector,
    expected: Matrix,
    truth: Matrix,
    softmax: bool,
    fitted: int,
    rate: float,
    leaves: Matrix,
) -> None:
    """Give each leaf a share of Newton's step on the first `fitted` rows, and move `expected`."""
    outputs, count = truth.shape
    reached, totals = np.empty(count, np.uint8), np.zeros(count, np.float32)
    _descend(bins, columns, cuts, BINS - 1, reached)
    for output in range(outputs):
        errors, weights = np.zeros(len(leaves), np.float32), np.zeros(len(leaves), np.float32)
        for row in range(fitted):
            errors[reached[row]] += truth[output, row] - expected[output, row]
            weights[reached[row]] += _curvature(expected[output, row], softmax)
        moves = errors
        for leaf in range(len(leaves)):
            step = rate * min(max(errors[leaf] / (weights[leaf] + _PENALTY), -4.0), 4.0)
            leaves[leaf, output], moves[leaf] = step, np.exp(step) if softmax else step
        for row in range(count):
            old, move = expected[output, row], moves[reached[row]]
            expected[output, row] = new = old * move if softmax else old + move
            totals[row] += new
    for output in range(outputs if softmax else 0):
        for row in range(count):
            expected[output, row] /= totals[row]


@kernel
def loss(expected: Matrix, truth: Matrix, softmax: bool, fitted: int) -> float:
    """The log loss or the squared error of the rows after the first `fitted`."""
    fits = np.zeros(truth.shape[1] - fitted, np.float32)
    for output in range(len(truth)):
        guesses, answers = expected[output, fitted:], truth[output, fitted:]
        for row in range(len(fits)):
            guess, answer = guesses[row], answers[row]
            fits[row] += answer * guess if softmax else (answer - guess) ** 2
    total = 0.0
    for fit in fits:
        total += -np.log(fit + np.float32(1e-9)) if softmax else fit
    return total


@kernel
def grow(
    bins: Matrix, slopes: Matrix, rows: Vector, offered: Vector, columns: Vector, cuts: Vector
) -> None:
    """Fill in one tree's `columns` and `cuts`, and reorder `rows` by leaf.

    A node's histogram, of shape (bins, places, parts), sums its slopes up to each bin of each
    column offered[place]. The nodes are split depth first, so that few histograms are alive.
    """
    inner, places, spare = len(columns), len(offered), np.empty_like(rows)
    size = BINS * places * _PARTS
    histograms = np.empty((int(np.log2(inner + 1)), size), np.float32)
    gains, waiting = np.empty(BINS * places, np.float32), [(0, 0, len(rows))]
    _count(bins, slopes, rows, offered, histograms[0])
    while waiting:
        node, low, high = waiting.pop()
        slot = len(waiting)
        best = _best_split(histograms[slot], gains) if high - low >= 2 * _FEWEST_ROWS else -1
        if best < 0:
            continue
        column, cut = offered[best % places], best // places
        columns[node], cuts[node] = column, cut
        if 2 * node + 1 >= inner:
            continue
        middle, moved = np.uint64(low), np.uint64(0)
        for row in rows[low:high]:  # Without a branch, which would be unpredictable.
            goes_right = np.uint64(bins[row, column] > cut)
            rows[middle], spare[moved] = row, row
            middle, moved = middle + np.uint64(1) - goes_right, moved + goes_right
        for each in range(moved):
            rows[middle + each] = spare[each]
        border = int(np.int64(middle))
        left, right = (2 * node + 1, low, border), (2 * node + 2, border, high)
        small, large = (left, right) if 2 * moved > high - low else (right, left)
        # The larger child's sums are what the smaller leaves of its parent's.
        _count(bins, slopes, rows[small[1] : small[2]], offered, histograms[slot + 1])
        add_row(histograms, slot * size, histograms, (slot + 1) * size, size, -1.0)
        waiting.append(large)
        waiting.append(small)


@kernel
def _count(bins: Matrix, slopes: Matrix, rows: Vector, offered: Vector, histogram: Vector) -> None:
    stride = len(offered) * _PARTS
    histogram.fill(0)
    for row in rows:
        for place in range(len(offered)):
            at = bins[row, offered[place]] * stride + place * _PARTS
            add_row(histogram, at, slopes, np.int64(row) * _PARTS, _PARTS, 1.0)
    for cut in range(1, BINS):
        add_row(histogram, cut * stride, histogram, (cut - 1) * stride, stride, 1.0)


@kernel
def _best_split(histogram: Vector, gains: Vector) -> int:
    """The split that most raises Σ ‖errors‖² / (curvature + penalty) over its sides, or −1."""
    first, second, weight, count = histogram[-4], histogram[-3], histogram[-2], histogram[-1]
    penalty, fewest = np.float32(_PENALTY), np.float32(_FEWEST_ROWS)
    for split in range(len(gains)):
        at = np.uint64(_PARTS * split)
        one, two = histogram[at], histogram[at + np.uint64(1)]
        below, size = histogram[at + np.uint64(2)], histogram[at + np.uint64(3)]
        gain = (one * one + two * two) / (abs(below) + penalty)
        gain += ((first - one) ** 2 + (second - two) ** 2) / (abs(weight - below) + penalty)
        gains[split] = gain * np.float32((fewest <= size) & (size <= count - fewest))
    # As whole numbers, positive floats keep their order, and their maximum vectorises.
    bits, top, best = gains.view(np.int32), np.int32(0), np.int32(len(gains))
    for split in range(len(bits)):
        top = max(top, bits[split])
    for split in range(len(bits)):
        best = min(best, np.int32(split if bits[split] == top else len(bits)))
    if not gains[best] > (first * first + second * second) / (weight + penalty):
        return -1
    chosen, places = np.int64(best), len(gains) // BINS
    sizes = histogram[_PARTS - 1 :: _PARTS]
    while chosen >= places and sizes[chosen - places] == sizes[chosen]:  # Its last bin is empty.
        chosen -= places
    return int(chosen)

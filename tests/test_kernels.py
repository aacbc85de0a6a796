"""The compiled products and solves, against NumPy in float64, at widths that end in every strip."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from graphgoblin.learners._boosting import BINS, grow
from graphgoblin.operators import compressed, multiply, products
from graphgoblin.operators._cholesky import inverse_root
from graphgoblin.operators._sparse import gather
from graphgoblin.views.similar import similar_rows


def scattered(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.2)
    values[::7] = 0
    return values.astype(np.float32)


@pytest.mark.parametrize("width", [1, 2, 3, 8, 31, 43, 64, 127, 136])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_step_of_a_recurrence(width, kind):
    random, matrix = np.random.default_rng(width), scattered(40, 40)
    signal, out, base = random.normal(size=(3, 40, width)).astype(kind)
    scale, weights = random.random(40).astype(kind), random.random(width)
    exact = 2 * scale[:, None] * ((matrix + 3 * np.eye(40)) @ signal) - out + base * weights
    links = sparse.csr_array(matrix)
    gather(links, signal, out, scale, factor=2, loop=3, keep=-1, plus=(base, weights))
    assert_allclose(out, exact, atol=1e-4)
    assert_allclose(multiply(links, signal), matrix.astype(float) @ signal, atol=1e-4)


def test_a_product_does_not_read_what_its_output_held():
    out, links = np.full((40, 5), np.nan, np.float32), sparse.csr_array(scattered(40, 9))
    gather(links, np.ones((9, 5), np.float32), out, np.ones(40, np.float32))
    assert_allclose(out[:, 4], links.sum(axis=1), atol=1e-5)


def test_sparse_times_sparse():
    left, right = scattered(50, 30), scattered(30, 200, 1)
    right[::2, 20:] = 0  # Half its rows stay sparse.
    found = products(sparse.csr_array(left), sparse.csr_array(right))
    assert_allclose(found, left.astype(float) @ right, atol=1e-5)


@pytest.mark.parametrize("rows", [scattered(20, 9), np.ones((3, 2)), np.zeros((3, 2))])
def test_compressing_rows(rows):
    ours, theirs = compressed(rows), sparse.csr_array(rows)
    for part in ("indptr", "indices", "data"):
        assert_array_equal(getattr(ours, part), getattr(theirs, part))


@pytest.mark.parametrize("size", [1, 9, 128, 129, 300])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_the_inverse_of_a_cholesky_factor(size, kind):
    rows = np.random.default_rng(0).normal(size=(size, 2 * size))
    gram = rows @ rows.T / size
    exact = np.linalg.inv(np.linalg.cholesky(gram))
    assert_allclose(inverse_root(gram.astype(kind)), exact, atol=1000 * np.finfo(kind).eps)
    gram[-1, -1] = -1
    assert inverse_root(gram.astype(kind)) is None


def test_similar_rows_are_the_nearest_ones():
    rows = np.random.default_rng(0).normal(size=(300, 5)).astype(np.float32)
    exact = np.zeros((300, 300), bool)
    np.put_along_axis(exact, cdist(rows, rows).argsort(axis=1)[:, 1:9], True, axis=1)
    assert_array_equal(similar_rows(rows).links().toarray() > 0, exact | exact.T)


@pytest.mark.parametrize("outputs", [1, 2])
def test_each_split_of_a_tree_is_the_best_of_all(outputs):
    random = np.random.default_rng(outputs)
    bins, errors = random.integers(BINS, size=(400, 6)), random.normal(size=(400, outputs))
    slopes = np.zeros((400, 4), np.float32)
    slopes[:, :outputs], slopes[:, 2:] = errors, 1
    columns, cuts, offered = np.zeros(3, np.int32), np.zeros(3, np.uint8), np.uint32([4, 0, 3])
    grow(bins.astype(np.uint8), slopes, np.arange(400, dtype=np.uint32), offered, columns, cuts)

    def gain(inside, column, cut):
        sides = [errors[inside & ((bins[:, column] > cut) == side)] for side in (False, True)]
        gains = [np.square(side.sum(axis=0)).sum() / (len(side) + 3) for side in sides]
        return sum(gains) * (min(map(len, sides)) >= 10)

    right = bins[:, columns[0]] > cuts[0]
    for node, inside in enumerate([right | ~right, ~right, right]):
        best = max(gain(inside, column, cut) for column in offered for cut in range(BINS))
        assert gain(inside, columns[node], cuts[node]) == pytest.approx(best)

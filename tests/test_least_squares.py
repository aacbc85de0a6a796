import numpy as np
import pytest
from numpy.testing import assert_allclose

from graphgoblin.published.least_squares import LeastSquares

SHAPES = [(30, 8), (12, 40), (10, 10)]


def problem(shape):
    random = np.random.default_rng(0)
    return random.normal(size=shape), np.eye(3)[random.integers(3, size=shape[0])]


def pseudo_inverse_fit(rows, targets):
    return np.linalg.pinv(rows, rtol=max(rows.shape) * 1.2e-7) @ targets


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("smallest", [1, 2, 0.5, 0])
def test_weights_are_those_of_the_pseudo_inverse_on_both_sides_of_its_cut_off(shape, smallest):
    rows, targets = problem(shape)
    left, values, right = np.linalg.svd(rows, full_matrices=False)
    if smallest != 1:
        values[-1] = smallest * max(shape) * 1.2e-7 * values[0]
    rows = left * values @ right
    exact = pseudo_inverse_fit(rows, targets)
    assert_allclose(LeastSquares(rows, targets).weights(), exact, atol=1e-3 * abs(exact).max())


@pytest.mark.parametrize("shape", SHAPES)
def test_held_out_logits_equal_refitting_without_each_row(shape):
    rows, targets = problem(shape)
    rows[1] = rows[0]  # Real graphs have twins.
    rows[:, 0] = np.arange(len(rows)) == 2  # And columns that one node has to itself.
    exact = [
        row @ pseudo_inverse_fit(np.delete(rows, index, 0), np.delete(targets, index, 0))
        for index, row in enumerate(rows)
    ]
    assert_allclose(LeastSquares(rows, targets).held_out(), exact, atol=2e-3)


@pytest.mark.parametrize("rows", [np.zeros((4, 2)), np.diag([0.3, 7, 1, 0.1])])
def test_rows_that_share_nothing_say_nothing_about_each_other(rows):
    assert not LeastSquares(rows, np.eye(2)[[0, 1, 0, 1]]).held_out().any()

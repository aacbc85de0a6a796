from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from graphgoblin.published.search.bayesian import Grid, bayesian_search
from graphgoblin.published.search.gaussian_process import GaussianProcess
from graphgoblin.published.search.greedy import diverse_basis
from graphgoblin.published.search.halves import accuracy, fitting_half, score


@pytest.mark.parametrize("seed", range(3))
def test_gaussian_process_agrees_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    points, queries = random.uniform(0, 8, 20), np.linspace(0, 8, 50)
    scores = 0.6 + 0.2 * np.sin(points) + random.normal(0, 0.05, 20)
    process = GaussianProcess.fitted(points, scores)

    def reference(length_scale, noise, **options):
        kernel = RBF(length_scale) + WhiteKernel(noise)
        regressor = GaussianProcessRegressor(kernel, normalize_y=True, **options)
        return regressor.fit(points[:, None], scores)

    same, optimised = (
        reference(process.length_scale, process.noise, optimizer=None),
        reference(1, 0.2),
    )
    assert_allclose(process.predict(queries), same.predict(queries[:, None], True), atol=1e-7)
    assert same.log_marginal_likelihood_value_ > optimised.log_marginal_likelihood_value_ - 0.7


def search(grids, steps):
    def evaluate(family, value):
        height = np.exp(-((value - 6.3) ** 2)) if family == "peak" else 0.01 * value
        return SimpleNamespace(point=(family, value), score=height)

    return [outcome.point for outcome in bayesian_search(grids, evaluate, steps)]


def test_search_starts_evenly_then_finds_the_peak_of_the_right_family():
    grids = {"slope": Grid(np.linspace(0, 3, 31), 2), "peak": Grid(np.linspace(0, 12, 241), 5)}
    families, values = zip(*search(grids, 18), strict=True)
    assert_allclose(values[:7], [1, 2, 2, 4, 6, 8, 10])
    assert len(set(zip(families, values, strict=True))) == len(values) == 25
    assert min(abs(value - 6.3) for value in values) < 0.06


def test_search_stops_when_every_point_is_visited():
    assert sorted(search({"slope": Grid(np.arange(3.0), 5)}, 18)) == [
        ("slope", v) for v in range(3)
    ]


def test_basis_prefers_a_different_expert_to_a_slightly_better_copy():
    logits = np.array([[[1, 0]], [[2, 0]], [[0, 1]], [[0, 0]]])
    assert diverse_basis(np.array([0.1, 0.9, 0.8, 0.2]), logits, 3) == [0, 2, 1]


def test_halves_are_stratified_and_seeded_even_when_nodes_are_sorted_by_class():
    targets = np.repeat([0, 1, 2], [10, 7, 1])
    first, again, other = (fitting_half(targets, np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert np.bincount(targets[first]).tolist() == [5, 4, 1]
    assert (first == again).all()
    assert (first != other).any()


def test_trimmed_accuracy_drops_a_fifth_from_each_end():
    margins = np.array([9, -9, 1, 2, -8, 3, 8, -1, 0, 4.0])
    logits = np.column_stack([np.zeros(10), margins, np.full(10, -20)])
    assert accuracy(logits, np.ones(10, int), 0.2) == pytest.approx(4 / 6)
    assert accuracy(logits, np.ones(10, int), 0) == pytest.approx(6 / 10)


@pytest.mark.parametrize(("right", "expected"), [(1, 0), (5, 0.5), (8, 1), (9, 1.1), (10, 1.2)])
def test_score_is_the_trimmed_accuracy_until_that_reaches_one(right, expected):
    logits = np.eye(2)[(np.arange(10) < right).astype(int)]
    assert score(logits, np.ones(10, int)) == pytest.approx(expected)

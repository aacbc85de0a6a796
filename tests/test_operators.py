"""Each fast operator against its definition, written densely."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from scipy.sparse.csgraph import floyd_warshall

from graphgoblin.graph import Graph
from graphgoblin.operators import (
    DistanceSample,
    Step,
    apply_together,
    gauss,
    heat,
    high_pass,
    hop_distances,
    multiply,
    page_rank,
    walk,
)
from graphgoblin.operators.ranges import range_from_table
from graphgoblin.runtime.threads import thread_limit


def without_loops(dense):
    return dense * (1 - np.eye(len(dense)))


def simple(dense):
    return without_loops(np.maximum(dense, dense.T))


def mean(dense):
    return dense / np.maximum(dense.sum(axis=1, keepdims=True), 1e-300)


def laplacian(dense):
    root = np.sqrt(np.maximum(simple(dense).sum(axis=1), 1))
    return np.eye(len(dense)) - simple(dense) / np.outer(root, root)


def distances(dense):
    return floyd_warshall(simple(dense))


def bell(dense, mu, sigma):
    weights = np.exp(-((distances(dense) - mu) ** 2) / (2 * sigma**2))
    return weights * (weights >= 0.01)


def eye(dense):
    return np.eye(len(dense))


DEFINITIONS = [
    (walk(0), eye),
    (walk(3), lambda a: np.linalg.matrix_power(mean(simple(a)), 3)),
    (walk(2, Step("out", loops="stored")), lambda a: mean(a) @ mean(a)),
    (walk(1, Step("in")), lambda a: mean(without_loops(a).T)),
    (walk(1, Step(loops="added")), lambda a: mean(simple(a) + eye(a))),
    (high_pass(2), lambda a: np.linalg.matrix_power(eye(a) - mean(simple(a)), 2)),
    (heat(0), eye),
    (heat(0.3), lambda a: linalg.expm(-0.3 * laplacian(a))),
    (heat(60), lambda a: linalg.expm(-60 * laplacian(a))),
    (heat(20_000), lambda a: linalg.expm(-20_000 * laplacian(a))),
    (heat(4, Step(loops="added")), lambda a: linalg.expm(4 * (mean(simple(a) + eye(a)) - eye(a)))),
    (page_rank(0.9), lambda a: 0.1 * np.linalg.inv(0.1 * eye(a) + 0.9 * laplacian(a))),
    (gauss(0.4), lambda a: bell(a, 0.4, 0.5)),
    (gauss(2.7), lambda a: bell(a, 2.7, 0.5)),
    (gauss(3, 2), lambda a: bell(a, 3, 2)),
    (gauss(3, 2, horizon=2), lambda a: bell(a, 3, 2) * (distances(a) <= 2)),
    (gauss(2, 0), lambda a: 1.0 * (distances(a) == 2)),
]


def random_signal(rows, columns):
    random = np.random.default_rng(0)
    signal = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.5)
    return signal.astype(np.float32)


@pytest.mark.parametrize(("operator", "define"), DEFINITIONS, ids=[o.name for o, _ in DEFINITIONS])
class TestAgainstTheDefinition:
    def test_apply(self, toy, operator, define):
        graph, dense = toy
        signal = random_signal(graph.size, 3)
        assert_allclose(operator.apply(graph, signal), define(dense) @ signal, atol=1e-4)

    @pytest.mark.parametrize("columns", [1, 70, 160])
    @pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
    def test_chosen_rows_of_the_product(self, toy, operator, define, columns, storage):
        graph, dense = toy
        features, nodes = random_signal(graph.size, columns), np.arange(graph.size)[:0:-1]
        exact = (define(dense) @ features)[nodes]
        assert_allclose(operator.at(graph, storage(features), nodes), exact, atol=1e-4)

    def test_range(self, toy, operator, define):
        graph, dense = toy
        hops = np.nan_to_num(distances(dense), posinf=0)
        exact = (mean(np.abs(define(dense))) * hops).sum(axis=1).mean()
        assert DistanceSample(graph, np.arange(graph.size)).range(operator) == pytest.approx(
            exact, abs=2e-3
        )


def test_operators_applied_together_match_each_alone(toy):
    graph, _ = toy
    operators = [gauss(1), heat(2), walk(2), gauss(3.2), heat(9)]
    signals = [random_signal(graph.size, width) for width in range(1, 6)]
    together = apply_together(graph, operators, signals)
    for operator, signal, output in zip(operators, signals, together, strict=True):
        assert_allclose(output, operator.apply(graph, signal), atol=1e-5)


def test_ranges_measured_together_match_each_alone(toy):
    sample = DistanceSample(toy[0], np.arange(toy[0].size))
    operators = [walk(0), walk(2), gauss(2.7), gauss(1, 0), heat(3), page_rank(0.8)]
    for operator in operators:
        shared = range_from_table(operator, sample.table(operator.basis, 40))
        assert shared == pytest.approx(sample.range(operator), abs=2e-3)


def test_hop_distances_match_floyd_warshall(toy):
    graph, dense = toy
    sources = np.r_[0, np.arange(graph.size)]
    exact = np.nan_to_num(distances(dense), posinf=-1)[sources]
    assert_array_equal(hop_distances(graph, sources), exact)


def test_a_weighted_step_is_the_weighted_mean_at_any_scale():
    weights = np.abs(random_signal(20, 20)) * (1 - np.eye(20))
    signal = random_signal(20, 2)
    for scale in (1e-60, 1, 1e60):
        graph = Graph.from_adjacency(sparse.csr_array(weights * scale))
        output = walk(1, Step("out", weighted=True)).apply(graph, signal)
        assert_allclose(output, mean(weights) @ signal, atol=1e-5)


@pytest.mark.parametrize(("power", "published"), [(1, 0.7863), (2, 1.2404), (3, 1.5707)])
def test_ranges_on_the_grid_match_bamberger_et_al(power, published):
    path = sparse.diags_array([np.ones(15), np.ones(15)], offsets=[-1, 1])
    grid = Graph.from_adjacency(sparse.kronsum(path, path))
    operator = walk(power, Step(loops="added", symmetric=True))
    assert DistanceSample(grid, np.arange(256)).range(operator) == pytest.approx(
        published, abs=1e-4
    )


def test_products_cut_into_pieces_are_exact_at_any_thread_count():
    matrix = sparse.random_array((3000, 3000), density=0.02, format="csr", dtype=np.float32, rng=0)
    signal = random_signal(3000, 200)
    with thread_limit(1):
        alone = multiply(matrix, signal)
    with thread_limit(3):
        assert_array_equal(multiply(matrix, signal), alone)
        assert_allclose(multiply(matrix.toarray(), signal), alone, atol=1e-4)
    assert_allclose(alone, matrix @ signal, atol=1e-4)

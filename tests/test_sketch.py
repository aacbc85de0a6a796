import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from graphgoblin.encoders.components import principal_axes, smoothest_eigenvectors
from graphgoblin.encoders.sketch import TfIdf, select, sketches
from graphgoblin.graph import Block
from graphgoblin.operators import Step
from graphgoblin.synthetic import graphs


def topics(size=200, width=90):
    random = np.random.default_rng(0)
    rates = random.gamma(0.2, size=(4, width))[random.integers(4, size=size)]
    return random.poisson(rates).astype(np.float32)


def sketch(features, width=4, blocks=()):
    return sketches(features, blocks, width, np.random.default_rng(0))["X"]


def similarities(features):
    rows = sketch(features)(features)
    return rows @ rows.T


def test_components_match_the_singular_value_decomposition():
    random = np.random.default_rng(0)
    features = (random.normal(size=(300, 40)) * 0.6 ** np.arange(40) + 3).astype(np.float32)
    centred = features - features.mean(axis=0, dtype=float)
    left, values, _ = np.linalg.svd(centred)
    scores = centred @ principal_axes(features, 4, random)
    assert_allclose(np.abs(scores), np.abs(left[:, :4] * values[:4]), atol=2e-3)


def test_the_smoothest_eigenvalues_match_the_dense_ones():
    random = np.random.default_rng(0)
    graph = graphs.block_model(np.arange(300) % 3, 1 + 20 * np.eye(3), 3000, seed=random)
    start = random.standard_normal((300, 16), np.float32)
    links = graph.links().toarray()
    exact = np.linalg.eigvalsh(links / np.sqrt(np.outer(links.sum(0), links.sum(0))))[::-1]
    values, _ = smoothest_eigenvectors(graph, Step(symmetric=True), start)
    assert_allclose(values[:3], exact[:3], atol=5e-3)


@pytest.mark.parametrize("largest", [1, 1.7e12])
def test_tf_idf_matches_its_definition(largest):
    counts = topics()
    counts[::5, 0] = largest
    idf = 1 + np.log(201 / (1 + (counts > 0).sum(axis=0)))
    exact = np.log1p(counts / counts[counts > 0].mean()) * idf
    exact /= np.linalg.norm(exact, axis=1, keepdims=True)
    assert_allclose(TfIdf.fit(counts, np.arange(90))(counts).toarray(), exact, atol=1e-6)


@pytest.mark.parametrize("sign", [1, -1], ids=["counts", "measures"])
def test_storage_and_column_order_change_nothing(sign):
    features = sign * topics()
    shuffled = features[:, np.random.default_rng(1).permutation(90)]
    for other in (sparse.csr_array(features), shuffled):
        assert_allclose(similarities(other), similarities(features), atol=5e-3)


def test_the_units_of_measures_change_nothing():
    features = np.random.default_rng(0).normal(3, 1, (200, 3)).astype(np.float32)
    rescaled = features * np.float32([1e-9, 1, 1e12]) + np.float32([0, 500, 0])
    assert_allclose(similarities(rescaled), similarities(features), atol=1e-3)


def test_wide_sparse_measures_stay_sparse():
    features = sparse.csr_array(-topics())
    assert sketch(features, 8).components[0].weighting(features).nnz == features.nnz


def test_what_the_reader_knew_outranks_the_values():
    counts = topics()
    assert sketch(counts, 128).has_counts
    assert not sketch(counts, 128, [Block("answers", "flag", 90)]).has_counts


def test_a_row_is_sketched_alike_whatever_rows_come_with_it():
    counts = topics()
    fitted = sketch(counts)
    assert_allclose(fitted(counts[:3]), fitted(counts)[:3], atol=1e-6)


def test_selecting_from_a_very_wide_matrix_equals_indexing():
    features = sparse.random_array((30, 5000), density=0.002, format="csr", rng=0)
    columns = np.unique(features.indices)[::2]
    assert_array_equal(select(features, columns).toarray(), features.toarray()[:, columns])

import numpy as np
import pytest
from graphgoblin.experts.components import principal_components
from graphgoblin.experts.sketch import sketch, tf_idf
from numpy.testing import assert_allclose
from scipy import sparse

from graphgoblin.graph import Columns


def cut(matrix, width):
    parts = [matrix[:, start : start + width] for start in range(0, matrix.shape[1], width)]
    return Columns(parts, [part.shape[1] for part in parts])


def topics(size=200, width=90):
    random = np.random.default_rng(0)
    rates = random.gamma(0.2, size=(4, width))[random.integers(4, size=size)]
    return random.poisson(rates).astype(np.float32)


def similarities(columns, width=4):
    rows = sketch(columns, 200, width, np.random.default_rng(0)).columns.rows()
    return rows @ rows.T


def test_components_match_the_singular_value_decomposition():
    random = np.random.default_rng(0)
    features = (random.normal(size=(300, 40)) * 0.6 ** np.arange(40) + 3).astype(np.float32)
    left, values, _ = np.linalg.svd(features - features.mean(axis=0, dtype=float))
    scores = principal_components(cut(features, 16), 300, 4, random)
    assert_allclose(np.abs(scores), np.abs(left[:, :4] * values[:4]), atol=2e-3)


def test_tf_idf_matches_its_definition():
    counts = topics()
    rarity = 1 + np.log(201 / (1 + (counts > 0).sum(axis=0)))
    exact = np.log1p(counts / counts[counts > 0].mean()) * rarity
    exact /= np.linalg.norm(exact, axis=1, keepdims=True)
    assert_allclose(tf_idf(cut(counts, 25)).rows().toarray(), exact, atol=1e-6)


@pytest.mark.parametrize("sign", [1, -1], ids=["counts", "measures"])
def test_storage_blocks_and_column_order_change_nothing(sign):
    features = sign * topics()
    expected = similarities(Columns.of(features))
    shuffled = features[:, np.random.default_rng(1).permutation(90)]
    for columns in (cut(features, 25), cut(sparse.csr_array(features), 40), Columns.of(shuffled)):
        assert_allclose(similarities(columns), expected, atol=5e-3)


def test_the_units_of_measures_change_nothing():
    features = np.random.default_rng(0).normal(3, 1, (200, 3)).astype(np.float32)
    rescaled = features * np.float32([1e-9, 1, 1e12]) + np.float32([0, 500, 0])
    assert_allclose(
        similarities(Columns.of(rescaled)), similarities(Columns.of(features)), atol=1e-3
    )


def test_wide_sparse_measures_stay_sparse():
    features = sparse.csr_array(-topics())
    assert (
        sketch(Columns.of(features), 200, 8, np.random.default_rng(0)).whole.rows().nnz
        == features.nnz
    )

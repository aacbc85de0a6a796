"""Closed-form fits against refitting, row by row, in float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special

from graphgoblin.combiners.combiner import pruned, steadied
from graphgoblin.combiners.stack import stack
from graphgoblin.learners.designs import DesignRows, laplacian_kernel
from graphgoblin.learners.iterative import ridges
from graphgoblin.learners.ridge import kernel_ridge, ridge
from graphgoblin.learners.scoring import Labels
from graphgoblin.targets import Classes, Numbers


def problem(count, width, classes=3):
    random = np.random.default_rng(0)
    targets = np.arange(count) % classes
    rows = (
        random.standard_normal((count, width)) + random.standard_normal((classes, width))[targets]
    )
    return rows.astype(np.float32), Labels.of(Classes(targets, targets.max() + 1))


def exact_scores(rows, truth, shift, asked):
    centre = rows.mean(axis=0, dtype=float)
    centred = rows - centre
    gram = centred.T @ centred + shift * np.eye(rows.shape[1])
    return (asked - centre) @ np.linalg.solve(gram, centred.T @ (truth - truth.mean(axis=0)))


@pytest.mark.parametrize("shape", [(40, 6), (15, 60)], ids=["primal", "dual"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_leave_one_out_equals_refitting(shape, kind):
    rows, labels = problem(*shape)
    fit = ridge(kind(rows), labels)
    shift = fit.penalty * rows.var(axis=0).sum()
    refitted = [
        exact_scores(np.delete(rows, i, 0), np.delete(labels.contrast, i, 0), shift, rows[i])
        for i in range(len(rows))
    ]
    assert_allclose(fit.held_out, refitted, atol=1e-4)
    assert_allclose(
        fit.head(rows + 1), exact_scores(rows, labels.contrast, shift, rows + 1), atol=1e-4
    )


def test_the_primal_equals_the_dual():
    rows, labels = problem(50, 8)
    primal, dual = ridge(rows, labels), kernel_ridge(rows @ rows.T, labels)
    assert primal.penalty == dual.penalty
    assert_allclose(primal.held_out, dual.held_out, atol=1e-4)
    assert_allclose(primal.head(rows), dual.head(rows @ rows.T), atol=1e-4)


@pytest.mark.parametrize("count", [60, 2500])
def test_labels_that_share_a_point_are_fitted_as_if_each_had_its_own(count):
    rows, labels = problem(count, 3)
    rows[::3] = rows[::3].round()
    design = laplacian_kernel(rows, DesignRows(slice(None), slice(None), 0))
    values, points = design.values, design.points
    firsts = np.unique(points, return_index=True)[1]
    assert len(firsts) == len(np.unique(rows + 0, axis=0)) < count
    pooled = kernel_ridge(values[firsts], labels, points=points)
    apart = kernel_ridge(values[:, points], labels, pooled.penalty, tune=False)
    assert_allclose(pooled.held_out, apart.held_out, atol=2e-3)
    assert_allclose(pooled.head(values), apart.head(values[:, points]), atol=2e-3)


def test_equal_rows_give_no_scores():
    _, labels = problem(12, 1)
    for width in (3, 30):
        fit = ridge(np.full((12, width), 7, np.float32), labels)
        assert_allclose(fit.held_out, 0, atol=1e-4)


def test_the_temperature_minimises_the_log_loss():
    rows, labels = problem(300, 2)
    contrast = ridge(rows, labels).held_out

    def loss(temperature):
        logs = special.log_softmax(temperature * contrast + labels.log_prior, axis=1)
        return -(logs * labels.target.matrix).sum()

    best = optimize.minimize_scalar(loss, bounds=(0, 100))
    found = labels.score(contrast)
    assert found.factor == pytest.approx(best.x, rel=0.03)
    assert found.gain == pytest.approx(loss(0) - best.fun, rel=0.01)


def test_scores_that_are_faint_on_the_labels_are_not_magnified():
    _, labels = problem(6, 1)
    assert labels.score(1e-5 * labels.contrast, least_spread=1).factor < 1


def test_the_stack_finds_the_experts_that_made_the_labels():
    random = np.random.default_rng(0)
    scores = random.standard_normal((3, 6000, 4)).astype(np.float32)
    logits = np.tensordot([1.0, 0.5, -0.5], scores, 1)
    targets = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = stack(scores, np.ones(3), np.zeros(3), Labels.of(Classes(targets, targets.max() + 1)))
    assert_allclose(fitted.weights, [1.0, 0.5, 0.0], atol=0.12)


def test_a_kernel_that_is_constant_but_for_rounding_scores_nothing():
    _, labels = problem(150, 1)
    noise = np.random.default_rng(0).normal(0, 1e-7, (150, 150))
    assert not kernel_ridge((2 + noise + noise.T).astype(np.float32), labels).held_out.any()


def test_the_stack_of_numbers_is_non_negative_least_squares():
    random = np.random.default_rng(0)
    scores = random.standard_normal((3, 5000, 1)).astype(np.float32)
    values = np.tensordot([1.0, 0.5, -0.5], scores[..., 0], 1) + random.standard_normal(5000)
    labels = Labels.of(Numbers(values))
    exact = optimize.nnls(scores[..., 0].T, labels.contrast[:, 0])[0]
    gains = np.array([labels.score(each).gain for each in scores])
    assert_allclose(stack(scores, np.ones(3), gains, labels).weights, exact, atol=0.01)


def test_a_dropped_expert_s_weight_goes_to_the_one_that_scores_like_it():
    scores = np.random.default_rng(0).standard_normal((4, 5000, 2)).astype(np.float32)
    scores[3] = scores[1]
    weights = np.array([0.5, 0.4, 0.1, 0.2])
    assert_allclose(pruned(weights, scores, 2, 0.015), [0.5, 0.6, 0, 0], atol=0.01)
    assert_allclose(pruned(weights, scores, 4, 0.015), weights)


def test_conjugate_gradients_fit_each_fold_as_a_direct_solve_does():
    rows, labels = problem(60, 8)
    folds = np.arange(60) % 3
    masks = [folds != fold for fold in range(3)]
    for fold, head in enumerate(ridges(sparse.csr_array(rows), labels.contrast, masks, 2)):
        exact = exact_scores(rows[folds != fold], labels.contrast[folds != fold], 2, rows)
        assert_allclose(head(rows), exact, atol=1e-3)


def test_steadied_weights_are_nearly_those_of_scores_without_jitter():
    random = np.random.default_rng(0)
    truth = random.standard_normal((20_000, 1))
    steady = truth + [[[0.5]], [[0.9]]] * random.standard_normal((2, *truth.shape))
    jittery = steady + [[[0.3]], [[0]]] * random.standard_normal(steady.shape)
    wanted, fitted = (np.linalg.lstsq(each[..., 0].T, truth[:, 0])[0] for each in (steady, jittery))
    assert np.abs(fitted - wanted).min() > 0.04
    assert_allclose(steadied(fitted, jittery, np.array([0.3**2, 0])), wanted, atol=0.012)

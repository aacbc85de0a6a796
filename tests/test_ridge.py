"""Closed-form fits against refitting, row by row, in float64."""

import numpy as np
import pytest
from graphgoblin.experts.ridge import kernel_ridge, ridge
from graphgoblin.experts.scoring import Labels, score
from graphgoblin.mixers.stacking import stack
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special


def problem(count, width, classes=3):
    random = np.random.default_rng(0)
    targets = np.arange(count) % classes
    rows = (
        random.standard_normal((count, width)) + random.standard_normal((classes, width))[targets]
    )
    return rows.astype(np.float32), Labels(targets, np.bincount(targets))


def exact_evidence(rows, one_hot, shift, asked):
    centre = rows.mean(axis=0, dtype=float)
    centred = rows - centre
    gram = centred.T @ centred + shift * np.eye(rows.shape[1])
    return (asked - centre) @ np.linalg.solve(gram, centred.T @ (one_hot - one_hot.mean(axis=0)))


@pytest.mark.parametrize("shape", [(40, 6), (15, 60)], ids=["primal", "dual"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_leave_one_out_equals_refitting(shape, kind):
    rows, labels = problem(*shape)
    fit = ridge(kind(rows), labels)
    shift = fit.penalty * rows.var(axis=0).sum()
    refitted = [
        exact_evidence(np.delete(rows, i, 0), np.delete(labels.one_hot, i, 0), shift, rows[i])
        for i in range(len(rows))
    ]
    assert_allclose(fit.held_out, refitted, atol=1e-4)
    assert_allclose(fit(rows + 1), exact_evidence(rows, labels.one_hot, shift, rows + 1), atol=1e-4)


def test_the_primal_equals_the_dual():
    rows, labels = problem(50, 8)
    primal, dual = ridge(rows, labels), kernel_ridge(rows @ rows.T, labels)
    assert primal.penalty == dual.penalty
    assert_allclose(primal.held_out, dual.held_out, atol=1e-4)
    assert_allclose(primal(rows), dual(rows @ rows.T), atol=1e-4)


def test_equal_rows_give_no_evidence():
    _, labels = problem(12, 1)
    for width in (3, 30):
        fit = ridge(np.full((12, width), 7, np.float32), labels)
        assert_allclose(fit.held_out, 0, atol=1e-4)


def test_the_temperature_minimises_the_log_loss():
    rows, labels = problem(300, 2)
    contrast = labels.contrast(ridge(rows, labels).held_out)

    def loss(temperature):
        logs = special.log_softmax(temperature * contrast + labels.log_prior, axis=1)
        return -(logs * labels.one_hot).sum()

    best = optimize.minimize_scalar(loss, bounds=(0, 100))
    found = score(contrast, labels)
    assert found.temperature == pytest.approx(best.x, rel=0.03)
    assert found.gain == pytest.approx(loss(0) - best.fun, rel=0.01)


def test_evidence_that_is_faint_on_the_labels_is_not_magnified():
    _, labels = problem(6, 1)
    assert score(1e-5 * labels.contrast(labels.one_hot), labels, least_spread=1).temperature < 1


def test_the_stack_finds_the_experts_that_made_the_labels():
    random = np.random.default_rng(0)
    evidence = random.standard_normal((3, 6000, 4)).astype(np.float32)
    logits = np.tensordot([1.0, 0.5, -0.5], evidence, 1)
    targets = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = stack(evidence, np.ones(3), np.zeros(3), Labels(targets, np.bincount(targets)))
    gain = 1 + np.trace(fitted.transfer) / 4
    assert_allclose(gain * fitted.weights, [1.0, 0.5, 0.0], atol=0.12)

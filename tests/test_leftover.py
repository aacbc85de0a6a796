"""The last correction of `auto`'s logits."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from graphgoblin.experts.scoring import Labels
from graphgoblin.mixers import leftover


def ordered(count, faintness, seed=0):
    """Five classes along a line, in logits whose curvature is scaled by `faintness`."""
    random = np.random.default_rng(seed)
    position, places = random.normal(size=(count, 1)), np.linspace(-1.5, 1.5, 5)
    slope, bump = 3 * position * places, 2 * random.normal(size=(count, 1)) * (places == 0)
    targets = np.argmax(slope + bump + random.gumbel(size=slope.shape), axis=1)
    return (slope + faintness * bump).astype(np.float32), Labels(targets, np.bincount(targets))


def test_leaving_one_out_equals_fitting_without_the_row():
    logits, labels = ordered(40, 0.1)
    weights, bias, left_out = leftover.regression(logits, labels.one_hot)
    errors = labels.one_hot - softmax(logits.astype(float), axis=1)
    design = logits - logits.mean(axis=1, keepdims=True, dtype=float)
    design -= design.mean(axis=0)
    covariance = np.cov(design.T, bias=True)
    prior = np.eye(6)
    prior[:5, :5] = covariance + 0.02 * np.trace(covariance) / 5 * np.eye(5)
    design = np.column_stack([design, np.ones(40)])

    def fitted(rows):
        gram = design[rows].T @ design[rows] + 100 * prior
        return design @ np.linalg.solve(gram, design[rows].T @ errors[rows])

    assert_allclose(logits @ weights + bias, fitted(np.arange(40)), atol=1e-6)
    assert_allclose(left_out, [fitted(np.arange(40) != row)[row] for row in range(40)], atol=1e-6)


def test_a_faint_direction_is_heard_on_new_nodes():
    (held_out, labels), (logits, truth) = ordered(1500, 0.1), ordered(5000, 0.1, seed=1)
    better, _ = leftover.corrected(logits, held_out, labels)
    before, after, best = (
        np.mean(each.argmax(axis=1) == truth.targets)
        for each in (logits, better, ordered(5000, 1, seed=1)[0])
    )
    assert after - before > (best - before) / 2 > 0.01


def test_true_logits_are_left_alone():
    logits, labels = ordered(1500, 1)
    assert_array_equal(leftover.corrected(logits, logits, labels), [logits, logits])


def test_the_order_of_the_classes_means_nothing():
    logits, labels = ordered(1500, 0.1)
    order = np.array([3, 0, 4, 1, 2])
    renamed = Labels(np.argsort(order)[labels.targets], labels.class_sizes[order])
    assert_allclose(
        leftover.corrected(logits[:, order], logits[:, order], renamed),
        np.array(leftover.corrected(logits, logits, labels))[..., order],
        atol=1e-4,
    )

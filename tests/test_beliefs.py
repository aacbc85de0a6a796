"""Belief propagation: where it is chosen, what it is worth, and that it leaks no label."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax

import graphgoblin as gg
from graphgoblin import auto, methods, synthetic
from graphgoblin.graph import Task
from graphgoblin.inference import Settings
from graphgoblin.synthetic import Example, graphs
from graphgoblin.targets import Classes
from graphgoblin.views.beliefs import Beliefs

SIZE, LABELS = 8000, 420


def block_model(affinities):
    random = np.random.default_rng(0)
    classes, means = np.arange(SIZE) % 4, 0.1 * random.normal(size=(4, 16))
    graph = graphs.block_model(classes, affinities, 6 * SIZE, seed=random)
    return Example(graph, random.normal(size=(SIZE, 16)) + means[classes], classes), means


def exact(example, affinities, means):
    """With a message on each edge, and the true parameters."""
    edges = sparse.coo_array(example.graph.links())
    back = np.lexsort((edges.row, edges.col))
    into = sparse.csr_array(
        (np.ones(edges.nnz), (edges.col, np.arange(edges.nnz))), (SIZE, edges.nnz)
    )
    own = example.features @ means.T - np.square(means).sum(axis=1) / 2
    own[:LABELS] = 30 * np.eye(4)[example.classes[:LABELS]]
    logs, total = np.zeros((edges.nnz, 4)), own
    for _ in range(25):
        logs = np.log(softmax(total[edges.row] - logs[back], axis=1) @ affinities)
        total = own + into @ logs
        for _ in range(10):  # The absent edges keep the classes equal in size.
            total -= np.log(4 * softmax(total, axis=1).mean(axis=0))
    return total


@pytest.mark.parametrize("pattern", [np.eye(4), np.eye(4)[[1, 0, 3, 2]]], ids=["like", "unlike"])
def test_beliefs_come_near_to_exact_propagation(pattern):
    affinities = 1 + 2 * pattern
    example, means = block_model(affinities)
    inference = methods.run("auto", example.task(np.arange(LABELS)), Settings())
    ours, best = (
        np.mean(each.argmax(axis=1)[LABELS:] == example.classes[LABELS:])
        for each in (inference.predictions, exact(example, affinities, means))
    )
    assert "beliefs" in inference.experts[0].name
    assert 0.7 < best < 0.95
    assert ours > best - 0.04
    estimate = np.mean(inference.held_out.argmax(axis=1) == example.classes[:LABELS])
    assert estimate == pytest.approx(ours, abs=0.06)


def test_a_changed_label_leaves_its_own_row_as_it_was():
    task = synthetic.planted(1000, class_count=4, inside=0.3).task(np.arange(80))

    def rows(task: Task):
        plan = auto.Plan(task, Settings())
        return Beliefs(6).rows(plan.space)[plan.space.sampled :][np.argsort(plan.order)]

    before = rows(task)
    for place in range(6):
        values = task.target.values.copy()
        values[place] = (values[place] + 1) % 4
        after = rows(replace(task, target=Classes(values, 4)))
        assert_allclose(after[place], before[place], atol=1e-6)
        assert not np.allclose(after, before)


def test_they_are_not_tried_where_the_labels_spread_well():
    task = synthetic.planted(2000, class_count=4).task(np.arange(100))
    assert "beliefs" not in {each.family for each in methods.run("auto", task, Settings()).trials}


def test_a_saved_model_propagates_them_and_explains(tmp_path):
    example = block_model(1 + 2 * np.eye(4))[0]
    given = example.graph.adjacency, dict(enumerate(example.classes[:LABELS])), example.features
    result = gg.predict(*given)
    gg.fit(*given).save(tmp_path / "model.goblin")
    again = gg.load(tmp_path / "model.goblin").predict(*given)
    assert np.mean(again.labels == result.labels) > 0.93
    explanation = again.explain(SIZE - 1)
    total = explanation.baseline + sum(each.size for each in explanation.reasons)
    assert total == pytest.approx(explanation.score, abs=1e-3)


def test_a_saved_model_holds_a_label_out_of_its_beliefs():
    example = block_model(1 + 2 * np.eye(4))[0]
    labels = dict(enumerate(example.classes[:LABELS]))
    model = gg.fit(example.graph.adjacency, labels, example.features)
    before, after = (
        model.predict(example.graph.adjacency, each, example.features).held_out
        for each in (labels, labels | {0: 1})
    )
    assert "beliefs" in model.summary()["experts"][0]["name"]
    assert_allclose(after[0], before[0], atol=0.005)
    assert np.abs(after - before).max() > 0.05

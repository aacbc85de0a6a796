"""A label never reaches its own held-out prediction, in the whole method as shipped."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from graphgoblin import auto, methods, synthetic
from graphgoblin.auto import boosting, families
from graphgoblin.auto.budget import FEW_LABELS
from graphgoblin.graph import Database, Examples, Graph, Relation, Table, Task
from graphgoblin.inference import Settings
from graphgoblin.operators import walk
from graphgoblin.synthetic import graphs
from graphgoblin.targets import Classes, Numbers, Tags
from graphgoblin.views.features import Own
from graphgoblin.views.labels import Propagated
from graphgoblin.views.view import Expert, Joined


def community_task(size, labels, kind):
    random = np.random.default_rng(0)
    groups = random.integers(3, size=size)
    graph = graphs.block_model(groups, 1 + 5 * np.eye(3), 3 * size, seed=random)
    features = random.normal(size=(size, 6)) + 0.5 * random.normal(size=(3, 6))[groups]
    known = groups[:labels]
    target = {
        "classes": Classes(known, 3),
        "numbers": Numbers(np.exp(known + features[:labels, 0])),
        "tags": Tags(np.column_stack([known == 0, known > 0, features[:labels, 1] > 0])),
    }[kind]
    return Task.on_graph(graph, features, np.arange(labels), target)


def changed(task, place):
    values = task.target.values.copy()
    if isinstance(task.target, Classes):
        values[place] = (values[place] + 1) % task.target.width
    else:
        values[place] = ~values[place] if values.dtype == bool else values[place] + 100
    return replace(task, target=replace(task.target, values=values))


def held_out(task):
    return methods.run("auto", task, Settings()).held_out


def test_the_wanted_nodes_are_predicted_as_among_all():
    plan = auto.Plan(community_task(5000, 150, "classes"), Settings())
    expert = Expert(Joined((Own("X"), Propagated(walk(1)))), np.tanh, "both")
    space, nodes = plan.space.hiding(0), np.arange(5, 4000, 7)
    wanted = space.backend.scatter(nodes, np.ones((len(nodes), 1)))
    assert_allclose(expert.apply(space, wanted)[nodes], expert.apply(space)[nodes])


@pytest.mark.parametrize("kind", ["classes", "numbers", "tags"])
@pytest.mark.parametrize("labels", [12, 40, 150])
def test_with_few_labels_a_changed_label_leaves_its_own_prediction_as_it_was(kind, labels):
    task = community_task(400, labels, kind)
    before = held_out(task)
    for place in (0, 7):
        after = held_out(changed(task, place))
        assert_allclose(after[place], before[place], rtol=1e-6, atol=1e-9)
        assert not np.allclose(after, before)


def test_so_it_does_on_a_ring_and_along_paths_over_types():
    size, labelled = 600, np.arange(0, 600, 20)
    ring = Graph.from_edges(np.arange(size), (np.arange(size) + 1) % size, size)
    lives_in = Relation("town", "person", "town", np.arange(size), np.arange(size) // 100)
    database = Database((Table("person", size), Table("town", 6)), (lives_in,))
    target = Classes(labelled // 200, 3)
    for task in (
        Task.on_graph(ring, None, labelled, target),
        Task(database, Examples("person", labelled), target),
    ):
        assert_allclose(held_out(changed(task, 4))[4], held_out(task)[4], atol=1e-9)


def test_with_many_labels_the_shared_search_gives_a_label_next_to_nothing():
    task = community_task(1200, FEW_LABELS + 50, "classes")
    before, moves = held_out(task), []
    for place in range(12):
        other = changed(task, place)
        moves.append((held_out(other) - before)[place, other.target.values[place]])
    assert abs(np.mean(moves)) < 0.005
    assert np.abs(moves).max() < 0.05


@pytest.mark.parametrize("size", [300, 900])
def test_noise_on_a_complete_graph_is_predicted_at_chance(size):
    classes = np.random.default_rng(0).integers(2, size=size)
    graph = Graph.from_adjacency(1 - np.eye(size))
    task = synthetic.Example(graph, None, classes).task(np.arange(size // 2))
    assert (held_out(task).argmax(axis=1) == task.target.values).mean() < 0.6


def test_labels_beyond_the_budget_are_held_out_too():
    random = np.random.default_rng(0)
    # Pairs share a label, so labels are read; but a walk of two steps comes home.
    pairs = Graph.from_edges(np.arange(0, 3000, 2), np.arange(1, 3000, 2), 3000)
    classes = np.repeat(random.integers(2, size=1500), 2)
    classes[:600] = random.integers(2, size=600)
    task = synthetic.Example(pairs, None, classes).task(np.arange(2900))
    right = (
        methods.run("auto", task, Settings(effort="fast")).held_out.argmax(1) == task.target.values
    )
    assert right[600:].mean() > 0.85
    assert right[:600].mean() < 0.58


@pytest.mark.parametrize("kind", ["classes", "numbers"])
@pytest.mark.parametrize("pairs", [60, 300])
def test_twins_that_share_a_group_tell_nothing_of_each_other(kind, pairs):
    random, size = np.random.default_rng(0), 4 * pairs
    twins = np.arange(size) // 2
    ring = Graph.from_edges(np.arange(size), (np.arange(size) + 1) % size, size)
    noise = random.integers(2, size=size)[twins[: 2 * pairs]]
    target = Classes(noise, 2) if kind == "classes" else Numbers(noise.astype(float))
    task = Task.on_graph(ring, random.normal(size=(size, 5))[twins], np.arange(2 * pairs), target)

    def accuracy(task):
        return ((held_out(task)[:, -1] > 0.5) == noise).mean()

    assert accuracy(task) > 0.85
    assert accuracy(replace(task, examples=replace(task.examples, groups=twins[: 2 * pairs]))) < 0.6


def minefield():
    """Half the cells of a grid show how many of their eight neighbours hold a mine."""
    random, side = np.random.default_rng(0), 45
    band = sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    graph = Graph.from_adjacency(sparse.kron(band, band))
    mines = (random.random(side**2) < 0.2).astype(int)
    counts = np.where(random.random(side**2) < 0.5, np.minimum(graph.links() @ mines, 5), 6)
    example = synthetic.Example(graph, np.eye(7)[counts.astype(int)], mines)
    return example.task(random.permutation(side**2)[:1400])


def test_a_fold_s_labels_leave_its_second_round_of_trees_as_it_was():
    def second_round(task):
        plan = auto.Plan(task, Settings())
        # So few trees that all are kept, as their number is a choice that all folds share.
        split = replace(plan.split(), budget=replace(plan.budget, trees=15))
        base = Joined((Own(), families.neighbours(split.space), Propagated(walk(1))))
        _, second = islice(boosting.rounds(base, split, 0), 2)
        hidden = plan.folds.hidden(0)
        return plan.order[hidden], second.scores[split.compared :] / second.scale, hidden

    task = minefield()
    labels, before, rows = second_round(task)
    values = task.target.values.copy()
    values[labels] = np.random.default_rng(0).permutation(values[labels])
    after = second_round(replace(task, target=Classes(values, 2)))[1]
    assert_allclose(after[rows], before[rows], atol=1e-5)
    assert not np.allclose(after, before, atol=1e-2)


def test_further_rounds_of_trees_do_not_read_a_fold_s_labels_back():
    """Trees are chaotic, so one changed label shows nothing.

    A whole fold's labels are drawn anew from their held-out probabilities, and the new ones must
    not follow the draws. If a round learns from predictions that saw the fold, the slope is 0.05.
    """
    task, random = minefield(), np.random.default_rng(1)
    plan, chances = auto.Plan(task, Settings()), held_out(task)[:, 1]
    slopes, deep = [], 0
    for turn in range(10):
        rows, values = plan.order[plan.folds.hidden(turn % 5)], task.target.values.copy()
        values[rows] = random.random(len(rows)) < chances[rows]
        inference = methods.run("auto", replace(task, target=Classes(values, 2)), Settings())
        luck, moves = values[rows] - chances[rows], inference.held_out[rows, 1] - chances[rows]
        slopes.append(luck @ moves / (luck @ luck))
        deep += "round" in inference.experts[0].name
    assert deep > 7
    assert np.mean(slopes) < 0.03

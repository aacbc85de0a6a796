"""The boosted-tree peer reads what a practitioner would give it, and no hidden label."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphgoblin as gg
from graphgoblin import synthetic
from graphgoblin.benchmarks.booster import light_gbm
from graphgoblin.graph import Database, Examples, Folds, Graph, Relation, Table, Task
from graphgoblin.peer import BoostedTrees
from graphgoblin.peer.columns import aggregates
from graphgoblin.peer.trees import own_trees
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.targets import Classes, Numbers, Tags

SIZE, KNOWN = 500, 350
RANDOM = np.random.default_rng(0)
GRAPH = Graph.from_edges(*RANDOM.integers(SIZE, size=(2, 2 * SIZE)), SIZE)
EDGELESS = Graph.from_edges(np.zeros(0, int), np.zeros(0, int), SIZE)
FEATURES = RANDOM.standard_normal((SIZE, 2)).astype(np.float32)


@pytest.fixture(params=[own_trees, light_gbm])
def booster(request):
    return request.param


def hidden_predictions(booster, graph, features, target):
    return hidden_rows(booster, Database.of_graph(graph, features), target)


def hidden_rows(booster, database, target):
    task = Task(database, Examples(database.tables[0].name, np.arange(KNOWN)), target[:KNOWN])
    with thread_limit():
        return BoostedTrees(task, 0, booster)(task)[KNOWN:]


def test_the_neighbours_summaries_match_a_loop(toy):
    graph, adjacency = toy
    own = np.random.default_rng(1).standard_normal((graph.size, 3)).astype(np.float32)
    task = Task.on_graph(graph, own, np.arange(2), Classes(np.arange(2), 2))
    count, *found = list(aggregates(task, own, 0))[:4]
    for node, row in enumerate((adjacency + adjacency.T) * (1 - np.eye(graph.size))):
        rows = own[row > 0] if row.any() else np.full((1, 3), np.nan)
        assert count[node] == np.count_nonzero(row)
        expected = [rows.mean(axis=0), rows.min(axis=0), rows.max(axis=0)]
        assert_allclose([each[node] for each in found], expected, atol=1e-6)


def test_a_number_that_follows_the_largest_neighbour_in_large_units(booster):
    largest = (GRAPH.links() * (FEATURES[:, 0] + 9)).max(axis=1).toarray().clip(8)
    truth = 1e12 + largest.astype(float)
    error = hidden_predictions(booster, GRAPH, FEATURES, Numbers(truth))[:, 0] - truth[KNOWN:]
    assert error.std() < 0.3 * truth.std()


def test_classes_and_tags_that_follow_communities(booster):
    groups = np.arange(SIZE) % 3
    graph = synthetic.graphs.block_model(groups, 1 + 40 * np.eye(3), 5 * SIZE)
    classes = hidden_predictions(booster, graph, None, Classes(groups, 4))
    assert np.mean(classes.argmax(axis=1) == groups[KNOWN:]) > 0.9
    tags = np.column_stack([groups == 0, groups < 2, groups == 7])
    assert (
        np.mean((hidden_predictions(booster, graph, None, Tags(tags)) > 0.5) == tags[KNOWN:]) > 0.9
    )


@pytest.mark.parametrize("cause", ["edge column", "linked table", "table beyond"])
def test_related_tables_are_aggregated(booster, cause):
    buyers, products = np.repeat(np.arange(SIZE), 3), RANDOM.integers(900, size=3 * SIZE)
    makers = RANDOM.integers(400, size=900)
    amount, price, age = (RANDOM.random((n, 1), np.float32) for n in (3 * SIZE, 900, 400))
    database = Database(
        (Table("customer", SIZE), Table("product", 900, price), Table("maker", 400, age)),
        (
            Relation("buys", "customer", "product", buyers, products, features=amount),
            Relation("makes", "maker", "product", makers, np.arange(900)),
        ),
    )
    values = {"edge column": amount, "linked table": price[products]}.get(
        cause, age[makers][products]
    )
    truth = (values.reshape(SIZE, 3).mean(axis=1) > 0.5).astype(int)
    found = hidden_rows(booster, database, Classes(truth, 2))
    assert np.mean(found.argmax(axis=1) == truth[KNOWN:]) > 0.9


def test_the_labels_that_share_a_small_group_are_not_drowned_by_a_large_one(booster):
    rows = np.arange(SIZE)
    users, truth = rows % 100, RANDOM.integers(2, size=100)[rows % 100]
    shops = RANDOM.integers(3, size=SIZE)
    database = Database(
        (Table("review", SIZE), Table("user", 100), Table("shop", 3)),
        (
            Relation("by", "review", "user", rows, users),
            Relation("of", "review", "shop", rows, shops),
        ),
    )
    found = hidden_rows(booster, database, Classes(truth, 2))
    assert np.mean(found.argmax(axis=1) == truth[KNOWN:]) > 0.95


def test_only_the_benchmarks_need_lightgbm(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    labels = dict(enumerate(FEATURES[:60, 0] > 0))
    assert gg.evaluate(GRAPH.adjacency, labels, FEATURES, folds=2).baselines["boosted_trees"] > 0.8
    with pytest.raises(gg.InputError, match=r"needs LightGBM.*\[bench\]"):
        hidden_predictions(light_gbm, GRAPH, FEATURES, Numbers(FEATURES[:, 0]))


def test_a_node_s_own_label_never_reaches_its_row():
    task = Task.on_graph(GRAPH, None, np.arange(KNOWN), Numbers(RANDOM.random(KNOWN)))
    trees, folds = BoostedTrees(task), np.arange(KNOWN) % 5
    changed = replace(task, target=Numbers(task.target.values + (folds == 0)))
    before, after = (trees._target_means(each, Folds(folds))[:KNOWN] for each in (task, changed))
    assert_array_equal(before[folds == 0], after[folds == 0])
    assert not np.allclose(before, after, equal_nan=True)


def test_it_carries_over_to_another_graph_at_any_thread_count(booster):
    task = Task.on_graph(
        GRAPH, FEATURES, np.arange(SIZE), Classes((FEATURES[:, 0] > 0).astype(int), 2)
    )
    other = Task.on_graph(GRAPH, -FEATURES, task.labelled, task.target)
    with thread_limit(1):
        found = BoostedTrees(task, 0, booster).transfer(task, other)
    assert np.mean(found.argmax(axis=1) != task.target.values) > 0.95
    with thread_limit(3):
        assert_array_equal(BoostedTrees(task, 0, booster).transfer(task, other), found)


@pytest.mark.parametrize("labels", [[0], [0, 1], [0, 1, 2], [1, 1, 1, 0]])
def test_very_few_labels_give_probabilities(booster, labels):
    task = Task.on_graph(EDGELESS, None, np.arange(len(labels)), Classes(np.array(labels), 3))
    assert_allclose(BoostedTrees(task, 0, booster)(task).sum(axis=1), np.ones(SIZE))

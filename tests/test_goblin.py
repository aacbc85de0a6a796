import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from graphgoblin import synthetic
from graphgoblin.advice import metrics
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Task
from graphgoblin.inference import Settings
from graphgoblin.methods import run
from graphgoblin.operators import DistanceSample
from graphgoblin.published.search import gauss_heat
from graphgoblin.runtime.progress import listening
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.targets import Classes


def goblin(task, **settings):
    return run("goblin", task, Settings(**settings))


def accuracy(inference, example, labels):
    return (inference.predictions.argmax(axis=1) == example.classes)[labels:].mean()


def communities(shares=(1, 1, 1), size=600, seed=0):
    """Classes that link mostly among themselves, with noisy features."""
    random = np.random.default_rng(seed)
    classes = random.choice(len(shares), size, p=np.divide(shares, sum(shares)))
    sources, targets = random.integers(size, size=(2, 10 * size))
    kept = (classes[sources] == classes[targets]) | (random.random(len(sources)) < 0.15)
    features = 0.5 * np.eye(8)[classes] + random.normal(size=(size, 8)) + 1
    graph = Graph.from_edges(sources[kept], targets[kept], size)
    return synthetic.Example(graph, features, classes)


@pytest.mark.parametrize("hops", [1, 4, 7])
def test_finds_the_range_of_a_hop_task(hops):
    example, stages = synthetic.hop_sign(hops), []
    with listening(stages.append):
        inference = goblin(example.task(np.arange(500)))
    mus = re.findall(r"mu=([\d.]+)", " ".join(expert.name for expert in inference.experts))
    assert min(abs(float(mu) - hops) for mu in mus) <= 0.5
    assert accuracy(inference, example, 500) > 0.85
    assert [inference.experts[0].name, len(inference.experts)] == ["P^2", 4]
    assert len(inference.trials) == 26
    assert max(inference.trials, key=lambda trial: trial.score).range == pytest.approx(
        hops, abs=0.7
    )
    assert "searching: 25 of 25 operators" in stages


def test_estimate_and_confidence_match_the_true_accuracy():
    example = communities(size=2000)
    inference = goblin(example.task(np.arange(600)))
    truth = accuracy(inference, example, 600)
    _, low, high = metrics(example.task(np.arange(600)), inference)["accuracy"]
    assert 0.6 < low < truth < high
    assert inference.predictions.max(axis=1).mean() == pytest.approx(truth, abs=0.05)


def test_estimate_is_near_chance_on_random_labels_that_the_experts_can_memorise():
    example, random = communities(), np.random.default_rng(1)
    noise = replace(example, features=None, classes=random.integers(3, size=600))
    inference = goblin(noise.task(np.arange(300)))
    assert metrics(noise.task(np.arange(300)), inference)["accuracy"].value < 0.42
    assert inference.predictions[300:].max(axis=1).mean() < 0.45


def test_balancing_recalls_more_of_a_rare_class():
    example = communities(shares=(15, 1), size=1500)
    task, rare = example.task(np.arange(600)), example.classes == 1

    def mean_recall(balanced):
        guesses = goblin(task, balanced=balanced).predictions.argmax(axis=1)
        return (guesses[rare].mean() + 1 - guesses[~rare].mean()) / 2

    assert mean_recall(True) > mean_recall(False) + 0.1


def test_only_the_seed_changes_the_answer():
    task = communities().task(np.arange(90))
    with thread_limit(1):
        expected = goblin(task).predictions
    with thread_limit(3):
        assert_array_equal(goblin(task).predictions, expected)
    renamed = goblin(replace(task, target=Classes(2 - task.target.values, 3))).predictions[:, ::-1]
    assert_allclose(renamed, expected, atol=1e-3)
    for features in (task.features[:, ::-1], sparse.csr_array(task.features), task.features * 1e37):
        assert_allclose(
            goblin(Task.on_graph(task.graph, features, task.labelled, task.target)).predictions,
            expected,
            atol=1e-3,
        )
    assert not np.allclose(goblin(task, seed=1).predictions, expected, atol=1e-3)


@pytest.mark.parametrize("targets", [[0, 2], [2, 0, 2]])
@pytest.mark.parametrize("features", [None, np.zeros, np.ones])
def test_lone_labels_and_odd_graphs_give_probabilities(toy, targets, features):
    graph, _ = toy
    features = features and features((graph.size, 2))
    task = Task.on_graph(graph, features, np.arange(len(targets)), Classes(np.array(targets), 3))
    inference = goblin(task)
    for probabilities in (inference.predictions, inference.held_out):
        assert_allclose(probabilities.sum(axis=1), 1)
        assert not probabilities[:, 1].any()  # No label has that class.
    value, low, high = metrics(task, inference)["accuracy"]
    assert 0 <= low <= value <= high <= 1
    assert sum(expert.weight for expert in inference.experts) == pytest.approx(1)
    assert bool(inference.notes) == (len(targets) == 2)


def test_one_label_labels_each_of_two_cliques():
    cliques = Graph.from_adjacency(np.kron(np.eye(2), 1 - np.eye(6)))
    inference = goblin(Task.on_graph(cliques, None, np.array([0, 6]), Classes(np.array([1, 0]), 2)))
    assert inference.predictions.argmax(axis=1).tolist() == [1] * 6 + [0] * 6


def test_features_alone_decide_where_there_are_no_edges():
    classes = np.arange(40) % 2
    example = synthetic.Example(
        Graph.from_adjacency(np.zeros((40, 40))), np.eye(2)[classes], classes
    )
    assert accuracy(goblin(example.task(np.arange(6))), example, 6) == 1


def test_shared_tables_give_the_rows_of_each_operator():
    task = communities(size=80).task(np.arange(30))
    space = gauss_heat.SearchSpace(task, DistanceSample.drawn(task.graph, np.random.default_rng(0)))
    for family, grid in space.grids.items():
        for hops in grid.values[[0, 17, -1]]:
            operator = space.operator(family, hops)
            exact = operator.apply(task.graph, task.features)[:30]
            assert_allclose(space.labelled_rows(operator), exact, atol=1e-3)


def test_a_small_work_budget_cuts_the_hops_and_says_so(monkeypatch):
    monkeypatch.setattr(gauss_heat, "_WORK_BUDGET", 1.5e6)
    example = synthetic.hop_sign(6)
    inference = goblin(example.task(np.arange(500)))
    assert inference.notes == ("To bound the work, hop operators look no further than hop 3.",)
    assert max(trial.range for trial in inference.trials if trial.family == "Gauss") <= 3


def test_refuses_tables_that_cannot_fit(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**5))
    with pytest.raises(InputError, match=r"90 labels and 8 feature columns.*'auto'"):
        goblin(communities().task(np.arange(90)))


def test_an_unknown_method_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"no method 'hobgoblin'.*auto, goblin"):
        run("hobgoblin", communities().task(np.arange(9)), Settings())

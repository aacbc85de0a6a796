"""The estimate: true for random labels, and wary of others."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit

import graphgoblin as gg
from graphgoblin import advice, synthetic
from graphgoblin.advice.shift import find_shift
from graphgoblin.benchmarks import trust
from graphgoblin.graph import Graph, Task
from graphgoblin.inference import Inference
from graphgoblin.targets import Classes, Ranking

SIZE = 1500
RANDOM = np.random.default_rng(0)
LINKS = nx.to_scipy_sparse_array(nx.random_geometric_graph(SIZE, 0.05, seed=0))
WHOLE = Task.on_graph(
    Graph.from_adjacency(LINKS),
    RANDOM.normal(size=(SIZE, 20)),
    np.arange(SIZE),
    Classes(RANDOM.integers(2, size=SIZE), 2),
)


def by_a_feature(whole, count, random):
    odds = np.exp(1.2 * whole.features[:, 7].astype(float))
    return random.choice(SIZE, count, replace=False, p=odds / odds.sum())


def calibrated(case, log_odds):
    """The case with classes drawn from these log odds, and an inference that knows them."""
    chances = expit(log_odds)
    classes = (np.random.default_rng(case.seed).random(SIZE) < chances).astype(int)
    case = case._replace(
        whole=replace(case.whole, target=replace(case.whole.target, values=classes))
    )
    predictions = np.column_stack([1 - chances, chances])
    return case, Inference(predictions, predictions[case.task.labelled], (), ())


def test_random_labels_draw_the_warning_at_most_once_in_twenty():
    drawn = [
        case for count in (15, 150) for case in trust.cases([WHOLE], trust.at_random, count, 40)
    ]
    assert np.mean([bool(find_shift(case.task, case.seed).differences) for case in drawn]) <= 0.05


@pytest.mark.parametrize(
    ("choose", "trait"),
    [(trust.on_hubs, "links"), (trust.in_one_region, "distance"), (by_a_feature, "features")],
)
def test_labels_that_are_no_random_sample_are_noticed(choose, trait):
    for case in trust.cases([WHOLE], choose, 60, 5):
        assert trait in " ".join(find_shift(case.task, case.seed).differences)


def test_weights_undo_a_preference_for_easy_nodes():
    log_odds = np.exp(WHOLE.features[:, 7]) * np.sign(WHOLE.features[:, 0])
    plain, weighted, held = [], [], []
    for case in trust.cases([WHOLE], by_a_feature, 300, 10):
        case, inference = calibrated(case, log_odds)
        right = inference.predictions.argmax(axis=1) == case.whole.target.values
        truth, weights = np.delete(right, case.shown).mean(), find_shift(case.task, 0).weights
        plain.append(right[case.shown].mean() - truth)
        weighted.append(np.average(right[case.task.labelled], weights=weights) - truth)
        held.append(trust.judge(case, inference)["accuracy"]["interval holds"])
    assert np.mean(held) >= 0.9
    assert np.mean(plain) > 0.1
    assert abs(np.mean(weighted)) < 0.03


def test_a_ranking_from_hubs_keeps_its_intervals_within_bounds():
    ranked = replace(WHOLE, target=Ranking(WHOLE.target.values, 2, positive=1))
    case, inference = calibrated(
        next(trust.cases([ranked], trust.on_hubs, 100, 1)), 3 * WHOLE.features[:, 0] - 3
    )
    found = advice.metrics(case.task, inference)
    assert all(0 <= low <= value <= high <= 1 for value, low, high in found.values())
    assert (
        found["auc"].low
        < advice.measure(case.task.target, advice.assess(case.task, inference).held)["auc"].low
        - 0.1
    )


def test_the_warning_says_random_sample():
    degrees = np.diff(LINKS.indptr)
    hubs = {node: node % 2 for node in np.argsort(-degrees)[:40].tolist()}
    with pytest.warns(UserWarning, match="not a random sample.*number of links"):
        gg.predict(LINKS, hubs, WHOLE.features, effort="fast")


def test_noise_on_a_complete_graph_is_estimated_near_chance():
    labels = dict(enumerate(np.random.default_rng(0).permutation(150) % 2))
    low, high = gg.predict(1 - np.eye(300), labels, effort="fast").accuracy_interval
    assert low < 0.5 < high < 0.7


def test_with_every_node_labelled_the_interval_is_that_of_all_the_labels():
    case, inference = calibrated(trust.Case(WHOLE, np.arange(SIZE), 0), 4 * WHOLE.features[:, 0])
    value, low, high = advice.metrics(case.task, inference)["accuracy"]
    binomial = 2 * 1.96 * np.sqrt(value * (1 - value) / SIZE)
    assert binomial < high - low < 1.35 * binomial


def test_one_label_of_each_class_is_not_taken_for_failure():
    example = synthetic.planted(600, class_count=10)
    task = example.task(np.sort(np.unique(example.classes, return_index=True)[1]))
    predictions = 0.001 + 0.99 * np.eye(10)[example.classes]
    missed = np.roll(predictions[task.labelled], 1, axis=1)
    value, low, _ = advice.metrics(task, Inference(predictions, missed, (), ()))["accuracy"]
    assert low < 0.3 < 0.9 < value


@pytest.mark.filterwarnings("ignore:.*gives the label away")
def test_one_in_a_thousand_is_ranked_and_not_suspected():
    random, size = np.random.default_rng(0), 30_000
    truth = np.isin(np.arange(size), random.choice(size, 30, replace=False))
    features = random.normal(size=(size, 3)) + truth[:, None] * [3, 2, 0]
    result = gg.predict(
        None,
        dict(enumerate(truth[:15_000].tolist())),
        features,
        positive=True,
        top=50,
        effort="fast",
    )
    top = 15_000 + np.argsort(-result.scores[15_000:])[:50]
    _, low, high = result.metrics["recall_at_50"]
    assert max(low, 0.5) < truth[top].sum() / truth[15_000:].sum() <= high
    assert sum(each.label for each in result.suspects) <= 1

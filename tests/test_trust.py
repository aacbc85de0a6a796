"""The estimate: true for random labels, and wary of others."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.metrics import average_precision_score, roc_auc_score

import graphgoblin as gg
from graphgoblin import advice, synthetic
from graphgoblin.advice.shares import find_shares, tilted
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


def test_random_labels_are_taken_for_others_at_most_once_in_twenty():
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


def test_the_interval_allows_for_the_nodes_that_no_label_resembles():
    ranked = replace(WHOLE, target=Ranking(WHOLE.target.values, 2, positive=1))
    case, inference = calibrated(
        next(trust.cases([ranked], trust.by_degree, 300, 1)), 3 * WHOLE.features[:, 0] - 3
    )
    assessment = advice.assess(case.task, inference)
    assert all(0 <= low <= value <= high <= 1 for value, low, high in assessment.metrics.values())
    measured = advice.measure(case.task.target, assessment.held)["auc"]
    unmatched = find_shift(case.task, 0).unmatched
    assert 0 < unmatched < 0.5
    assert assessment.metrics["auc"].low <= (1 - unmatched) * measured.low


@pytest.mark.parametrize("choose", [trust.on_hubs, trust.in_one_region])
def test_labels_that_resemble_few_other_nodes_give_no_estimate(choose):
    labelled = choose(WHOLE, 60, np.random.default_rng(0)).tolist()
    result = gg.predict(LINKS, {node: node % 2 for node in labelled}, WHOLE.features, effort="fast")
    assert result.metrics == {}
    assert np.isnan(result.estimated_accuracy)
    assert "not a random sample" in result.summary()["no_estimate"]


def test_hubs_are_not_taken_for_labels_that_were_drawn_by_class():
    """The class follows the degree, so the hubs do have other shares: but that is not the cause."""
    degrees = np.diff(LINKS.indptr) + np.random.default_rng(1).normal(size=SIZE)
    log_odds = (degrees - np.quantile(degrees, 0.6)) / 1.5
    case, inference = calibrated(next(trust.cases([WHOLE], trust.on_hubs, 200, 1)), log_odds)
    assessment = advice.assess(case.task, inference)
    assert "their number of links" in assessment.differences
    assert assessment.withheld


def frauds(share, positives, negatives, distance, seed, size=2000):
    """The truth, and the arguments of a call."""
    random = np.random.default_rng([seed, positives])
    truth = (random.random(size) < share).astype(int)
    known = [
        random.choice(np.flatnonzero(truth == each), count, replace=False)
        for each, count in enumerate([negatives, positives])
    ]
    labels = {node: int(truth[node]) for node in np.concatenate(known).tolist()}
    return truth, (None, labels, random.normal(size=(size, 3)) + distance * truth[:, None])


def test_fifty_labels_of_each_class_are_corrected_to_the_shares_of_the_rest(tmp_path):
    truth, given = frauds(0.1, 50, 50, 1.2, 0)
    result = gg.predict(*given, positive=1, coverage=0.9, effort="fast")
    truth, scores = truth[new := ~result.known], result.scores[new]
    assert scores.mean() == pytest.approx(truth.mean(), abs=0.05)
    _, low, high = result.metrics["average_precision"]
    assert low < average_precision_score(truth, scores) < high
    assert truth[result.labels[new] == 1].mean() > result.cut().precision - 0.15
    assert (
        np.mean(
            [y in each for y, each in zip(truth, np.array(result.label_sets)[new], strict=True)]
        )
        > 0.8
    )
    # Most positives are now less likely than not, which is no reason to suspect them.
    unlikely = result.held_out[result.labels[result.known] == 1, 1] < 0.5
    assert sum(each.label for each in result.suspects) < unlikely.sum() / 2
    assert "not in proportion" in str(result.summary()["notes"])

    node = int(np.flatnonzero(new)[0])
    why = result.explain(node)
    assert expit(why.baseline + sum(each.size for each in why.reasons)) == pytest.approx(
        scores[0], abs=1e-3
    )

    gg.fit(*given, positive=1, effort="fast").save(tmp_path / "model.goblin")
    for labels in (given[1], None):
        again = gg.load(tmp_path / "model.goblin").predict(None, labels, given[2])
        assert_allclose(again.scores[new], scores, atol=1e-4)
        assert again.cut() == pytest.approx(result.cut(), abs=0.02)


def mixture(shares, sizes, seed):
    """A target with those sizes, and calibrated probabilities of its nodes and of 3,000 others."""
    random, width = np.random.default_rng(seed), len(shares)
    classes = np.append(np.repeat(np.arange(width), sizes), random.choice(width, 3000, p=shares))
    logits = 2 * (random.normal(size=(len(classes), width)) + 2 * np.eye(width)[classes])
    held, new = np.split(softmax(logits + np.log(sizes), axis=1), [sum(sizes)])
    return Classes(classes[: len(held)], width), held, new


@pytest.mark.parametrize(
    ("shares", "sizes"), [([0.7, 0.2, 0.1], [60, 60, 60]), ([0.98, 0.02], [400, 100])]
)
def test_the_shares_are_found_and_found_again_after_the_correction(shares, sizes):
    target, held, new = mixture(shares, sizes, 0)
    found = find_shares(target, held, new)
    assert found.differ
    assert_allclose(found.values(), shares, atol=0.05)
    offsets = np.log(found.values() / target.baseline)
    again = find_shares(target, tilted(held, offsets), tilted(new, offsets))
    assert_allclose(again.values(), found.values(), atol=1e-3)


def test_copies_of_a_few_labels_are_no_proof_of_other_shares():
    copies, alarms = np.repeat(np.arange(40), 20), 0
    for seed in range(20):
        sizes = np.random.default_rng(seed).multinomial(40, [0.6, 0.4]).tolist()
        target, held, new = mixture([0.6, 0.4], sizes, seed)
        alarms += find_shares(target[copies], held[copies], new) is not None
        assert find_shares(target[copies], held[copies], new, copies) is None
    assert alarms > 3


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.9, 0.1], [0.6, 0.25, 0.15]])
def test_random_labels_are_not_corrected(shares):
    for seed in range(30):
        sizes = np.random.default_rng(seed).multinomial(100, shares).tolist()
        assert find_shares(*mixture(shares, sizes, seed)) is None


@pytest.mark.parametrize("distance", [0, 2.5])
@pytest.mark.parametrize("positives", [1, 2, 5])
def test_a_few_positives_flag_no_crowd_and_their_intervals_hold(positives, distance):
    truth, given = frauds(0.04, positives, 24 * positives, distance, 0)
    result = gg.predict(*given, positive=1, effort="fast")
    truth, scores = truth[~result.known], result.scores[~result.known]
    assert 0 < result.summary()["ranking"]["flagged"] < 2 * truth.sum()
    _, low, high = result.metrics["auc"]
    assert low <= roc_auc_score(truth, scores) <= high


def test_a_few_positives_among_many_labels_of_noise_are_estimated_near_chance():
    found = [
        gg.predict(*frauds(0.02, 12, 800, 0, seed)[1], positive=1, effort="fast")
        .metrics["auc"]
        .value
        for seed in range(4)
    ]
    assert np.mean(found) == pytest.approx(0.5, abs=0.1)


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

"""Metrics, decisions, conformal regions and suspects, on predictions whose quality is known."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from graphgoblin.advice import measure
from graphgoblin.targets import Classes, Numbers, Positives, Predictions, Ranking, Tags
from graphgoblin.targets.conformal import labels_needed, least_conformity
from graphgoblin.targets.statistics import Curve


def classes(random, size):
    probabilities = random.dirichlet([0.5] * 3, size)
    return Classes(random.multinomial(1, probabilities).argmax(axis=1), 3), Predictions.of(
        probabilities
    )


def ranking(random, size, log_odds=-4):
    scores = expit(log_odds + 2 * random.standard_normal(size))
    truth = (random.random(size) < scores).astype(int)
    return Ranking(truth, 2, positive=1), Predictions.of(np.column_stack([1 - scores, scores]))


def tags(random, size):
    probabilities = expit(np.linspace(-4.5, -1, 6) + 1.5 * random.standard_normal((size, 6)))
    return Tags(random.random((size, 6)) < probabilities), Predictions.of(probabilities)


def numbers(random, size):
    """Skewed errors, in proportion to the value."""
    middles = np.exp(0.5 * random.standard_normal(size))
    values = middles * np.exp(0.4 * random.standard_normal(size))
    return Numbers(values), Predictions.of(middles[:, None], 7 * middles)


def measured(target, predictions, answers=None):
    return {name: each.value for name, each in measure(target, predictions, answers).items()}


def weighted(make, size=500):
    random = np.random.default_rng(0)
    target, held = make(random, size)
    return target, replace(held, matrix=held.matrix.round(2), weights=random.random(size) + 0.1)


def test_metrics_match_scikit_learn_with_weights_and_ties():
    def check(target, held, **expected):
        found = measured(target, held)
        for name, (function, answers) in expected.items():
            exact = function(target.values, answers, sample_weight=held.weights)
            assert found[name] == pytest.approx(exact), name

    target, held = weighted(classes)
    check(target, held, accuracy=(metrics.accuracy_score, held.matrix.argmax(axis=1)))
    target, held = weighted(ranking)
    scores = held.matrix[:, 1]
    check(
        target,
        held,
        average_precision=(metrics.average_precision_score, scores),
        auc=(metrics.roc_auc_score, scores),
    )
    target, held = weighted(numbers)
    values = held.matrix[:, 0]
    check(
        target,
        held,
        r2=(metrics.r2_score, values),
        mae=(metrics.mean_absolute_error, values),
        rmse=(metrics.root_mean_squared_error, values),
    )
    target, held = weighted(tags)
    check(
        target,
        held,
        macro_average_precision=(metrics.average_precision_score, held.matrix),
        f1=(partial(metrics.f1_score, average="micro"), target.decide(held, held).values),
    )


def test_the_top_k_is_counted_exactly():
    target, held = ranking(np.random.default_rng(0), 500)
    hits = target.values[np.argsort(-held.matrix[:, 1])[:30]].sum()
    found = measured(replace(target, top=30), held)
    assert found["precision_at_30"] == pytest.approx(hits / 30)
    assert found["recall_at_30"] == pytest.approx(hits / target.values.sum())


@pytest.mark.parametrize("metric", [Curve.average_precision, Curve.auc])
def test_a_labels_influence_is_the_derivative_by_its_weight(metric):
    target, held = weighted(ranking, 100)
    found = metric(target.curve(held))
    nudged = [replace(held, weights=held.weights * (1 + 1e-6 * row)) for row in np.eye(100)]
    slopes = [(metric(target.curve(each)).value - found.value) / 1e-6 for each in nudged]
    np.testing.assert_allclose(found.influence, slopes, atol=1e-5)


@pytest.mark.parametrize("make", [classes, ranking, tags, numbers])
@pytest.mark.parametrize("labels", [150, 1000])
def test_each_interval_holds_the_truth_nine_times_in_ten(make, labels):
    held_truth = []
    for seed in range(100):
        random = np.random.default_rng(seed)
        (target, held), (others, new) = make(random, labels), make(random, 2000)
        truth = measured(others, new, target.decide(held, new).values)
        found = target.metrics(held, target.decide(held, held).values, new, 1 + labels / 2000)
        held_truth.append([low <= truth[name] <= high for name, (_, low, high) in found.items()])
    assert np.mean(held_truth, axis=0).min() >= 0.9


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_numbers_of_any_size_have_the_same_r2(unit):
    target, held = numbers(np.random.default_rng(0), 50)
    found = measured(Numbers(target.values * unit), replace(held, matrix=held.matrix * unit))
    plain = measured(target, held)
    assert [found["r2"], found["rmse"] / unit] == pytest.approx([plain["r2"], plain["rmse"]])


PREDICTIONS = {
    "varied": lambda random, size: random.dirichlet([0.5] * 3, size),
    "all tied": lambda random, size: np.tile([0.5, 0.3, 0.2], (size, 1)),
    "certain": lambda random, size: np.eye(3)[random.integers(3, size=size)],
}


@pytest.mark.parametrize("coverage", [0.8, 0.95])
@pytest.mark.parametrize("kind", [*PREDICTIONS, tags, numbers])
def test_regions_cover_neither_less_nor_more_than_asked(kind, coverage):
    covered = []
    for seed in range(10):
        random = np.random.default_rng([seed, 1])
        if kind in PREDICTIONS:
            both = Predictions.of(PREDICTIONS[kind](random, 3000))
            target = Classes(random.multinomial(1, both.matrix).argmax(axis=1), 3)
        else:
            target, both = kind(random, 3000)
        regions = target[:1000].regions(both[:1000], both[1000:], coverage, False, seed)
        covered.append(target[1000:].within(regions).mean())
    assert np.mean(covered) == pytest.approx(coverage, abs=0.012)


def test_sets_can_cover_a_rare_class_as_well_as_a_common_one():
    target, both = ranking(np.random.default_rng(0), 40_000)
    truth = target[20_000:]
    plain, even = (
        truth.within(target[:20_000].regions(both[:20_000], both[20_000:], 0.9, each, 0))
        for each in (False, True)
    )
    assert plain[truth.values == 1].mean() < 0.3
    assert [even[truth.values == each].mean() for each in (0, 1)] == pytest.approx(
        [0.9, 0.9], abs=0.03
    )


def test_intervals_follow_the_spreads_and_the_skew():
    target, held = numbers(np.random.default_rng(0), 4000)
    intervals = target.regions(held, held, 0.9, False, 0)
    within, hard = target.within(intervals), held.spreads > np.median(held.spreads)
    assert [within[hard].mean(), within[~hard].mean()] == pytest.approx([0.9, 0.9], abs=0.02)
    below, above = np.abs(intervals - held.matrix).T
    assert (above > 1.3 * below).all()


def test_a_weight_counts_as_repeated_labels():
    conformity, weights = np.arange(400.0), np.repeat([1, 3], 200)
    repeated = least_conformity(np.repeat(conformity, weights), np.ones(800), 0.8)
    assert least_conformity(conformity, weights, 0.8) == pytest.approx(repeated, abs=1)


@pytest.mark.parametrize(("coverage", "needed"), [(0.5, 1), (0.8, 4), (0.9, 9), (0.97, 33)])
def test_labels_needed(coverage, needed):
    assert labels_needed(coverage) == needed


@pytest.mark.parametrize(("labels", "rules_out"), [(8, False), (9, True)])
def test_too_few_labels_rule_no_class_out(labels, rules_out):
    target = Classes(np.arange(30) % 3, 3)
    both = Predictions.of(0.1 + 0.7 * target.matrix)
    assert target[:labels].regions(both[:labels], both[labels:], 0.9, False, 0).all() != rules_out


@pytest.mark.parametrize("wanted", [{"precision": 0.6}, {"recall": 0.8}])
def test_a_cut_gives_new_nodes_what_was_asked(wanted):
    target, both = ranking(np.random.default_rng(0), 60_000)
    flagged = replace(target[:30_000], **wanted).decide(both[:30_000], both[30_000:]).values
    ((name, share),) = wanted.items()
    score = getattr(metrics, f"{name}_score")(target.values[30_000:], flagged)
    assert score == pytest.approx(share, abs=0.04)


def test_the_default_cut_has_the_best_f1_and_an_impossible_one_flags_nothing():
    target, held = ranking(np.random.default_rng(0), 300)
    scores = held.matrix[:, 1]
    best = max(metrics.f1_score(target.values, scores >= each) for each in np.sort(scores)[-60:])
    assert metrics.f1_score(target.values, target.decide(held, held).values) == best
    backwards = replace(held, matrix=held.matrix[:, ::-1])
    assert not replace(target, precision=0.5).decide(backwards, held).values.any()


def test_the_recall_of_known_positives_is_that_of_the_hidden_ones():
    random = np.random.default_rng(0)
    target, both = ranking(random, 60_000)
    known = (target.values == 1) & (random.random(60_000) < 0.3)
    shown = known | (random.random(60_000) < 0.2)
    positives = Positives(known[shown].astype(int), 2, positive=1, top=2000)
    _, low, high = positives.metrics(both[shown], None, both[~known], 1)["recall_at_2000"]
    assert low < measured(replace(target[~known], top=2000), both[~known])["recall_at_2000"] < high


def test_thresholds_find_rare_tags_that_one_half_would_miss():
    (target, held), (truth, new) = (tags(np.random.default_rng(seed), 3000) for seed in (0, 1))
    ours, half = target.decide(held, new).values, new.matrix > 0.5
    for average, gain in (("macro", 0.1), ("micro", 0.05)):
        f1 = partial(metrics.f1_score, truth.values, average=average)
        assert f1(ours) > f1(half) + gain


def test_suspects_are_the_contradicted_labels_with_the_worst_first():
    held_out = [[0.9, 0.1, 0], [0.4, 0.6, 0], [0.99, 0.01, 0], [0.5, 0.5, 0], [1, 0, 0]]
    # A tie contradicts nothing, and the only label of class 2 cannot be checked.
    found = Classes(np.array([0, 0, 1, 1, 2]), 3).suspects(Predictions.of(np.array(held_out)))
    assert (found.rows.tolist(), found.suggested.tolist()) == ([2, 1], [0, 1])


def test_a_class_is_not_suspect_for_being_rare():
    target, held = ranking(np.random.default_rng(0), 50_000, log_odds=-8)
    positives = target.values == 1
    assert np.mean(held.matrix[positives, 1] < 0.5) > 0.9
    assert positives[target.suspects(held).rows].sum() < 0.05 * positives.sum()
    slip = held.matrix[:, 1].argmin()
    target.values[slip] = 1
    assert target.suspects(held).rows[0] == slip


def test_a_slip_of_the_decimal_point_or_a_stray_tag_is_the_first_suspect():
    target, held = numbers(np.random.default_rng(0), 500)
    target.values[7] *= 10
    found = target.suspects(held)
    assert (found.rows[0], found.suggested[0]) == (7, held.matrix[7, 0])
    assert len(found.rows) < 10
    target, held = tags(np.random.default_rng(0), 500)
    target.values[7], held.matrix[7] = [0, 0, 0, 0, 1, 1], [0.1, 0.1, 0.1, 0.1, 0.9, 1e-4]
    found = target.suspects(held)
    assert (found.rows[0], np.flatnonzero(found.suggested[0]).tolist()) == (7, [4])

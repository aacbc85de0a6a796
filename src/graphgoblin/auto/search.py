"""Try every family's starting points, climb within those that show promise, and refit the best."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import groupby
from operator import itemgetter

from graphgoblin.auto.attempts import Attempt, Family, Split, attempt
from graphgoblin.auto.budget import FEW_LABELS
from graphgoblin.runtime.threads import parallel_map

# An attempt shows promise if it has this share of the best gain, and this many nats of its own.
_PROMISING_SHARE = 0.45
PROMISING_GAIN = 8.0
_LEADERS, _CLOSE_SHARE = 2, 0.7
_SOLVED_SHARE = 0.01


def search(families: Sequence[Family], split: Split) -> tuple[list[Attempt], list[Attempt]]:
    """The attempts that were fitted on all the split's labels, and those fitted on a pilot's."""
    budget, labels = split.budget, len(split.space.shown.nodes)
    count = max(budget.pilot_labels, 10 * split.labels.contrast.shape[1])
    if labels <= max(1.5 * count, FEW_LABELS):
        attempts = _climb(families, split)
        winners = promising(attempts, 2)[: budget.promotions]
        return _refit(winners, split) + [each for each in attempts if each not in winners], []
    attempts = _climb(families, split.first(count))
    winners = _finalists(attempts, budget.promotions)
    return _refit(winners, split), [each for each in attempts if each not in winners]


def _climb(families: Sequence[Family], split: Split) -> list[Attempt]:
    """At the default penalty."""
    attempts: list[Attempt] = []
    queue = [(family, point) for family in families for point in family.starts]
    large, has_paths = split.space.backend.large, not split.space.database.is_plain
    most = len(queue) + split.budget.refinements * (4 if has_paths and not large else 1)

    def untuned(entry: tuple[Family, Hashable]) -> Attempt:
        return attempt(*entry, split, tune=False)

    while queue:
        if large:  # Each new family takes passes over the graph, so none is begun in vain.
            for _, entries in groupby(queue, itemgetter(0)):
                if any(is_solved(each, split) for each in attempts):
                    return attempts
                attempts += map(untuned, entries)
        else:
            attempts += parallel_map(untuned, queue)
        room = most - len(attempts)
        queue = _next_points(attempts)[:room] if room else []
    return attempts


def _refit(winners: Sequence[Attempt], split: Split) -> list[Attempt]:
    """With a tuned penalty. A kernel costs labels³, so only the leaders' get all the labels."""
    best = max((each.score.gain for each in winners), default=0)
    floor = max(_CLOSE_SHARE * best, PROMISING_GAIN)
    learnt = [each for rank, each in ranked(winners) if not rank and each.view.reads != "labels"]
    leaders = [each for each in learnt[:_LEADERS] if each.score.gain >= floor]

    def refit(won: Attempt) -> Attempt:
        return attempt(won.family, won.point, split if won in leaders else split.frugal, tune=True)

    return parallel_map(refit, winners, bulky=split.space.backend.large)


def is_solved(attempt: Attempt, split: Split) -> bool:
    """A rare class makes any accuracy high, so what counts is the share of errors left."""
    blind = 0 if split.labels.log_prior is None else float(split.labels.link.mean.max())
    return bool(1 - attempt.score.merits.mean() < _SOLVED_SHARE * (1 - blind))


def ranked(attempts: Sequence[Attempt]) -> list[tuple[int, Attempt]]:
    """The best first, each with its rank in its own family, from 0."""
    counts: Counter[Family] = Counter()
    pairs = []
    for each in sorted(attempts, key=lambda each: -each.score.gain):
        pairs.append((counts[each.family], each))
        counts[each.family] += 1
    return pairs


def promising(attempts: Sequence[Attempt], most_a_family: int) -> list[Attempt]:
    """The best first."""
    pairs = ranked(attempts)
    floor = max(_PROMISING_SHARE * pairs[0][1].score.gain, PROMISING_GAIN)
    return [each for rank, each in pairs if rank < most_a_family and each.score.gain >= floor]


def _finalists(attempts: Sequence[Attempt], count: int) -> list[Attempt]:
    """The best, where each one halves the claim of the next in its family.

    The two best that need only features are always among them, for nodes far from any label.
    So is the best that has nothing to fit, as it costs nothing and a pilot says little of it.
    """
    pairs = ranked(attempts)
    claims = {
        each: (each.score.gain + 1) * 0.5 ** (3 * rank / each.family.places) for rank, each in pairs
    }
    order = sorted(claims, key=claims.__getitem__, reverse=True)
    portable = [each for each in order if each.view.needs == "features"]
    fixed = [each for each in order if each.family.learner is None]
    return list(dict.fromkeys(order[:count] + portable[:2] + fixed[:1]))


def _next_points(attempts: list[Attempt]) -> list[tuple[Family, Hashable]]:
    """The untried points around the best attempt of the best family that still has some."""
    tried = {(each.family, each.point) for each in attempts}
    for leader in promising(attempts, 1):
        nearby = [(leader.family, point) for point in leader.family.around(leader.point)]
        if untried := [entry for entry in nearby if entry not in tried]:
            return untried
    return []

"""Try every family's starting points, climb within those that show promise, and refit the best."""

from collections import Counter
from collections.abc import Hashable, Sequence

from graphgoblin.auto.attempts import Attempt, Family, Split, attempt
from graphgoblin.auto.budget import FEW_LABELS, LARGE_GRAPH
from graphgoblin.runtime.threads import parallel_map

# An attempt shows promise if it has this share of the best gain, and this many nats of its own.
_PROMISING_SHARE = 0.45
PROMISING_GAIN = 8.0


def search(families: Sequence[Family], split: Split) -> tuple[list[Attempt], list[Attempt]]:
    """The attempts that were fitted on all the split's labels, and those fitted on a pilot's."""
    budget, bulky = split.budget, split.space.backend.size >= LARGE_GRAPH
    count = max(budget.pilot_labels, 10 * split.labels.contrast.shape[1])
    is_whole = (
        len(split.space.shown.nodes) <= 1.5 * count or len(split.space.shown.nodes) <= FEW_LABELS
    )
    pilot = split if is_whole else split.first(count)
    attempts: list[Attempt] = []
    queue = [(family, point) for family in families for point in family.starts]
    most = len(queue) + budget.refinements * (4 if split.space.schema else 1)
    while queue:
        attempts += parallel_map(
            lambda entry: attempt(*entry, pilot, tune=False), queue, bulky=bulky
        )
        queue = _next_points(attempts)[: most - len(attempts)]

    winners = (
        promising(attempts, 2)[: budget.promotions]
        if is_whole
        else _finalists(attempts, budget.promotions)
    )
    refits = parallel_map(
        lambda won: attempt(won.family, won.point, split, tune=True), winners, bulky=bulky
    )
    losers = [each for each in attempts if each not in winners]
    return (refits + losers, []) if is_whole else (refits, losers)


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
    """
    pairs = ranked(attempts)
    claims = {
        each: (each.score.gain + 1) * 0.5 ** (3 * rank / each.family.places) for rank, each in pairs
    }
    order = sorted(claims, key=claims.__getitem__, reverse=True)
    portable = [each for each in order if each.view.needs == "features"]
    return list(dict.fromkeys(order[:count] + portable[:2]))


def _next_points(attempts: list[Attempt]) -> list[tuple[Family, Hashable]]:
    """The untried points around the best attempt of the best family that still has some."""
    tried = {(each.family, each.point) for each in attempts}
    for leader in promising(attempts, 1):
        nearby = [(leader.family, point) for point in leader.family.around(leader.point)]
        if untried := [entry for entry in nearby if entry not in tried]:
            return untried
    return []

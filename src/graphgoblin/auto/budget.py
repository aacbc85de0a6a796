"""Bounds on work. They count operations and not seconds, so results are reproducible."""

from dataclasses import dataclass, replace

from graphgoblin.graph.graph import LARGE_GRAPH

FEW_LABELS = 400
"""Up to this many, each fold is predicted by a whole fit of its own, and no trees are grown."""
SAMPLED_NODES = 1536
"""Unlabelled nodes that show how a view's rows vary."""
COMPARED_NODES = 384
"""Those of them on which the experts' agreement is measured."""
SKETCHED_NODES = 50_000
_MOST_KERNEL_VALUES = 1e9


@dataclass(frozen=True)
class Budget:
    fitted_labels: int = 32768
    kernel_labels: int = 3000
    pilot_labels: int = 512
    """With many more labels, every candidate is first fitted on this many."""
    promotions: int = 8
    """How many candidates are then fitted on all labels, with their penalty tuned."""
    sketch_width: int = 128
    hop_pairs: float = 3e7
    """Pairs of nodes that a pass over hop shells may visit, unless `hop_ball` allows more."""
    hop_ball: int = 1500
    """Nodes that it may visit from each node."""
    most_hops: int = 24
    refinements: int = 12
    trees: int = 400
    depth: int = 4
    """Further rounds of trees, each on the last round's predictions."""
    depth_labels: int = 1000
    """They need this many, as they learn from forests that saw only three fifths of them."""
    paths: int = 160
    path_edges: float = 2e8
    """Edges that the paths of the first pass may cross in all, beyond the shortest twelve paths."""
    dated_labels: int = 60_000
    """Dated examples repeat each other and no kernel is fitted on them, so more are taken."""
    dated_pilot: int = 8000

    def for_dates(self) -> "Budget":
        """The joint experts read all that a single view does, so few of those are promoted."""
        labels = {"fitted_labels": self.dated_labels, "pilot_labels": self.dated_pilot}
        return replace(
            self, **labels, promotions=self.promotions // 4, refinements=self.refinements // 2
        )

    def fitted(self, labels: int, outputs: int) -> int:
        return min(labels, max(self.fitted_labels, 40 * outputs))

    def compared_labels(self, nodes: int) -> int:
        """A kernel is fitted on no more labels than every node can be compared with."""
        return min(self.kernel_labels, max(int(_MOST_KERNEL_VALUES / nodes), FEW_LABELS))


EFFORTS = {
    "fast": Budget(
        fitted_labels=2048,
        kernel_labels=1000,
        pilot_labels=256,
        promotions=4,
        sketch_width=56,
        hop_pairs=3e6,
        hop_ball=700,
        most_hops=16,
        refinements=4,
        trees=100,
        depth=0,
        paths=40,
        path_edges=2e7,
        dated_labels=20_000,
        dated_pilot=3000,
    ),
    "default": Budget(),
    "thorough": Budget(
        fitted_labels=131072,
        kernel_labels=6000,
        pilot_labels=2048,
        promotions=14,
        hop_pairs=3e8,
        hop_ball=10_000,
        most_hops=48,
        refinements=30,
        trees=1000,
        depth=8,
        paths=600,
        path_edges=2e9,
        dated_labels=400_000,
        dated_pilot=20_000,
    ),
}


def fold_count(labels: int) -> int:
    """With very few labels, hiding a fifth of them would make the estimate too low."""
    return min(labels, 10) if labels <= 50 else 5


def expert_limits(nodes: int) -> tuple[int, float]:
    """How many experts are kept, and the least share of the weight for which one is.

    Applying an expert takes passes over the graph, which on a large one is most of the work.
    """
    return (12, 0.015) if nodes < LARGE_GRAPH else (4, 0.08)

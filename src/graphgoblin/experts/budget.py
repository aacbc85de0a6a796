"""Bounds on work. They count operations and not seconds, so results are reproducible."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    fitted_labels: int = 8192
    kernel_labels: int = 3000
    pilot_labels: int = 512
    """With many more labels, every candidate is first fitted on this many."""
    promotions: int = 7
    """How many of those are then fitted on all."""
    unlabelled_sample: int = 1536
    sketch_width: int = 128
    hop_pairs: float = 3e7
    """Pairs of nodes that a pass over hop shells may visit, unless `hop_ball` allows more."""
    hop_ball: int = 1500
    """Nodes that it may visit from each node."""
    most_hops: int = 24
    refinements: int = 12


EFFORTS = {
    "fast": Budget(
        fitted_labels=2048,
        kernel_labels=1000,
        pilot_labels=256,
        promotions=4,
        unlabelled_sample=512,
        sketch_width=56,
        hop_pairs=3e6,
        hop_ball=700,
        most_hops=16,
        refinements=4,
    ),
    "default": Budget(),
    "thorough": Budget(
        fitted_labels=32768,
        kernel_labels=6000,
        pilot_labels=2048,
        promotions=14,
        hop_pairs=3e8,
        hop_ball=10_000,
        most_hops=48,
        refinements=30,
    ),
}

"""Linear maps on node signals, and their range."""

from graphgoblin.operators._sparse import compressed, products
from graphgoblin.operators.device import gram, multiply
from graphgoblin.operators.hops import Shells, affordable_horizon, gauss, hop_distances
from graphgoblin.operators.operator import Basis, Operator, apply_together
from graphgoblin.operators.ranges import DistanceSample
from graphgoblin.operators.series import Chebyshev, Powers, heat, high_pass, page_rank, walk
from graphgoblin.operators.step import Step

__all__ = [
    "Basis",
    "Chebyshev",
    "DistanceSample",
    "Operator",
    "Powers",
    "Shells",
    "Step",
    "affordable_horizon",
    "apply_together",
    "compressed",
    "gauss",
    "gram",
    "heat",
    "high_pass",
    "hop_distances",
    "multiply",
    "page_rank",
    "products",
    "walk",
]

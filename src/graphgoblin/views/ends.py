"""Views of examples that are edges, which read both of their ends at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.graph.database import EDGE_KEYS
from graphgoblin.operators import multiply, walk
from graphgoblin.operators.pruned import largest, product_at
from graphgoblin.runtime.stored import stored
from graphgoblin.views.description import Named, Place, Run
from graphgoblin.views.hop import Hop
from graphgoblin.views.labels import LabelView
from graphgoblin.views.paths import place_along, route
from graphgoblin.views.view import Source, View
from graphgoblin.views.workspace import Workspace

_RANK, _SWEEPS, _PENALTY, _EFFECT_PENALTY = 8, 5, 10.0, 3.0
_MOST_OUTPUTS, _MOST_NEIGHBOURS, _TURNS = 8, 512, 4


@stored("view.end_links/1")
@dataclass(frozen=True)
class EndLinks(View):
    """Each end's number of edges and, within one table, their shared nodes and returned edges."""

    name = "links of the ends"
    meaning = "how many links its ends have, and share"
    reads = "structure"
    operators = (walk(2),)
    needs_whole_graph = True

    def signal(self, space: Workspace) -> Matrix:
        starts, ends, shape, one_table = _ends(space)
        out, into = np.bincount(starts, minlength=shape[0]), np.bincount(ends, minlength=shape[1])
        counts = [out[starts], into[ends]]
        if one_table:
            pairs = sparse.csr_array((np.ones(len(starts), np.float32), (starts, ends)), shape)
            links = (pairs + pairs.T).sign()
            pairs.data = product_at(links, largest(links, _MOST_NEIGHBOURS), pairs)[:, 0]
            counts += [into[starts], out[ends], pairs[starts, ends], links.sum(axis=1)[ends]]
            returned = np.bincount(twins := space.database.relation(EDGE_KEYS[2]).ends)[twins] > 1
            shares = np.bincount(starts, returned, shape[0]) / (np.stack([out, into]) + 1)
            counts[-1] = 10 * counts[-2] / np.minimum(counts[-1], links.sum(axis=1)[starts])
            counts += [5 * returned, *(5 * shares[:, starts]), *(5 * shares[:, ends])]
        return np.log1p(np.column_stack(counts), dtype=np.float32) / 4


@stored("view.end_labels/1")
@dataclass(frozen=True)
class EndLabels(LabelView):
    """The shown labels as y ≈ a(source) + b(target) + p(source) · q(target), and their spread.

    The effects a and b tell a harsh source from a poor target, and p · q is a matter of taste.
    """

    name = "labels at the ends"
    operators = (walk(2),)
    reach = 1 << 30
    needs_whole_graph = True

    def columns(self, space: Workspace) -> Iterator[Run]:
        outputs, roles = min(space.shown.matrix.shape[1], _MOST_OUTPUTS), 1 + _ends(space)[3]
        paths = [(Hop(key, False), Hop(key, True)) for key in EDGE_KEYS]
        *ends, pair = (place_along(space, path, route(space, path), False) for path in paths)
        yield from (Named(roles * (outputs + 5), end, "the labels", "labels") for end in ends)
        yield from (Named(outputs + 1, end, "the labels of like edges", "labels") for end in ends)
        yield Named(outputs + 1, pair, "the labels", "labels")
        yield Named(1, Place(), "the labels between like sources and like targets", "labels")

    def rows(self, space: Workspace) -> Matrix:
        """An edge reads the other folds and, if folds are random, most of its own."""
        shown, readable = space.shown, space.readable
        choices, places = np.unique(readable, axis=0, return_inverse=True)
        order = np.arange(len(readable)) - space.sampled  # Among the labels.
        turns = _TURNS if shown.folds.allow_leave_one_out else 1
        pieces, spans = [], []
        for place, flags in enumerate(choices):
            own = places == place
            fold = shown.flags & ~flags
            for turn in range(turns if fold.any() else 1):
                rows = np.flatnonzero(own & (order % turns == turn) if fold.any() else own)
                others = (np.arange(len(shown.nodes)) % turns != turn) & fold[shown.folds.numbers]
                mask = flags[shown.folds.numbers] | others
                pieces.append(self._read(space, flags, mask, space.nodes[rows]))
                spans.append(rows)
        return np.vstack(pieces)[np.argsort(np.concatenate(spans))]

    def source(self, space: Workspace) -> Source:
        shown, everything = space.shown, space.numbers()
        read = partial(self._read, space, shown.flags, shown.mask, everything)
        return np.asarray, [space.cached((self, shown.key, shown.visible), read)]

    def _read(self, space: Workspace, flags: Vector, mask: Vector, asked: Indices) -> Matrix:
        """From the labels in `mask`. The factors cost most, and read whole folds, by `flags`."""
        shown, (starts, ends, shape, one_table) = space.shown, _ends(space)
        contrast = shown.link.contrast(shown.matrix - shown.link.mean)[:, :_MOST_OUTPUTS]

        def known(mask: Vector) -> tuple[tuple[Indices, Indices], Matrix]:
            return (starts[shown.nodes[mask]], ends[shown.nodes[mask]]), contrast[mask]

        def factors() -> list[Matrix]:
            pairs, labels = known(flags[shown.folds.numbers])
            return _factors(pairs, shape, _effects(pairs, shape, labels)[1][:, -1])

        pairs, labels = known(mask)
        effects, parts = _effects(pairs, shape, labels)[0], []
        roles = [
            np.hstack([effect, _spread(nodes, len(effect), labels[:, -1])])
            for effect, nodes in zip(effects, pairs, strict=True)
        ]
        for role, nodes in zip(roles, (starts[asked], ends[asked]), strict=True):
            parts += [each[nodes] for each in (roles if one_table else [role])]
        twins = space.database.relation(EDGE_KEYS[2]).ends
        returned = np.bincount(twins)[twins] > 1
        for groups, doubt in ((2 * starts + returned, 1), (2 * ends + returned, 1), (twins, 1e-3)):
            sums = _by_node(groups[shown.nodes[mask]], groups.max() + 1)
            counts = sums.sum(axis=1)[:, None]
            parts.append(
                np.hstack([sums @ labels / (counts + doubt), np.log1p(counts)])[groups[asked]]
            )
        left, right = space.cached((self, shown.key, flags.tobytes()), factors)
        parts.append(np.einsum("ij,ij->i", left[starts[asked]], right[ends[asked]])[:, None])
        return np.hstack(parts, dtype=np.float32)


def _ends(space: Workspace) -> tuple[Indices, Indices, tuple[int, int], bool]:
    """Each edge's source and target, the sizes of their tables, and whether those are one."""
    first, second = keys = [space.database.relation(name) for name in EDGE_KEYS[:2]]
    starts, ends = (np.zeros(space.backend.size, np.int32) for _ in keys)
    starts[first.starts], ends[second.starts] = first.ends, second.ends
    rows, columns = (space.database.table(each.target).size for each in keys)
    return starts, ends, (rows, columns), first.target == second.target


def _by_node(nodes: Indices, size: int) -> Sparse:
    """It sums the edges' rows at each node."""
    count = len(nodes)
    return sparse.csr_array((np.ones(count, np.float32), (nodes, np.arange(count))), (size, count))


def _effects(
    ends: tuple[Indices, Indices], shape: tuple[int, int], labels: Matrix
) -> tuple[list[Matrix], Matrix]:
    """The ridge fit of a(source) + b(target), by backfitting, and what it leaves of the labels."""
    sums, rest = list(map(_by_node, ends, shape)), labels.astype(np.float32)
    effects = [np.zeros((size, labels.shape[1]), np.float32) for size in shape]
    for side in (1, 0) * _SWEEPS:
        rest += effects[side][ends[side]]
        effects[side] = sums[side] @ rest / (sums[side].sum(axis=1)[:, None] + _EFFECT_PENALTY)
        rest -= effects[side][ends[side]]
    return effects, rest


def _spread(nodes: Indices, size: int, labels: Vector) -> Matrix:
    """At each node: the labels' least, greatest, mean, standard deviation and log count, or 0."""
    least, most = np.full(size, np.inf, labels.dtype), np.full(size, -np.inf, labels.dtype)
    np.minimum.at(least, nodes, labels)
    np.maximum.at(most, nodes, labels)
    counts = np.bincount(nodes, minlength=size)
    mean, square = (
        np.bincount(nodes, labels**power, size) / np.maximum(counts, 1) for power in (1, 2)
    )
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    return np.nan_to_num(
        np.column_stack([least, most, mean, spread, np.log1p(counts) / 2]), posinf=0, neginf=0
    )


def _factors(ends: tuple[Indices, Indices], shape: tuple[int, int], values: Vector) -> list[Matrix]:
    """P and Q with values ≈ P Qᵀ at those entries, by alternating ridge regressions."""
    random = np.random.default_rng(0)
    factors = [random.standard_normal((size, _RANK), np.float32) for size in shape]
    matrices = [sparse.csr_array((each, ends), shape) for each in (np.ones_like(values), values)]
    sides = matrices, [each.T.tocsr() for each in matrices]
    for side in (0, 1) * _SWEEPS:
        (counts, sums), other = sides[side], factors[1 - side]
        squares = (other[:, :, None] * other[:, None, :]).reshape(len(other), -1)
        grams = multiply(counts, squares).reshape(-1, _RANK, _RANK)
        grams += np.float32(_PENALTY) * np.eye(_RANK, dtype=np.float32)
        solved: Matrix = np.linalg.solve(grams, multiply(sums, other)[:, :, None])
        factors[side] = solved[:, :, 0]
    return factors

"""The heavy arithmetic, and the one place to move it to other hardware.

Operators and experts say what to compute; the current `Device` computes it. This one is the CPU.
"""

from __future__ import annotations

from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np

from graphgoblin.graph import Features, Indices, Matrix, Vector
from graphgoblin.operators._cholesky import inverse_root
from graphgoblin.operators._instructions import LANES
from graphgoblin.operators._sparse import gather, scale_rows
from graphgoblin.operators.step import Transition
from graphgoblin.runtime.threads import blocks, parallel_map

_ROWS = 1 << 12
_CACHE_LINE = 64


class Walker:
    """Steps signals along a transition. Between `load` and `read` they stay on the device."""

    def __init__(self, transition: Transition, dtype: np.dtype) -> None:
        self._transition, self._dtype = transition, dtype
        self._scale, self._entry = transition.scale.astype(dtype), transition.entry.astype(dtype)
        self._all, self._exit = np.arange(len(self._scale)), 1 / self._entry

    def zeros(self, width: int) -> Any:
        """Rows are padded to whole vectors, and start on a cache line."""
        shape = (len(self._scale), -(-width // LANES) * LANES)
        room = np.zeros(shape[0] * shape[1] + _CACHE_LINE, self._dtype)
        skip = -room.ctypes.data % _CACHE_LINE // room.itemsize
        return room[skip : skip + shape[0] * shape[1]].reshape(shape)

    def load(self, signal: Matrix) -> Any:
        state = self.zeros(signal.shape[1])
        scale_rows(np.ascontiguousarray(signal), self._all, self._entry, signal.shape[1], state)
        return state

    def advance(
        self, state: Any, out: Any, factor: float, keep: float, plus: tuple[Any, Vector] | None
    ) -> None:
        """out ← factor M state + keep out + plus[0] diag(plus[1])."""
        matrix, loop = self._transition.matrix, self._transition.loop
        gather(matrix, state, out, self._scale, factor=factor, loop=loop, keep=keep, plus=plus)

    def read(self, state: Any, width: int, nodes: Indices | slice = slice(None)) -> Matrix:
        nodes = self._all[nodes]
        signal = np.empty((len(nodes), width), self._dtype)
        scale_rows(state, nodes, self._exit, width, signal)
        return signal


class Device:
    def walker(self, transition: Transition, dtype: np.dtype) -> Walker:
        return Walker(transition, dtype)

    def multiply(self, matrix: Features, signal: Matrix) -> Matrix:
        """matrix @ signal, for a sparse or dense matrix, in the signal's type."""
        signal = np.require(signal, requirements=["C_CONTIGUOUS", "WRITEABLE"])
        out = np.empty((matrix.shape[0], signal.shape[1]), signal.dtype)
        if isinstance(matrix, np.ndarray):
            pieces = blocks(len(out), max(256, (1 << 26) // max(signal.size, 1)))
            parallel_map(lambda rows: np.matmul(matrix[rows], signal, out=out[rows]), pieces)
        elif signal.shape[1]:
            gather(matrix, signal, out, np.ones(len(out), signal.dtype))
        return out

    def gram(self, left: Matrix, right: Matrix) -> Matrix:
        """leftᵀ right. Blocks of rows are multiplied as they are, and added in float64."""
        total = np.zeros((left.shape[1], right.shape[1]))
        for batch in blocks(len(left), 32 * _ROWS):
            pieces = blocks(batch.stop - batch.start, _ROWS)
            total += sum(parallel_map(partial(_product, left[batch], right[batch]), pieces))
        return total

    def inverse_root(self, matrix: Matrix) -> Matrix | None:
        """The R with RᵀR = matrix⁻¹, or None if `matrix`, which it destroys, is not definite."""
        return inverse_root(matrix)


def _product(left: Matrix, right: Matrix, rows: slice) -> Matrix:
    return left[rows].T @ right[rows]


device: ContextVar[Device] = ContextVar("device", default=Device())  # noqa: B039


def multiply(matrix: Features, signal: Matrix) -> Matrix:
    """matrix @ signal on the current device."""
    return device.get().multiply(matrix, signal)


def gram(left: Matrix, right: Matrix) -> Matrix:
    """leftᵀ right on the current device."""
    return device.get().gram(left, right)

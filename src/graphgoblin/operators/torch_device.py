"""The heavy arithmetic in torch, for a GPU."""

import threading
import warnings
import weakref
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Indices, Matrix, Sparse, Vector
from graphgoblin.operators.device import Device, Walker
from graphgoblin.operators.step import Transition
from graphgoblin.runtime.tensors import plain_torch
from graphgoblin.runtime.threads import blocks

_VALUES_AT_ONCE = 1 << 26
_FLOAT32_ROWS = 1 << 13
_starting = threading.Lock()

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", module=__name__)


def cuda(name: str) -> Device:
    """The device "cuda" or "cuda:N", if there is one."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    number = name.partition(":")[2]
    if int(number or 0) >= count:
        cause = f"PyTorch finds {count or 'no'} CUDA device{'s' * (count != 1)}, numbered from 0"
        if not count:
            cause = f"PyTorch {torch.__version__} finds no GPU, or was built without CUDA"
        raise InputError(f"There is no device '{name}': {cause}. Use the device 'cpu'.")
    # Each thread has a current device of its own, so take the caller's now.
    return TorchDevice(f"cuda:{int(number or torch.cuda.current_device())}")


class TorchDevice(Device):
    """Takes and returns NumPy arrays. A sparse matrix stays on the device while it lives."""

    def __init__(self, name: str) -> None:
        self._name, self._lock = name, threading.Lock()
        self._kept: dict[tuple[int, np.dtype], tuple[weakref.ref[Sparse], Tensor]] = {}
        # Torch loads CUDA's solvers at their first use, and fails if two threads get there at once.
        with _starting, plain_torch():
            torch.linalg.cholesky_ex(torch.eye(2, device=name))

    def walker(self, transition: Transition, dtype: np.dtype) -> Walker:
        return _TorchWalker(self, transition, dtype)

    def multiply(self, matrix: Features, signal: Matrix) -> Matrix:
        right = self.tensor(signal)
        if not isinstance(matrix, np.ndarray):
            return _array(self.sparse(matrix, signal.dtype) @ right)
        out = np.empty((len(matrix), signal.shape[1]), signal.dtype)
        for rows in blocks(len(out), _VALUES_AT_ONCE // max(*signal.shape, 1)):
            out[rows] = _array(self.tensor(matrix[rows], signal.dtype) @ right)
        return out

    def gram(self, left: Matrix, right: Matrix) -> Matrix:
        total = self.tensor(np.zeros((left.shape[1], right.shape[1])))
        dtype = np.result_type(left, right)
        for rows in blocks(len(left), _FLOAT32_ROWS):
            block = self.tensor(left[rows], dtype)
            total += block.T @ (block if right is left else self.tensor(right[rows], dtype))
        return _array(total)

    def inverse_root(self, matrix: Matrix) -> Matrix | None:
        lower, failed = torch.linalg.cholesky_ex(self.tensor(matrix))
        if failed:
            return None
        identity = torch.eye(len(lower), dtype=lower.dtype, device=self._name)
        return _array(torch.linalg.solve_triangular(lower, identity, upper=False))

    def tensor(self, array: Matrix, dtype: np.dtype | None = None) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array, dtype), device=self._name)

    def sparse(self, matrix: Sparse, dtype: np.dtype) -> Tensor:
        with self._lock:
            # An id is used again once its matrix is gone.
            self._kept = {key: kept for key, kept in self._kept.items() if kept[0]() is not None}
            if (key := (id(matrix), dtype)) not in self._kept:
                self._kept[key] = weakref.ref(matrix), self._compressed(matrix, dtype)
            return self._kept[key][1]

    def _compressed(self, matrix: Sparse, dtype: np.dtype) -> Tensor:
        matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
        starts, columns = self.tensor(matrix.indptr), self.tensor(matrix.indices)
        values = self.tensor(matrix.data, dtype)
        return torch.sparse_csr_tensor(
            starts, columns, values, matrix.shape, device=self._name, check_invariants=False
        )


class _TorchWalker(Walker):
    def __init__(self, device: TorchDevice, transition: Transition, dtype: np.dtype) -> None:
        self._device, self._dtype, self._loop = device, dtype, float(transition.loop)
        self._matrix = device.sparse(transition.matrix, dtype)
        self._row_scale = device.tensor(transition.scale[:, None], dtype)
        self._row_entry = device.tensor(transition.entry[:, None], dtype)

    def zeros(self, width: int) -> Tensor:
        return self._row_scale.new_zeros((len(self._row_scale), width))

    def load(self, signal: Matrix) -> Tensor:
        return self._device.tensor(signal, self._dtype).mul_(self._row_entry)

    def advance(
        self, state: Any, out: Any, factor: float, keep: float, plus: tuple[Any, Vector] | None
    ) -> None:
        sums = torch.addmm(state, self._matrix, state, beta=self._loop)
        out.mul_(keep).addcmul_(sums, self._row_scale, value=factor)
        if plus is not None:
            out.addcmul_(plus[0], self._device.tensor(plus[1], self._dtype))

    def read(self, state: Any, width: int, nodes: Indices | slice = slice(None)) -> Matrix:
        rows = nodes if isinstance(nodes, slice) else self._device.tensor(nodes, np.dtype(np.int64))
        return _array(state[rows] / self._row_entry[rows])


def _array(tensor: Tensor) -> Matrix:
    return tensor.contiguous().cpu().numpy()

"""Keeps the state of the caller's torch, and its errors, out of our work."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from graphgoblin.errors import InputError

# Torch's allocator, the driver and CUDA's libraries each have their own words for it.
_OUT_OF_MEMORY = re.compile(r"CUDA (error: )?out of memory|CU[A-Z]+_STATUS_ALLOC_FAILED")


@contextmanager
def full_precision() -> Iterator[None]:
    """Run the body with products of float32 in float32, not TF32. The setting is process-wide."""
    with ExitStack() as undo:
        if hasattr(torch := sys.modules.get("torch"), "set_float32_matmul_precision"):
            _keep_float32(torch, undo)
        yield


def _keep_float32(torch: Any, undo: ExitStack) -> None:
    """From 2.9, each backend has a setting of its own too, and the older one is then not read."""
    backends: Any = torch.backends.cuda.matmul, getattr(torch.backends.mkldnn, "matmul", None)
    newer = {each: each.fp32_precision for each in backends if hasattr(each, "fp32_precision")}
    if newer and {*newer.values()} <= {"none", "ieee"}:
        return
    for backend, precision in newer.items():
        undo.callback(setattr, backend, "fp32_precision", precision)
    with suppress(RuntimeError):  # The caller has used the newer settings alone.
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
    for backend in newer:
        backend.fp32_precision = "ieee"


@contextmanager
def plain_torch() -> Iterator[None]:
    """Run the body outside any autocast or inference mode, and explain a full GPU."""
    with ExitStack() as modes:
        if sys.modules.get("torch"):  # Otherwise the caller cannot have set a mode.
            import torch

            modes.enter_context(torch.inference_mode(False))
            with suppress(TypeError):  # Before 2.4 it takes no device. We use no torch so old.
                for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
                    modes.enter_context(torch.autocast(device, enabled=False))
        try:
            yield
        except RuntimeError as error:
            if not _OUT_OF_MEMORY.search(str(error)):
                raise
            raise InputError(
                "The GPU ran out of memory. Free some of it, use fewer threads or the effort "
                "'fast', or use the device 'cpu'."
            ) from None

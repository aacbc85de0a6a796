"""Keeps the state of the caller's torch, and its errors, out of our work."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from graphgoblin.errors import InputError

# Torch's allocator, the driver and CUDA's libraries each have their own words for it.
_OUT_OF_MEMORY = re.compile(r"CUDA (error: )?out of memory|CU[A-Z]+_STATUS_ALLOC_FAILED")


@contextmanager
def plain_torch() -> Iterator[None]:
    """Run the body outside any autocast or inference mode, and explain a full GPU."""
    with ExitStack() as modes:
        if sys.modules.get("torch"):  # Otherwise the caller cannot have set a mode.
            import torch

            modes.enter_context(torch.inference_mode(False))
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

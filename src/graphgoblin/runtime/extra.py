"""Torch is an extra, which the linear methods do without."""

from importlib.util import find_spec

from graphgoblin.errors import InputError


def require_torch(purpose: str) -> None:
    """Say how to install the extra, unless it is there. Call it before importing torch."""
    if not (find_spec("torch") and find_spec("torch_geometric")):
        raise InputError(
            f'{purpose} needs PyTorch and PyG. In a checkout, run: pip install ".[torch]"'
        )

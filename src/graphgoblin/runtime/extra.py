"""The extras, which a plain prediction does without. Ask for one before importing it."""

from importlib.util import find_spec

from graphgoblin.errors import InputError


def require(purpose: str, title: str, extra: str, *modules: str) -> None:
    """Say how to install the `extra`, unless its `modules` are there."""
    if not all(map(find_spec, modules)):
        raise InputError(f'{purpose} needs {title}. In a checkout, run: pip install ".[{extra}]"')


def require_torch(purpose: str) -> None:
    require(purpose, "PyTorch and PyG", "torch", "torch", "torch_geometric")

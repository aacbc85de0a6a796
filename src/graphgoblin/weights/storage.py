"""Mixers' weights as safetensors, with a header that says what they are and how they were made."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError, safe_open

from graphgoblin.errors import InputError
from graphgoblin.graph import Matrix
from graphgoblin.runtime.drafts import write_together

VERSION = 1
# One entry holds the whole header: several would be written in an order that varies.
_ENTRY = "graphgoblin"
_REMEDY = "Make one with `graphgoblin train`, or leave the weights out to use the shipped ones."


@dataclass(frozen=True, eq=False)
class Weights:
    kind: str
    """The name of the method whose mixer this is."""
    tensors: Mapping[str, Matrix]
    recipe: Mapping[str, Any]
    """What it takes to train them again, in values that JSON can hold."""


def save(weights: Weights, path: Path) -> None:
    """Write the file whole or not at all. The same weights give the same bytes."""
    header = {
        "version": VERSION,
        "kind": weights.kind,
        "recipe": weights.recipe,
        "sha256": _digest(weights.tensors),
    }
    content = safetensors.numpy.save(dict(weights.tensors), {_ENTRY: json.dumps(header)})
    write_together({path: lambda draft: draft.write_bytes(content)})


def load(path: Path) -> Weights:
    """Read and check a file that `save` wrote."""
    if not path.is_file():
        raise InputError(f"There is no weights file at {path}. {_REMEDY}")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[_ENTRY])
            newer = header["version"] > VERSION
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if not newer and header["sha256"] == _digest(tensors):
            return Weights(header["kind"], tensors, header["recipe"])
    except (SafetensorError, OSError, KeyError, TypeError, ValueError):
        newer = False
    if newer:
        raise InputError(f"{path} was written by a newer graphgoblin. Upgrade, or train it again.")
    raise InputError(f"{path} is damaged, or is not a graphgoblin weights file. {_REMEDY}")


def tensors_for(kind: str, path: Path | None) -> Mapping[str, Matrix]:
    """The tensors of the method `kind`, from `path` or else from the shipped file."""
    weights = load(path or Path(__file__).with_name(f"{kind}.safetensors"))
    if weights.kind != kind:
        raise InputError(
            f"{path} holds weights for the method '{weights.kind}', not '{kind}'. "
            "Choose that method, or another file."
        )
    return weights.tensors


def _digest(tensors: Mapping[str, Matrix]) -> str:
    return hashlib.sha256(safetensors.numpy.save(dict(tensors))).hexdigest()

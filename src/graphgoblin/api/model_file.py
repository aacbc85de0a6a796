"""A model as one safetensors file: its arrays, and JSON that says how they fit together.

The JSON lists the objects, each after its parts and each once, however many others refer to it.
Only the classes in `runtime.stored` can be built from it, so loading runs no code of the file's.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open
from scipy import sparse

from graphgoblin.api.upgrades import Record, upgraded
from graphgoblin.errors import InputError
from graphgoblin.graph import Matrix
from graphgoblin.runtime.drafts import write_together
from graphgoblin.runtime.stored import CLASSES, TAGS

VERSION = 2
_ENTRY = "graphgoblin model"
# The list is a tensor, as safetensors limits the size of its header.
_OBJECTS = "objects"
_SPARSE = {"csr": sparse.csr_array, "csc": sparse.csc_array}
# What Python raises over a value of the wrong type, shape or depth.
_MISFITS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    RuntimeError,
    StopIteration,
    TypeError,
    ValueError,
)


class _UnknownTagError(Exception):
    """An intact file holds something that only a later release knows."""


def write(value: Any, path: Path) -> None:
    """Whole or not at all. The same model gives the same bytes."""
    tensors = _flattened(value)
    header = json.dumps({"version": VERSION, "sha256": _digest(tensors)})
    content = safetensors.numpy.save(tensors, {_ENTRY: header})
    write_together({path: lambda draft: draft.write_bytes(content)})


def read(path: Path, kind: Any) -> Any:
    """The object of that `kind` which `write` wrote."""
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. Make one with `graphgoblin fit`.")
    newer = False
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[_ENTRY])
            newer = header["version"] > VERSION
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        intact = not newer and header["sha256"] == _digest(tensors)
        if intact and isinstance(value := _built(_records(tensors), {}), kind):
            return value
    except _UnknownTagError:
        newer = True
    except (SafetensorError, OSError, MemoryError, *_MISFITS):
        pass
    if newer:
        raise InputError(f"{path} was written by a newer graphgoblin. Upgrade, or fit it again.")
    raise InputError(
        f"{path} is damaged, or is not a graphgoblin model. Copy it again, or make one with "
        "`graphgoblin fit`."
    )


@contextmanager
def blamed(path: Path | None) -> Iterator[None]:
    """For the use of a model from `path`, if any, which may have been given a new checksum."""
    try:
        yield
    except _MISFITS as error:
        if path is None or isinstance(error, InputError):
            raise
        raise InputError(
            f"The parts of the model {path} do not fit together ({type(error).__name__}). If it "
            "was edited, make it again with `graphgoblin fit`. If not, please report this as a bug."
        ) from error


def _flattened(root: Any) -> dict[str, Matrix]:
    tensors: dict[str, Matrix] = {}
    objects: list[tuple[str, Any]] = []
    seen: dict[int, tuple[int, Any]] = {}  # It keeps each object, so that its id is not reused.

    def reference(value: Any) -> Any:
        """A plain value as it is, and any other as [its place in the list]."""
        if value is None or isinstance(value, str) or type(value) in (bool, int, float):
            return value
        if id(value) not in seen:
            objects.append(described(value))
            seen[id(value)] = len(objects) - 1, value
        return [seen[id(value)][0]]

    def described(value: Any) -> tuple[str, Any]:
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            # The order in memory decides how a product is rounded.
            if value.flags.f_contiguous and not value.flags.c_contiguous:
                return "transpose", [reference(value.T)]
            tensors[name := str(len(objects))] = np.asarray(value, order="C")
            return "scalar" if isinstance(value, np.generic) else "array", name
        if isinstance(value, tuple | list):
            return "tuple", list(map(reference, value))
        if isinstance(value, dict):
            return "dict", {name: reference(item) for name, item in value.items()}
        if sparse.issparse(value) and value.format in _SPARSE:
            parts = value.data, value.indices, value.indptr, *map(int, value.shape)
            return value.format, list(map(reference, parts))
        if tag := TAGS.get(type(value)):
            kept = [field.name for field in fields(value) if field.init]
            return tag, {field: reference(getattr(value, field)) for field in kept}
        raise InputError(
            f"Cannot save a model that holds a {type(value).__name__}, such as an operator of your "
            "own: a model file holds no code. Fit without it, or keep the model in memory."
        )

    reference(root)
    return tensors | {_OBJECTS: np.frombuffer(json.dumps(objects).encode(), np.uint8)}


def _records(tensors: Mapping[str, Matrix]) -> Any:
    """The file's content as plain data, brought up to date."""
    built: list[Any] = []

    def part(reference: Any) -> Any:
        return built[reference[0]] if isinstance(reference, list) else reference

    for kind, content in json.loads(tensors[_OBJECTS].tobytes()):
        value: Any
        if isinstance(content, str):
            value = tensors[content] if kind == "array" else tensors[content][()]
        elif isinstance(content, dict):
            value = {name: part(each) for name, each in content.items()}
            value = value if kind == "dict" else upgraded(kind, value)
        elif kind == "transpose":
            value = np.transpose(part(content[0]))
        else:
            value = tuple(map(part, content))
            if kind != "tuple":
                value = _SPARSE[kind](value[:3], shape=value[3:])
                value.check_format(full_check=True)
        built.append(value)
    return built[-1]


def _built(value: Any, done: dict[int, Any]) -> Any:
    """With each record made into its class. A part is built once, however many refer to it."""
    if not isinstance(value, tuple | dict | Record):
        return value
    if id(value) not in done:
        if isinstance(value, tuple):
            done[id(value)] = tuple(_built(each, done) for each in value)
        elif isinstance(value, dict):
            done[id(value)] = {name: _built(each, done) for name, each in value.items()}
        elif value.tag in CLASSES:
            done[id(value)] = _checked(CLASSES[value.tag](**_built(value.fields, done)))
        else:
            raise _UnknownTagError(value.tag)
    return done[id(value)]


def _checked(value: Any) -> Any:
    """A wrong number fails as the model is applied, but a wrong name only once it is printed."""
    for field in fields(value):
        if field.type in (str, "str") and not isinstance(getattr(value, field.name), str):
            raise TypeError(field.name)
    return value


def _digest(tensors: Mapping[str, Matrix]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.data)
    return digest.hexdigest()

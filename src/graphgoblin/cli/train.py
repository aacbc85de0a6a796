"""`graphgoblin train`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from graphgoblin.errors import InputError

# Each module has `train(method, task, source, seed) -> Weights`, and imports torch.
_TRAINERS = {
    "auto": "graphgoblin.training.network",
    "goblin": "graphgoblin.training.deepset",
    **{
        f"graphany{basis}": "graphgoblin.training.graphany"
        for basis in ("", "-powers", "-hops", "-hopbins", "-heat")
    },
    "ts-mean": "graphgoblin.training.ts_gnn",
    "ts-gat": "graphgoblin.training.ts_gnn",
}


def train(
    source: Annotated[Path, Argument(help="A benchmark graph, as an .npz file.")],
    output: Annotated[Path, Option("--output", "-o", help="The .safetensors file to write.")],
    method: Annotated[str, Option(help="The method whose weights are trained.")] = "goblin",
    seed: Annotated[int, Option(min=0, help="The same seed gives the same weights.")] = 0,
) -> None:
    """Train a method's weights on the training split of a graph, for predict --weights."""
    from graphgoblin.benchmarks import datasets
    from graphgoblin.benchmarks.protocol import Protocol
    from graphgoblin.runtime.extra import require_torch
    from graphgoblin.weights import storage

    if method not in _TRAINERS:
        raise InputError(f"Cannot train '{method}'. Choose from: {', '.join(_TRAINERS)}.")
    if output.suffix != ".safetensors" or not output.parent.is_dir():
        raise InputError(f"Cannot write {output}. Name a .safetensors file in an existing folder.")
    require_torch("Training")
    benchmark = datasets.read(source)
    task = Protocol().split(benchmark).task
    trainer = import_module(_TRAINERS[method])
    storage.save(trainer.train(method, task, benchmark.name, seed), output)

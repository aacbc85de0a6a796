"""What the training of the published models on one source graph has in common."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Matrix, Task
from graphgoblin.published.least_squares import LeastSquares
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.weights.storage import Weights

_LABELS_PER_CLASS = 5


def require_labels(task: Task, source: str, count: int) -> None:
    if len(task.labelled) < count:
        raise InputError(
            f"Training needs {count} labelled nodes, but the training split of {source} "
            f"has {len(task.labelled)}. Choose a source with more."
        )


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Seed torch for the length of the body, and give a NumPy generator with the same seed."""
    with thread_limit(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


def descend(
    optimiser: torch.optim.Optimizer,
    episode: Callable[[], tuple[torch.Tensor, Indices]],
    steps: int,
) -> None:
    """Lower the cross-entropy of the logits and classes that each call of `episode` draws."""
    for step in range(steps):
        report(f"training: step {step + 1} of {steps}")
        logits, targets = episode()
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits, torch.from_numpy(targets).long()).backward()
        optimiser.step()


def few_shot_logits(task: Task, experts: Sequence[Matrix], asked: Indices, rest: Indices) -> Matrix:
    """Shape (asked, experts, classes), from fits on the first few of each class in `rest`.

    An expert is given by its labelled rows; `asked` and `rest` are positions among them.
    """
    shown = np.concatenate(
        [
            rest[task.target.values[rest] == each][:_LABELS_PER_CLASS]
            for each in range(task.target.width)
        ]
    )
    logits = [
        rows[asked] @ LeastSquares(rows[shown], task.target.matrix[shown]).weights()
        for rows in experts
    ]
    return np.stack(logits, axis=1)


def as_weights(
    method: str, tensors: Mapping[str, torch.Tensor], source: str, seed: int, steps: int
) -> Weights:
    arrays = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
    return Weights(method, arrays, {"source": source, "seed": seed, "steps": steps})

"""Pretraining of the mixer of `auto`, on generated tasks and on one source graph."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from graphgoblin.combiners.mixer import SHAPES, mixture
from graphgoblin.graph import Matrix, Task
from graphgoblin.runtime.progress import listening, report
from graphgoblin.runtime.threads import parallel_map, thread_limit
from graphgoblin.training import episodes
from graphgoblin.training.episodes import Episode
from graphgoblin.weights.storage import Weights

_TASKS = 6000
_SOURCE_SHARE = 0.05
_EPOCHS = 6
_BATCH = 8
_RATE = 3e-3
_DECAY = 0.05


def train(method: str, task: Task, source: str, seed: int, tasks: int = _TASKS) -> Weights:
    """Only the known labels of `task` are used. `source` names its graph in the recipe."""

    def episode(index: int) -> Episode:
        report(f"searching task {index + 1:,} of {tasks:,}")
        make = (
            episodes.generated if index >= _SOURCE_SHARE * tasks else partial(episodes.drawn, task)
        )
        with listening(None):
            return make(seed * tasks + index)

    # The tensors are tiny, and torch's threads would only spin, for very long on a busy machine.
    with thread_limit(), threadpool_limits(1, "openmp"):
        tensors = fitted(parallel_map(episode, range(tasks)), seed, _EPOCHS)
    return Weights(method, tensors, {"source": source, "seed": seed, "tasks": tasks})


def fitted(lessons: Sequence[Episode], seed: int, epochs: int) -> dict[str, Matrix]:
    random = np.random.default_rng(seed)
    tensors = {name: torch.nn.Parameter(_initial(name, random)) for name in SHAPES}
    optimiser = torch.optim.AdamW(tensors.values(), _RATE, weight_decay=_DECAY)
    order = np.concatenate([random.permutation(len(lessons)) for _ in range(epochs)])
    batches = np.array_split(order, max(len(order) // _BATCH, 1))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, len(batches))
    for step, batch in enumerate(batches):
        report(f"training: step {step + 1:,} of {len(batches):,}")
        optimiser.zero_grad()
        torch.stack([_loss(tensors, lessons[index]) for index in batch]).mean().backward()
        torch.nn.utils.clip_grad_norm_(tensors.values(), 0.5)
        optimiser.step()
        schedule.step()
    return {name: tensor.detach().numpy() for name, tensor in tensors.items()}


def _initial(name: str, random: np.random.Generator) -> torch.Tensor:
    """Heads start at zero, where the network returns a blend of the stack and a plain mean."""
    shape = SHAPES[name]
    spread = 0 if name.startswith("head") or len(shape) == 1 else 0.7 / np.sqrt(shape[0])
    return torch.tensor(random.normal(0, spread, shape), dtype=torch.float32)


def _loss(tensors: dict[str, torch.nn.Parameter], episode: Episode) -> torch.Tensor:
    """Cross-entropy over that of a blind guess, so that tasks of many classes do not dominate."""
    scores, degrees = torch.tensor(episode.scores).float(), torch.tensor(episode.degrees)
    logits = mixture(tensors, episode.records, torch).scores(scores, degrees, torch)
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(episode.answers).long())
    # The root gives weight to tasks that are nearly solved: halving their errors matters too.
    return (loss / np.log(logits.shape[1]) + 0.01).sqrt()

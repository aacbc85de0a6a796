"""Each named method, as a short recipe of the layers below."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from graphgoblin import auto
from graphgoblin.auto.memory import affordable
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Indices, Task
from graphgoblin.inference import Inference, Settings
from graphgoblin.methods.hardware import hardware
from graphgoblin.published.goblin import goblin
from graphgoblin.published.graphany import VARIANTS, graphany
from graphgoblin.published.trained import BASELINES, baseline
from graphgoblin.published.ts_gnn import NETWORKS, ts_gnn
from graphgoblin.weights import storage


def _auto(task: Task, settings: Settings, portable: bool = False) -> Inference:
    return auto.fit(auto.Plan(task, settings), portable=portable)


METHODS: dict[str, Callable[[Task, Settings], Inference]] = {
    "auto": _auto,
    "goblin": goblin,
    **{name: partial(graphany, name) for name in VARIANTS},
    **{name: partial(ts_gnn, name) for name in NETWORKS},
    **{name: partial(baseline, name) for name in BASELINES},
}
_ONLY_FOR_AUTO = {
    "effort": "level of effort",
    "operators": "operators of your own",
    "memory": "memory limit",
    "device": "GPU",
    "client": "cluster",
}


def resolve(name: str, settings: Settings) -> str:
    """The method to run. Given a weights file, `auto` stands for the method that it is for."""
    if name == "auto" and settings.weights is not None:
        name = storage.load(settings.weights).kind
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'. Choose from: {', '.join(METHODS)}.")
    for option, noun in _ONLY_FOR_AUTO.items():
        if name != "auto" and getattr(settings, option) != getattr(Settings, option):
            raise InputError(f"The method '{name}' takes no {noun}. Leave that out, or use 'auto'.")
    return name


def run(name: str, task: Task, settings: Settings, *, portable: bool = False) -> Inference:
    """With `portable`, which is for `auto`, the model can be applied to other graphs."""
    name = resolve(name, settings)
    task.target.check()
    here = name == "auto" and isinstance(task.graph, Graph)  # On workers, Dask's limits apply.
    settings, notes = affordable(task, settings) if here else (settings, ())
    with hardware(settings):
        inference = _auto(task, settings, True) if portable else METHODS[name](task, settings)
    return replace(inference, notes=(*notes, *inference.notes)) if notes else inference


def apply(
    model: auto.Predictor,
    task: Task,
    settings: Settings,
    origin: Indices | None,
    nodes: Indices | None = None,
) -> Inference:
    """See `auto.apply`."""
    with hardware(settings):
        return auto.apply(model, task, origin, settings, nodes)

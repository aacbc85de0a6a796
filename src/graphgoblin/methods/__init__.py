"""Each named method, as a short recipe of the layers below."""

from collections.abc import Callable
from functools import partial

from graphgoblin.errors import InputError
from graphgoblin.graph import Task
from graphgoblin.methods.auto import auto
from graphgoblin.methods.goblin import goblin
from graphgoblin.methods.inference import Inference, Settings
from graphgoblin.methods.trained import BASELINES, baseline
from graphgoblin.mixers import storage
from graphgoblin.runtime.threads import thread_limit

METHODS: dict[str, Callable[[Task, Settings], Inference]] = {
    "auto": auto,
    "goblin": goblin,
    **{name: partial(baseline, name) for name in BASELINES},
}


def run(name: str, task: Task, settings: Settings) -> Inference:
    """Run the method `name`. Given a weights file, `auto` runs the method that it is for."""
    if name == "auto" and settings.weights is not None:
        name = storage.load(settings.weights).kind
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'. Choose from: {', '.join(METHODS)}.")
    with thread_limit():
        return METHODS[name](task, settings)

"""What `auto` will hold at its peak, estimated before it starts."""

from dataclasses import replace

from graphgoblin.graph import Task
from graphgoblin.methods.inference import Settings


def affordable(task: Task, settings: Settings) -> tuple[Settings, tuple[str, ...]]:
    return replace(settings), ()

"""Long computations say what they are doing, to whoever listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str) -> None:
    """Announce the stage that starts now, such as "searching: 7 of 25 operators"."""
    if listener := _listener.get():
        listener(stage)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Pass the body's announcements to `listener`, which worker threads may call too."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)

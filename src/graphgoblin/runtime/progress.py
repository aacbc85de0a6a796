"""Long computations say what they are doing, to whoever listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

Listener = Callable[[str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_notices: ContextVar[Listener | None] = ContextVar("notices", default=None)


def report(stage: str) -> None:
    """Announce the stage that starts now, such as "searching: 7 of 25 operators"."""
    if listener := _listener.get():
        listener(stage)


def notify(sentence: str) -> None:
    """Explain a wait. A stage may go unseen, but a notice is always shown, and only once."""
    if listener := _notices.get():
        listener(sentence)


@contextmanager
def listening(stages: Listener | None, notices: Listener | None = None) -> Iterator[None]:
    """Pass on the body's announcements, from any thread. Notices go where they did, by default."""
    tokens = _listener.set(stages), _notices.set(cache(notices) if notices else _notices.get())
    try:
        yield
    finally:
        for token in tokens:
            token.var.reset(token)

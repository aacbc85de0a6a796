"""A forked child inherits its parent's locks and thread pools, but none of their threads."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, ParamSpec, TypeVar

from graphgoblin.runtime import FIRST_PROCESS

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")


def at_fork(**hooks: Callable[[], Any]) -> None:
    """`os.register_at_fork`, where there are forks."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def hold_across_forks(lock: Any) -> None:
    """Have a fork wait for `lock`, so that the child finds it free and what it guards whole."""
    at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def uses_polars(function: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """In a forked child, run the function in a new interpreter: Polars would hang there."""

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Outcome:
        if os.getpid() == FIRST_PROCESS:
            return function(*arguments, **keywords)
        reply = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((call, arguments, keywords)),
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            check=True,
        )
        outcome = pickle.loads(reply.stdout)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    return call


def _free_cached_properties() -> None:
    """In Python 3.11, all instances of a class share one lock for each `cached_property`."""
    modules = [each for name, each in sys.modules.items() if name.startswith("graphgoblin.")]
    for kind in (each for module in modules for each in vars(module).values()):
        for attribute in vars(kind).values() if isinstance(kind, type) else ():
            if isinstance(attribute, cached_property):
                vars(attribute)["lock"] = threading.RLock()


def _answer() -> None:
    function, arguments, keywords = pickle.load(sys.stdin.buffer)
    try:
        outcome = function(*arguments, **keywords)
    except Exception as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer)


if sys.version_info < (3, 12):
    at_fork(after_in_child=_free_cached_properties)

if __name__ == "__main__":
    _answer()

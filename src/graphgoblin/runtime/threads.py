"""One level of parallelism: GIL-free kernels and single-threaded BLAS on a pool of threads.

Work is cut into the same pieces at any thread count, so results do not depend on it. A pool
lives for one call only, which makes forks and concurrent callers safe.
"""

import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from graphgoblin.runtime.forks import at_fork, hold_across_forks
from graphgoblin.runtime.tensors import plain_torch

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_threads: ContextVar[int] = ContextVar("threads", default=_CORES)


def thread_count() -> int:
    return _threads.get()


def parallel_map(
    function: Callable[[Item], Outcome], items: Iterable[Item], *, bulky: bool = False
) -> list[Outcome]:
    """`[function(item) for item in items]` on the pool. Nested calls stay on their thread.

    `bulky` items take turns, to save memory, and leave the pool to the calls inside them.
    """
    items = list(items)
    threads = min(_threads.get(), len(items))
    if threads <= 1 or bulky:
        return [function(item) for item in items]
    context = copy_context()
    context.run(_threads.set, 1)
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(lambda item: context.copy().run(function, item), items))
    finally:
        # Ctrl-C does not wait for the items that have started.
        pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True)


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` items that cover `count` items."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def computed_once() -> Callable[..., Any]:
    """A new cache, called as `cache(key, compute)`. Other threads wait for the first."""
    outcomes: dict[Hashable, Any] = {}
    locks: dict[Hashable, threading.Lock] = {}

    def cache(key: Hashable, compute: Callable[[], Outcome]) -> Outcome:
        with locks.setdefault(key, threading.Lock()):
            if key not in outcomes:
                outcomes[key] = compute()
            return outcomes[key]

    return cache


class _SerialBlas:
    """Holds BLAS at one thread while any caller is inside: the limit is process-wide.

    threadpoolctl does not know Apple's Accelerate, which therefore keeps its own threads.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers: list[int] = []
        self._undo = ExitStack()
        hold_across_forks(self._lock)
        at_fork(after_in_child=self._forget_other_threads)

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                blas = ThreadpoolController().select(user_api="blas")
                self._undo.callback(_disown, blas)
                self._undo.callback(blas.limit(limits=1).restore_original_limits)
                _disown(blas)
            self._callers.append(threading.get_ident())

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._callers.remove(threading.get_ident())
            if not self._callers:
                self._undo.close()

    def _forget_other_threads(self) -> None:
        self._callers = [caller for caller in self._callers if caller == threading.get_ident()]
        if not self._callers:
            self._undo.close()


def _disown(blas: ThreadpoolController) -> None:
    """threadpoolctl lets only the thread that set a limit lift it, until it leaves a block."""
    with blas.limit():
        pass


_serial_blas = _SerialBlas()


@contextmanager
def thread_limit(threads: int | None = None) -> Iterator[None]:
    """Run the body on `threads` threads (default: as inherited), with BLAS kept out of the way."""
    token = _threads.set(threads or _threads.get())
    try:
        with _serial_blas, plain_torch():
            yield
    except SystemError as error:
        # What numba makes of a Ctrl-C that arrives while a kernel returns arrays.
        if isinstance(error.__cause__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    finally:
        _threads.reset(token)

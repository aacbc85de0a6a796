"""GIL-free kernels and single-threaded BLAS, on a fixed number of cores.

Maps may be nested. Whoever calls one works through its items, and is joined by another thread
whenever a core is idle. Work is cut into the same pieces at any thread count, so results do not
depend on it. The threads live for one run only, which makes forks and concurrent callers safe.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from graphgoblin.runtime.forks import at_fork, hold_across_forks
from graphgoblin.runtime.tensors import full_precision, plain_torch

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Polars' signal handler resumes a wait that has no end, so that Ctrl-C would go unseen.
_WAIT_SECONDS = 0.05


class _Cores:
    """A run's threads, of which about `count` are at work. One that waits gives up its core."""

    def __init__(self, count: int) -> None:
        self.count, self.idle, self._lock = count, count - 1, threading.Lock()
        self.pool = None
        if count > 1:
            self.pool = ThreadPoolExecutor(4 * count, initializer=_settings.limit_this_thread)
        self.interrupted = False

    def start(self, work: Callable[[], None]) -> list[Future]:
        """On an idle core, if there is one."""
        with self._lock:
            if self.pool is None or self.idle < 1:
                return []
            self.idle -= 1
        future = self.pool.submit(copy_context().run, work)
        future.add_done_callback(lambda _: self._free(1))
        return [future]

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._free(1)
        try:
            yield
        finally:
            self._free(-1)

    def _free(self, cores: int) -> None:
        with self._lock:
            self.idle += cores


_cores: ContextVar[_Cores | None] = ContextVar("cores", default=None)


@contextmanager
def _on_cores(count: int | None = None) -> Iterator[_Cores]:
    """So many or, by default, those of the run that this is a part of."""
    if (cores := _cores.get()) and count in (None, cores.count):
        yield cores
        return
    token = _cores.set(cores := _Cores(count or _CORES))
    try:
        yield cores
    finally:
        _cores.reset(token)
        cores.interrupted = isinstance(sys.exception(), KeyboardInterrupt)
        if cores.pool:  # Ctrl-C does not wait for the items that have started.
            cores.pool.shutdown(wait=not cores.interrupted)


@contextmanager
def _plain_interrupts() -> Iterator[None]:
    """Numba wraps a Ctrl-C in `SystemError`s, if it arrives while a kernel returns arrays."""
    try:
        yield
    except SystemError as error:
        cause = error.__cause__
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


def thread_count() -> int:
    return cores.count if (cores := _cores.get()) else _CORES


class _Map:
    """Items that the caller, and any helpers that join it, take one at a time."""

    def __init__(self, function: Callable[[Any], Any], items: list[Any], cores: _Cores) -> None:
        self._function, self._cores = function, cores
        self._pending, self._helpers = deque(enumerate(items)), list[Future]()
        self._outcomes: list[Any] = [None] * len(items)
        self._errors: dict[int, Exception] = {}

    def run(self) -> list[Any]:
        try:
            self._work(is_helper=False)
        finally:
            self._pending.clear()
        with self._cores.waiting():
            for helper in self._helpers:
                while not (helper.cancel() or helper.done()):
                    wait([helper], _WAIT_SECONDS)
                if not helper.cancelled():
                    helper.result()
        if self._errors:
            raise self._errors[min(self._errors)]
        return self._outcomes

    def _work(self, is_helper: bool = True) -> None:
        cores, pending, helpers = self._cores, self._pending, self._helpers
        while not (is_helper and cores.idle < 0):
            if cores.interrupted:  # This map is inside an item that the caller left behind.
                raise KeyboardInterrupt
            try:
                place, item = pending.popleft()
            except IndexError:
                return
            try:
                if pending and sum(not each.done() for each in helpers) < cores.count - 1:
                    helpers.extend(cores.start(self._work))
                with _plain_interrupts():
                    self._outcomes[place] = self._function(item)
            except Exception as error:
                self._errors[place] = error
                pending.clear()


def parallel_map(
    function: Callable[[Item], Outcome], items: Iterable[Item], *, bulky: bool = False
) -> list[Outcome]:
    """`[function(item) for item in items]`, with the same first error, on any idle cores.

    `bulky` items take turns, to save memory, and leave the cores to the maps inside them.
    """
    items = list(items)
    if min(thread_count(), len(items)) <= 1 or bulky:
        return [function(item) for item in items]
    with _on_cores() as cores:
        return _Map(function, items, cores).run()


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` items that cover `count` items."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def computed_once() -> Callable[..., Any]:
    """A new cache, called as `cache(key, compute)`. Other threads wait for the first."""
    outcomes: dict[Hashable, Any] = {}
    locks: dict[Hashable, threading.Lock] = {}

    def cache(key: Hashable, compute: Callable[[], Outcome]) -> Outcome:
        if (outcome := outcomes.get(key)) is not None:
            return outcome
        lock = locks.setdefault(key, threading.Lock())
        if lock.locked() and (cores := _cores.get()):
            with cores.waiting():
                while not lock.acquire(timeout=_WAIT_SECONDS):
                    pass
                lock.release()
        with lock:
            if key not in outcomes:
                outcomes[key] = compute()
            return outcomes[key]

    return cache


class _ProcessSettings:
    """Holds BLAS at one thread, and torch at full precision, while any caller is inside.

    MKL and a BLAS that is built on OpenMP have a limit for each thread, which each must set.
    threadpoolctl does not know Apple's Accelerate, which therefore keeps its own threads.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers: list[int] = []
        self._undo = ExitStack()
        self._by_thread: list[Any] = []
        hold_across_forks(self._lock)
        at_fork(after_in_child=self._forget_other_threads)

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                blas = _loaded_blas(len(sys.modules))
                self._by_thread = list(filter(_has_limit_by_thread, blas.lib_controllers))
                shared = [
                    one.filepath for one in blas.lib_controllers if one not in self._by_thread
                ]
                blas = blas.select(filepath=shared)
                self._undo.enter_context(full_precision())
                self._undo.callback(_disown, blas)
                self._undo.callback(blas.limit(limits=1).restore_original_limits)
                _disown(blas)
            self._callers.append(threading.get_ident())

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._callers.remove(threading.get_ident())
            if not self._callers:
                self._undo.close()

    def limit_this_thread(self) -> ExitStack:
        """Until the thread ends, or what is returned is closed."""
        undo = ExitStack()
        for library in self._by_thread:
            undo.callback(library.set_num_threads, library.get_num_threads())
            library.set_num_threads(1)
        return undo

    def _forget_other_threads(self) -> None:
        self._callers = [caller for caller in self._callers if caller == threading.get_ident()]
        if not self._callers:
            self._undo.close()


@lru_cache(1)
def _loaded_blas(modules: int) -> ThreadpoolController:
    """To list the libraries takes milliseconds, and only an import of more `modules` adds any."""
    return ThreadpoolController().select(user_api="blas")


def _has_limit_by_thread(library: Any) -> bool:
    # Windows' OpenMP has one limit for the process.
    on_openmp = getattr(library, "threading_layer", None) == "openmp" and os.name != "nt"
    return bool(library.internal_api == "mkl" or (library.internal_api == "openblas" and on_openmp))


def _disown(blas: ThreadpoolController) -> None:
    """threadpoolctl lets only the thread that set a limit lift it, until it leaves a block."""
    with blas.limit():
        pass


_settings = _ProcessSettings()


@contextmanager
def thread_limit(threads: int | None = None) -> Iterator[None]:
    """Run the body on `threads` threads (default: as inherited), with BLAS kept out of the way."""
    with (
        _settings,
        _settings.limit_this_thread(),
        plain_torch(),
        _on_cores(threads),
        _plain_interrupts(),
    ):
        yield

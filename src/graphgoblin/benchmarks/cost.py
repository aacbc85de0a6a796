"""The time and memory that a piece of work takes."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
from numba.core import event

_SAMPLING_SECONDS = 0.01


@dataclass
class Cost:
    seconds: float = 0.0
    """Wall-clock time, without that of compiling kernels or loading them from disk."""
    peak_bytes: int = 0
    """The most that the whole process was seen to hold, inputs and libraries included."""


@contextmanager
def measured() -> Iterator[Cost]:
    """The body's cost, which is complete once the body has ended."""
    cost, process, done = Cost(), psutil.Process(), threading.Event()

    def watch() -> None:
        cost.peak_bytes = process.memory_info().rss
        while not done.wait(_SAMPLING_SECONDS):
            cost.peak_bytes = max(cost.peak_bytes, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    compiling: list[float] = []
    try:
        start = time.perf_counter()
        with event.install_timer("numba:compiler_lock", compiling.append):
            yield cost
        cost.seconds = time.perf_counter() - start - sum(compiling)
    finally:
        done.set()
        watcher.join()

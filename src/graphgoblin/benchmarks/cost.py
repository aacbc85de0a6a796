"""The time and memory that a piece of work takes."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from typing import TypeVar

import numpy as np
import psutil
from numba.core import event

from graphgoblin.graph import Vector

Value = TypeVar("Value")

_SAMPLING_SECONDS = 0.01


@dataclass
class Cost:
    seconds: float = 0.0
    """Wall-clock time, without that of compiling kernels or loading them from disk."""
    peak_bytes: int = 0
    """The most that the whole process was seen to hold, inputs and libraries included."""
    cpu_seconds: float = 0.0
    """The processor time of all threads, also without compiling. Other programs change it less."""


class _Compiling(event.Listener):
    """Adds up the wall-clock and processor time during which any thread wants the compiler."""

    def __init__(self) -> None:
        self.spent, self._depth, self._lock = np.zeros(2), 0, threading.Lock()

    def on_start(self, _: event.Event) -> None:
        with self._lock:
            if not self._depth:
                self.spent -= _clocks()
            self._depth += 1

    def on_end(self, _: event.Event) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self.spent += _clocks()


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
    compiling = _Compiling()
    try:
        start = _clocks()
        with event.install_listener("numba:compiler_lock", compiling):
            yield cost
        cost.seconds, cost.cpu_seconds = (_clocks() - start - compiling.spent).tolist()
    finally:
        done.set()
        watcher.join()


def in_a_new_process(work: Callable[..., Value], *arguments: object) -> Value:
    """So that the peak of memory is this work's own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _clocks() -> Vector:
    return np.array([time.perf_counter(), time.process_time()])

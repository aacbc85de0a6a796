"""A `Cluster` of Dask workers.

Every value is the outcome of a task, and none is scattered, so whatever is lost with a worker
can be computed again. The price is that the scheduler keeps a copy of what the driver sends.
"""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import cycle
from operator import add, attrgetter
from typing import Any

import dask
from dask.sizeof import sizeof
from distributed import Client, Future, KilledWorker

from graphgoblin.errors import InputError
from graphgoblin.runtime.cluster import Cluster, Handle
from graphgoblin.runtime.threads import thread_limit

_CACHE_LINE_COLUMNS = 16
_SMALL_BYTES = 1 << 16
_NO_ADVICE_TO_SCATTER = {"distributed.admin.large-graph-warning-threshold": "1 PB"}
_configuring = threading.Lock()


@dataclass(frozen=True, eq=False)
class _Remote:
    future: Future
    home: str
    """The worker that should hold it. If that one is gone, the scheduler picks another."""


class DaskCluster(Cluster):
    """Work goes to where its block is. A `resident` argument is sent once for all calls."""

    def __init__(self, client: Client, resident: object = None) -> None:
        self._client, self._threads = client, client.nthreads()
        if not self._threads:
            raise InputError("The cluster has no workers. Start some, and wait until they join.")
        self._homes = cycle(sorted(self._threads))
        self._resident = resident
        # Now, before other threads can change it while it is being serialised.
        self._residents = self._copies(resident, self._threads) if resident is not None else {}

    def block_width(self, columns: int) -> int:
        """A block for each thread, of whole cache lines."""
        lines = -(-columns // (sum(self._threads.values()) * _CACHE_LINE_COLUMNS))
        return lines * _CACHE_LINE_COLUMNS

    def put(self, values: list[Any]) -> list[Handle]:
        return [self._submit(next(self._homes), _same, value) for value in values]

    def map(
        self, function: Callable[..., Any], *each: Iterable[Any], **shared: Any
    ) -> list[Handle]:
        calls = list(zip(*each, strict=True))
        homes = [
            call[0].home if isinstance(call[0], _Remote) else next(self._homes) for call in calls
        ]
        copies = {name: self._shared(value, set(homes)) for name, value in shared.items()}
        return [
            self._submit(
                home, _call, function, {name: copies[name][home] for name in shared}, *call
            )
            for home, call in zip(homes, calls, strict=True)
        ]

    def fetch(self, handles: list[Handle]) -> list[Any]:
        try:
            return list(self._client.gather([handle.future for handle in handles]))
        except KilledWorker as error:
            raise InputError(
                "One task ended every worker that tried it, most likely for want of memory. "
                "Give each worker more memory or fewer threads."
            ) from error

    def total(self, handles: list[Handle]) -> Any:
        """The terms are added where they are, and let go as soon as they have been."""
        root = self._sum(sorted(handles, key=attrgetter("home")))
        handles.clear()
        return self.fetch([root])[0]

    def _sum(self, terms: list[_Remote]) -> _Remote:
        if len(terms) == 1:
            return terms[0]
        left, right = self._sum(terms[: len(terms) // 2]), self._sum(terms[len(terms) // 2 :])
        return self._submit(left.home, add, left, right, priority=1)

    def _shared(self, value: Any, homes: set[str]) -> dict[str, Any]:
        if value is self._resident and homes <= self._residents.keys():
            return self._residents
        if sizeof(value) < _SMALL_BYTES:
            return dict.fromkeys(homes, value)
        return self._copies(value, homes)

    def _copies(self, value: Any, homes: Iterable[str]) -> dict[str, Future]:
        """A task for each worker, since Dask would soon drop the replicas of a single one."""
        source = self._submit(min(homes), _same, value)
        return {home: self._submit(home, _same, source).future for home in homes}

    def _submit(
        self, home: str, function: Callable[..., Any], *arguments: Any, priority: int = 0
    ) -> _Remote:
        futures = (each.future if isinstance(each, _Remote) else each for each in arguments)
        options = {"workers": [home], "allow_other_workers": True, "priority": priority}
        with _configuring, dask.config.set(_NO_ADVICE_TO_SCATTER):
            return _Remote(self._client.submit(function, *futures, pure=False, **options), home)


def _same(value: Any) -> Any:
    return value


def _call(function: Callable[..., Any], shared: dict[str, Any], *items: Any) -> Any:
    with thread_limit(1):  # The worker already runs a task on each of its threads.
        return function(*items, **shared)

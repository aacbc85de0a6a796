"""Tasks on a Dask cluster, and waiting for them without waiting for ever.

Every value is the outcome of a task, and none is scattered, so whatever is lost with a worker is
computed again. The price is that the scheduler keeps a copy of what the driver sends.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker, get_worker

from graphgoblin.errors import InputError
from graphgoblin.runtime.threads import thread_limit

_NO_ADVICE_TO_SCATTER = {"distributed.admin.large-graph-warning-threshold": "1 PB"}
_configuring = threading.Lock()
_LOOK_SECONDS = 0.5
_PATIENCE = 10
"""A silent scheduler or a paused worker gets this many timeouts, as it may only be busy."""

_NO_SCHEDULER = "Lost the Dask scheduler, or it dropped the job. Check it, and run the job again."
_NO_WORKERS = "The cluster has no workers. Start some, and wait until they join."
_ALL_LOST = "Every worker of the cluster was lost. Check their logs, start them, and run it again."
_CHECK = "Check that worker's disk, files and log."
_NO_MEMORY = "Give each worker more memory, or add workers."


class Workers:
    """The workers that a job starts with, numbered from 0."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._timeout = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        self._addresses = sorted(self._sync(self._statuses))
        if not self._addresses:
            raise InputError(_NO_WORKERS)

    def __len__(self) -> int:
        return len(self._addresses)

    def submit(self, worker: int, function: Callable[..., Any], *arguments: Any) -> Future:
        """`function(*arguments)` on that worker or, if it is gone, on another.

        Futures among the arguments, or in lists of them, stand for their values.
        """
        if self._client.status != "running":
            raise InputError(_NO_SCHEDULER)
        home = self._addresses[worker % len(self)]
        with _configuring, dask.config.set(_NO_ADVICE_TO_SCATTER):
            return self._client.submit(
                _call, function, *arguments, pure=False, workers=[home], allow_other_workers=True
            )

    def put(self, worker: int, value: Any) -> Future:
        """Send `value` once, for many tasks to use."""
        return self.submit(worker, _same, value)

    def wait(self, futures: Sequence[Future]) -> None:
        """Wait until all are computed. Their values stay on the workers."""

        async def finish() -> None:
            for future in futures:
                error = await future.exception()
                if isinstance(error, OSError):  # The task's own, and not the connection's.
                    raise InputError(f"A task failed on a worker: {error}. {_CHECK}") from error
                if error is not None or future.cancelled():
                    await future

        self._sync(lambda: self._watched(finish()))

    def fetch(self, futures: Sequence[Future]) -> list[Any]:
        self.wait(futures)  # A gather that is given up would log tracebacks of its own.
        return self._sync(lambda: self._watched(self._client.gather(list(futures))))

    def _sync(self, work: Callable[[], Awaitable[Any]]) -> Any:
        if self._client.status != "running":
            raise InputError(_NO_SCHEDULER)
        try:
            return self._client.sync(work)
        except KilledWorker as error:
            raise InputError(
                f"A task ended every worker that tried it, likely for want of memory. {_NO_MEMORY}"
            ) from error
        except (CancelledError, OSError) as error:
            raise InputError(_NO_SCHEDULER) from error

    async def _watched(self, work: Awaitable[Any]) -> Any:
        """Await `work`, but give up if workers are lost or paused. Dask would wait for ever."""
        task, alive = asyncio.ensure_future(work), time.monotonic()
        running = alive
        try:
            while not (await asyncio.wait([task], timeout=_LOOK_SECONDS))[0]:
                statuses, now = await self._statuses(), time.monotonic()
                self._replace_lost(statuses)
                alive = now if statuses else alive
                running = running if "paused" in statuses.values() else now
                if now - alive > self._timeout:
                    raise InputError(_ALL_LOST)
                if now - running > _PATIENCE * self._timeout:
                    raise InputError(f"A worker has paused for want of memory. {_NO_MEMORY}")
            return task.result()
        finally:
            task.cancel()

    async def _statuses(self) -> dict[str, str]:
        if self._client.status != "running":
            raise InputError(_NO_SCHEDULER)
        identity = await asyncio.wait_for(
            self._client.scheduler.identity(), _PATIENCE * self._timeout
        )
        return {address: worker["status"] for address, worker in identity["workers"].items()}

    def _replace_lost(self, statuses: dict[str, str]) -> None:
        """A worker that is started again has a new address."""
        lost = [worker for worker, home in enumerate(self._addresses) if home not in statuses]
        for worker, home in zip(lost, statuses.keys() - self._addresses, strict=False):
            self._addresses[worker] = home


def _same(value: Any) -> Any:
    return value


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    # A worker has one partition, whose kernels may therefore use all its threads.
    with thread_limit(get_worker().state.nthreads):
        return function(*arguments)

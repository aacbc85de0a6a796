"""Real workers: separate processes that talk over loopback."""

import logging
import os
from contextlib import contextmanager
from unittest import mock

import pytest

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

# With Dask's own, malloc asks the system for every temporary array, which is slow.
WORKER_VARIABLES = {
    "MALLOC_MMAP_THRESHOLD_": 2**22,
    "MALLOC_TRIM_THRESHOLD_": 2**24,
    "OPENBLAS_NUM_THREADS": 1,
    "POLARS_MAX_THREADS": 1,
}


@contextmanager
def started(folder, count=2, processes=True, memory_limit=0):
    with (
        mock.patch.dict(os.environ),  # Dask sets the workers' variables in this process too.
        dask.config.set({"distributed.nanny.pre-spawn-environ": WORKER_VARIABLES}),
        dask.config.set({"distributed.worker.profile.enabled": False}),
        distributed.LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            memory_limit=memory_limit,
            processes=processes,
            protocol="tcp://",
            local_directory=folder,
            silence_logs=logging.CRITICAL,
        ) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client

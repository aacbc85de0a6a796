"""Real workers: separate processes that talk over loopback."""

import gc
import logging
import os
import socket
import sys
import time
from contextlib import contextmanager
from unittest import mock

import numpy as np
import polars as pl
import psutil
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import graphgoblin as gg
from graphgoblin import methods, synthetic
from graphgoblin.api.job import Job
from graphgoblin.cli import main
from graphgoblin.inference import Settings
from graphgoblin.methods.hardware import hardware
from graphgoblin.runtime.cluster import cluster
from graphgoblin.runtime.progress import listening

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
zarr = pytest.importorskip("zarr")

SIZE = 1200
WORKER_BYTES = 700 * 2**20
# With Dask's own, malloc asks the system for every temporary array, which is slow.
WORKER_VARIABLES = {
    "MALLOC_MMAP_THRESHOLD_": 2**22,
    "MALLOC_TRIM_THRESHOLD_": 2**24,
    "OPENBLAS_NUM_THREADS": 1,
    "POLARS_MAX_THREADS": 1,
}
EXAMPLE = synthetic.planted(SIZE, columns=160, class_count=4)
ADJACENCY, FEATURES = EXAMPLE.graph.adjacency, EXAMPLE.features
LABELS = dict(enumerate(EXAMPLE.classes[:120].tolist()))
NAMES = np.array([f"n{node}" for node in range(SIZE)])
EDGES = pl.DataFrame({"from": NAMES[ADJACENCY.tocoo().row], "to": NAMES[ADJACENCY.tocoo().col]})
NAMED_LABELS = {str(NAMES[node]): label for node, label in LABELS.items()}
SHUFFLE = np.random.default_rng(0).permutation(SIZE)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        mock.patch.dict(os.environ),  # Dask sets the workers' variables in this process too.
        dask.config.set({"distributed.nanny.pre-spawn-environ": WORKER_VARIABLES}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            memory_limit=WORKER_BYTES,
            local_directory=tmp_path_factory.mktemp("workers"),
            silence_logs=logging.CRITICAL,
        ) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def local():
    return gg.predict(ADJACENCY, LABELS, FEATURES)


def parquet(folder, features=FEATURES, rows=slice(None), **columns):
    frame = pl.DataFrame([*pl.DataFrame(columns), *pl.DataFrame(features, orient="row")])
    frame[rows].write_parquet(folder / "x.parquet")
    return folder / "x.parquet"


def zarr_array(folder, features=FEATURES):
    zarr.create_array(folder / "x.zarr", data=features, chunks=(SIZE, 16))
    return folder / "x.zarr"


def read(client, graph, labels, features, **options):
    """The data set, and the features as the workers hold them."""
    arguments = {"graph": graph, "labels": labels, "features": features, "client": client}
    with Job.reading(arguments | options) as job, hardware(job.settings):
        assert job.dataset.task.features is None
        return job.dataset, job.dataset.task.shards.rows()


def assert_agree(actual, expected):
    assert np.mean(actual.labels == expected.labels) > 0.99
    assert np.abs(actual.probabilities - expected.probabilities).mean() < 1e-3


def task_keys(client):
    return client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))


def test_workers_agree_with_one_machine(client, local, tmp_path):
    result = gg.predict(ADJACENCY, LABELS, zarr_array(tmp_path), client=client)
    assert_agree(result, local)
    assert result.summary()["features"] == 160
    # The result needs nothing more of the cluster, and keeps nothing there.
    gc.collect()
    deadline = time.monotonic() + 20
    while task_keys(client) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert task_keys(client) == []
    assert_array_equal(result.label_next(5), local.label_next(5))


WORDS = sparse.csr_array(1.0 * (FEATURES > 1.3))


@pytest.mark.parametrize(
    ("graph", "features"),
    [(sparse.triu(ADJACENCY), FEATURES[:, :40]), (ADJACENCY, WORDS), (ADJACENCY, None)],
    ids=["directed and narrow", "words", "no features"],
)
def test_features_in_memory_are_sent_to_the_workers(client, graph, features):
    with distributed.get_task_stream(client) as stream:
        result = gg.predict(graph, LABELS, features, client=client, threads=3)
    assert len({task["worker"] for task in stream.data}) == 2
    assert_agree(result, gg.predict(graph, LABELS, features))


def test_nothing_listens_beyond_loopback(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_the_graph_goes_to_each_worker_once(client, monkeypatch):
    # An idle worker that took over another's task would be sent that one's copy too.
    stealing = client.cluster.scheduler.extensions["stealing"]
    monkeypatch.setattr(stealing, "move_task_request", lambda *_: None)

    def identities():
        handles = cluster.get().map(lambda _, graph: graph.mark(), range(4), graph=graph)
        return set(cluster.get().fetch(handles))

    class Marked:
        def mark(self):
            return vars(self).setdefault("token", os.urandom(8))

    graph = Marked()
    with hardware(Settings(client=client), graph):
        first = identities()
        client.amm.run_once()  # Dask drops the replicas that no task is waiting for.
        assert len(first) == 2
        assert identities() == first


def test_parquet_rows_are_joined_by_id(client, tmp_path):
    path = parquet(tmp_path, rows=SHUFFLE, paper=NAMES)
    dataset, held = read(client, EDGES, NAMED_LABELS, path)
    assert_array_equal(held, FEATURES[[int(name[1:]) for name in dataset.nodes]])
    assert [column.use for column in dataset.columns if column.table == path.name] == [
        "id",
        "160 numbers, read by the workers",
    ]
    assert not dataset.warnings


@pytest.mark.parametrize("kind", [int, float])
def test_numbered_ids_are_found_under_any_name(client, tmp_path, kind):
    path = parquet(tmp_path, rows=SHUFFLE, paper=np.arange(SIZE, dtype=kind))
    assert_array_equal(read(client, ADJACENCY, LABELS, path)[1], FEATURES)


def test_rows_without_ids_are_in_node_order(client, tmp_path):
    assert_array_equal(read(client, ADJACENCY, LABELS, parquet(tmp_path))[1], FEATURES)
    listing = pl.DataFrame({"id": NAMES[SHUFFLE]})
    path = zarr_array(tmp_path, FEATURES[SHUFFLE])
    dataset, held = read(client, EDGES, NAMED_LABELS, path, nodes=listing)
    assert_array_equal(held, FEATURES[[int(name[1:]) for name in dataset.nodes]])


def test_labels_and_other_columns_may_share_the_file(client, tmp_path):
    topic, flag = [LABELS.get(node) for node in range(SIZE)], np.where(SHUFFLE % 2, "yes", "no")
    path = parquet(tmp_path, id=np.arange(SIZE), topic=topic, member=flag)
    dataset, held = read(client, ADJACENCY, "topic", path, ignore="column_0")
    assert_array_equal(dataset.task.labelled, list(LABELS))
    assert_array_equal(held, np.column_stack([flag == "yes", FEATURES[:, 1:]]))


def spoilt(value):
    features = FEATURES.astype(float)
    features[7, 100] = value
    return features


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda at: parquet(at, spoilt(np.nan), SHUFFLE, id=NAMES), "'column_100'.*node 'n7'"),
        (lambda at: parquet(at, spoilt(1e300), id=NAMES), "'column_100'.*node 'n7'"),
        (lambda at: parquet(at, rows=[*range(SIZE), 5], id=NAMES), "'n5' has two rows"),
        (lambda at: parquet(at, rows=slice(1, None), id=NAMES), "no row .* 1 node, such as 'n0'"),
        (parquet, "No column .* matches the ids"),
        (zarr_array, "Cannot tell which node"),
        (lambda at: zarr_array(at, FEATURES.astype(complex)), "not a matrix"),
        (lambda at: (at / "x.parquet").write_text("x") and at / "x.parquet", "Cannot read x"),
    ],
)
def test_doubtful_files_are_refused(client, tmp_path, write, message):
    with pytest.raises(gg.InputError, match=message):
        gg.predict(EDGES, NAMED_LABELS, write(tmp_path), client=client)


def test_without_a_cluster_zarr_is_read_whole_if_it_fits(local, tmp_path):
    result = gg.predict(ADJACENCY, LABELS, zarr_array(tmp_path))
    assert_array_equal(result.probabilities, local.probabilities)
    zarr.create_array(tmp_path / "vast.zarr", shape=(10**8, 10**6), dtype="f4")
    with pytest.raises(gg.InputError, match=r"vast\.zarr would take .* Dask cluster"):
        gg.predict(ADJACENCY, LABELS, tmp_path / "vast.zarr")


def test_only_auto_reads_shards(client, tmp_path):
    with pytest.raises(gg.InputError, match="'goblin' takes no cluster"):
        gg.predict(ADJACENCY, LABELS, FEATURES, client=client, method="goblin")
    dataset, _ = read(client, ADJACENCY, LABELS, zarr_array(tmp_path))
    with pytest.raises(gg.InputError, match="'goblin' cannot read features on a cluster"):
        methods.run("goblin", dataset.task, Settings())


def test_evaluation_counts_shards_as_features(client, tmp_path):
    options = {"features": zarr_array(tmp_path, FEATURES[:, :40]), "folds": 2, "effort": "fast"}
    spread = gg.evaluate(ADJACENCY, LABELS, client=client, **options)
    assert spread.baselines == pytest.approx(
        gg.evaluate(ADJACENCY, LABELS, **options).baselines, abs=0.02
    )


def command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["graphgoblin", "predict", *map(str, words)])
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


def test_the_command_takes_a_scheduler(client, local, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sparse.save_npz("graph.npz", ADJACENCY)
    path = parquet(tmp_path, label=[LABELS.get(node) for node in range(SIZE)])
    flags = "--features", path.name, "--scheduler", client.scheduler.address, "-o", "out.csv"
    assert command(monkeypatch, "graph.npz", *flags, "--report", "report.html") == 0
    assert "read by the workers" in capsys.readouterr().err
    assert np.mean(pl.read_csv("out.csv")["label"].to_numpy() == local.labels) > 0.99


def test_an_absent_scheduler_is_one_message(monkeypatch, capsys):
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))  # Taken, and not listening.
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert command(monkeypatch, "edges.csv", "--scheduler", address) == 2
    assert capsys.readouterr().err.startswith("Error: Cannot reach a Dask scheduler")


def test_features_may_exceed_a_workers_memory(client, tmp_path):
    size, width = 32_000, 5760
    assert size * width * 4 > WORKER_BYTES
    random = np.random.default_rng(0)
    classes = random.integers(2, size=size)
    array = zarr.create_array(
        tmp_path / "x.zarr", shape=(size, width), chunks=(size, 128), dtype="i1", compressors=None
    )
    noise = random.integers(-100, 100, (size, 128), np.int8)
    for start in range(0, width, 128):
        array[:, start : start + 128] = np.roll(noise, start, 0) + 10 * classes[:, None]
    graph = sparse.csr_array(([1, 1], ([0, 1], [1, 0])), (size, size))
    labels = dict(enumerate(classes[:200]))
    workers = client.run(os.getpid)
    result = gg.predict(graph, labels, tmp_path / "x.zarr", client=client, effort="fast")
    assert np.mean(result.labels == classes) > 0.97  # One block alone allows 84% at best.
    assert client.run(os.getpid) == workers


@contextmanager
def losing_a_worker(client, stage):
    victims = [psutil.Process(min(client.run(os.getpid).values()))]

    def listener(now):
        while now.startswith(stage) and victims:
            victims.pop().kill()

    with listening(listener):
        yield
    assert not victims


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_lost_worker_is_made_up_for(client, local, tmp_path, on_disk):
    client.wait_for_workers(2, timeout=120)
    features = zarr_array(tmp_path) if on_disk else FEATURES
    with losing_a_worker(client, "applying" if on_disk else "propagating"):
        result = gg.predict(ADJACENCY, LABELS, features, client=client, threads=1)
    assert_agree(result, local)


def test_a_task_that_ends_its_workers_is_one_message(client, monkeypatch):
    client.wait_for_workers(2, timeout=120)
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)
    with hardware(Settings(client=client)), pytest.raises(gg.InputError, match="more memory"):
        cluster.get().fetch(cluster.get().map(os._exit, [1]))
    client.wait_for_workers(2, timeout=120)

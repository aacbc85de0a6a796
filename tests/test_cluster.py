"""Whole jobs on real workers, against the same on one machine."""

import gc
import json
import os
import socket
import sys
import time
from contextlib import contextmanager

import numpy as np
import polars as pl
import psutil
import pytest
from cluster_support import dask, distributed, started
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import graphgoblin as gg
from graphgoblin import cluster, io, synthetic
from graphgoblin.cli import main
from graphgoblin.cluster import layout
from graphgoblin.cluster.workers import Workers
from graphgoblin.runtime.progress import listening
from graphgoblin.views.backend import Backend

zarr = pytest.importorskip("zarr")

SIZE, KNOWN = 900, 450  # With this many labels one search serves all folds, which is quicker.
EXAMPLE = synthetic.planted(SIZE, columns=40, class_count=3)
ADJACENCY, FEATURES, CLASSES = EXAMPLE.graph.adjacency, EXAMPLE.features, EXAMPLE.classes
PAIRS = sparse.triu(ADJACENCY, format="coo")
RANDOM = np.random.default_rng(0)
IDS = RANDOM.permutation(7 * SIZE)[:SIZE] - 100
LABELS = dict(enumerate(CLASSES[:KNOWN].tolist()))
EDGES = pl.DataFrame({"source": IDS[PAIRS.row], "target": IDS[PAIRS.col]})
NUMBERS = pl.DataFrame(FEATURES, orient="row")
NODES = NUMBERS.with_columns(id=IDS, label=pl.Series([LABELS.get(node) for node in range(SIZE)]))
ANSWERS = dict(zip(IDS[:KNOWN].tolist(), LABELS.values(), strict=True))
FAST = {"effort": "fast"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with started(tmp_path_factory.mktemp("workers")) as client:
        yield client


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(layout, "CHUNK_BYTES", 40_000)


def in_parts(table, folder):
    folder.mkdir()
    for number, part in enumerate(table.iter_slices(len(table) // 2 + 1)):
        part.write_parquet(folder / f"part-{number}.parquet")
    return folder


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The arguments that name the graph."""
    folder = tmp_path_factory.mktemp("input")
    return {"graph": in_parts(EDGES, folder / "edges"), "nodes": in_parts(NODES, folder / "nodes")}


@pytest.fixture(scope="module")
def model(client, files):
    return gg.fit(**files, client=client, **FAST)


@pytest.fixture(scope="module")
def local(model, files):
    """What the model says on one machine."""
    return model.predict(**files, coverage=0.9)


def assert_read_alike(client, graph, labels=None, features=None, encoding=None, **options):
    options = io.ReadOptions(**options)
    expected = io.load(graph, labels, features, options=options, encoding=encoding)
    actual = cluster.load(client, graph, labels, features, options, encoding)
    ours, theirs = actual.task, expected.task
    assert_array_equal(actual.nodes, expected.nodes)
    assert_array_equal(ours.labelled, theirs.labelled)
    for fact in ("size", "directed", "weighted", "edge_count"):
        assert getattr(ours.graph, fact) == getattr(theirs.graph, fact)
    assert abs(ours.graph.adjacency[:] - theirs.graph.adjacency).max() < 1e-6
    assert abs(ours.graph.links("in")[:] - theirs.graph.links("in")).max() == 0
    assert actual.warnings == expected.warnings
    if theirs.features is not None:
        assert ours.table.blocks == theirs.table.blocks
        assert abs(ours.features[:] - theirs.features).max() < 1e-6
    return actual


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_repeats_loops_and_weights_are_read_as_on_one_machine(client, tmp_path, directed, weighted):
    ends = IDS[RANDOM.integers(20, size=(2, 300))]
    edges = pl.DataFrame({"to": ends[0], "from": ends[1], "weight": RANDOM.integers(4, size=300)})
    path = in_parts(edges if weighted else edges.drop("weight"), tmp_path / "edges")
    labels = {int(IDS[0]): "a", int(IDS[1]): "b"}
    graph = assert_read_alike(client, path, labels, directed=directed).task.graph
    assert (graph.directed, graph.weighted) == (directed, weighted)


def test_a_directed_table_with_every_reverse_edge_has_no_direction(client, tmp_path):
    back = EDGES.select(source="target", target="source")
    path = in_parts(pl.concat([EDGES, back]), tmp_path / "edges")
    assert not assert_read_alike(client, path, ANSWERS, directed=True).task.graph.directed


@pytest.mark.usefixtures("small_chunks")
def test_columns_are_encoded_as_on_one_machine(client, files, tmp_path):
    """Some nodes have no row, one has no edge, and the last file lacks a column."""
    table = NODES.with_columns(
        team=pl.Series(RANDOM.choice(["red", "blue", "green"], SIZE)),
        age=pl.Series(RANDOM.normal(40, 9, SIZE)).scatter([3, 800], None),
        secret=pl.Series(RANDOM.random(SIZE)),
        id=pl.Series(IDS).scatter(SIZE - 1, 10**12),
    )[5:]
    path = in_parts(table, tmp_path / "nodes")
    pl.read_parquet(path / "part-1.parquet").drop("age").write_parquet(path / "part-1.parquet")
    dataset = assert_read_alike(client, files["graph"], nodes=path, ignore="secret")
    uses = {column.name: column.use for column in dataset.columns}
    assert uses["team"] == "category (3 values), read by the workers"
    assert uses["secret"] == "left out: ignored"
    assert_read_alike(client, files["graph"], nodes=path, encoding=dataset.encoding)


def test_a_models_columns_may_be_read_in_two_places(client, files, tmp_path):
    beside = pl.DataFrame({"id": IDS, **{name: RANDOM.random(SIZE) for name in "abcd"}})
    NODES[:, 36:].write_parquet(path := tmp_path / "x.parquet")
    given = files["graph"], ANSWERS, path
    encoding = io.load(*given, options=io.ReadOptions(nodes=beside)).encoding
    assert_read_alike(client, *given, encoding=encoding, nodes=beside)


def test_row_numbers_and_copies_of_the_labels_are_no_features(client, tmp_path):
    names = np.array([f"n{node}" for node in range(SIZE)])
    edges = pl.DataFrame({"from": names[PAIRS.row], "to": names[PAIRS.col]})
    table = NUMBERS.with_columns(paper=names, index=np.arange(SIZE), topic=CLASSES)
    table.to_pandas().sample(frac=1, random_state=0).to_parquet(path := tmp_path / "x.parquet")
    labels = {f"n{node}": label for node, label in LABELS.items()}
    dataset = cluster.load(client, edges, labels, path, io.ReadOptions(), None)
    rows = [int(name[1:]) for name in dataset.nodes]
    assert_array_equal(np.sort(dataset.task.features[:]), np.sort(FEATURES[rows]))
    assert "'topic' of x.parquet gives the label away" in dataset.warnings[0]


@pytest.mark.usefixtures("small_chunks")
def test_a_zarr_array_is_in_the_order_of_the_node_table(client, files, tmp_path):
    zarr.create_array(path := tmp_path / "x.zarr", data=FEATURES, chunks=(SIZE // 2, 16))
    options = io.ReadOptions(nodes=NODES.select("id", "label"))
    dataset = cluster.load(client, files["graph"], None, path, options, None)
    assert_array_equal(dataset.task.features[:], FEATURES[np.argsort(IDS)])
    assert [each.use for each in dataset.columns][-2:] == [
        "label",
        "40 numbers, read by the workers",
    ]
    assert not dataset.warnings


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        (EDGES, NODES[[*range(SIZE), 5]], f"node {IDS[5]} has two rows"),
        (EDGES, NODES.with_columns(id=pl.col("id") + 10**6), "No column .* matches the ids"),
        (pl.concat([EDGES, EDGES, EDGES.clear(1)]), NODES, "an end is missing"),
        (EDGES.with_columns(weight=-1), NODES, "weights must be finite and not negative"),
    ],
)
def test_doubtful_files_are_refused(client, tmp_path, edges, nodes, message):
    edges, nodes = in_parts(edges, tmp_path / "edges"), in_parts(nodes, tmp_path / "nodes")
    with pytest.raises(gg.InputError, match=message):
        gg.predict(edges, nodes=nodes, client=client)


def test_zarr_is_refused_if_infinite_or_too_large_for_one_machine(client, tmp_path):
    zarr.create_array(tmp_path / "x.zarr", data=np.where(np.eye(SIZE, 9, -7), 1e300, 0))
    with pytest.raises(gg.InputError, match="node 7 has a value that is infinite"):
        gg.predict(ADJACENCY, LABELS, tmp_path / "x.zarr", client=client)
    zarr.create_array(tmp_path / "vast.zarr", shape=(10**8, 10**6), dtype="f4")
    with pytest.raises(gg.InputError, match=r"vast\.zarr would take .* Dask cluster"):
        gg.predict(ADJACENCY, LABELS, tmp_path / "vast.zarr")


def test_a_graph_in_memory_keeps_every_view_and_outlives_the_cluster(client, tmp_path):
    zarr.create_array(path := tmp_path / "x.zarr", data=FEATURES)
    result = gg.predict(ADJACENCY, LABELS, path, client=client, **FAST)
    expected = gg.predict(ADJACENCY, LABELS, path, **FAST)
    assert_allclose(result.probabilities, expected.probabilities, atol=1e-3)
    assert [each.name for each in result.experts] == [each.name for each in expected.experts]
    assert result.summary()["notes"][0].startswith("The graph stayed on this machine")

    def task_count():
        gc.collect()
        return sum(task.state == "memory" for task in [*client.cluster.scheduler.tasks.values()])

    deadline = time.monotonic() + 20
    while task_count() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert task_count() == 0
    assert_array_equal(result.label_next(3), expected.label_next(3))
    assert "stayed on the cluster" not in result._repr_html_()
    with pytest.raises(gg.InputError, match="on one machine"):
        result.explain(0)


def test_evaluation_agrees_with_one_machine(client, files):
    spread, here = (gg.evaluate(**files, folds=2, client=each, **FAST) for each in (client, None))
    assert spread.accuracy == pytest.approx(here.accuracy, abs=0.01)
    assert spread.baselines["label_propagation"] == here.baselines["label_propagation"]
    assert spread.baselines["features_alone"] == pytest.approx(
        here.baselines["features_alone"], abs=0.05
    )


def test_the_columns_of_edges_stay_with_the_driver(client, files):
    edges = EDGES.with_columns(alike=(CLASSES[PAIRS.row] == CLASSES[PAIRS.col]))
    spread, here = (
        gg.predict(edges, nodes=files["nodes"], client=each, **FAST) for each in (client, None)
    )
    assert_allclose(spread.probabilities, here.probabilities, atol=1e-3)


def test_a_column_of_the_edges_is_predicted_from_parquet(client, tmp_path):
    sources, targets = np.random.default_rng(0).integers(30, size=(2, 600))
    truth = sources % 2
    given = pl.Series(truth).scatter(np.arange(500, 600), None)
    edges = pl.DataFrame({"source": sources, "target": targets, "kind": given})
    edges.write_parquet(path := tmp_path / "edges.parquet")
    result = gg.predict(path, label="kind", on="edges", effort="fast", client=client)
    assert np.mean(result.labels[500:] == truth[500:]) > 0.9


def test_what_the_driver_read_whole_is_explained(client):
    result = gg.predict(ADJACENCY, LABELS, FEATURES, client=client, **FAST)
    assert result.explain(SIZE - 1).reasons


def test_useless_features_are_warned_of_as_on_one_machine(client, files, tmp_path):
    pl.DataFrame({"id": IDS, "same": 1.5}).write_parquet(path := tmp_path / "x.parquet")
    dataset = assert_read_alike(client, files["graph"], ANSWERS, path)
    assert dataset.warnings == ("Nothing in x.parquet could be used as a feature.",)


def test_a_model_from_a_cluster_is_as_good_as_a_local_one(model, local, files):
    expected = gg.predict(**files, **FAST)
    assert np.mean(local.labels == expected.labels) > 0.99
    assert model.metrics["accuracy"].value == pytest.approx(expected.estimated_accuracy, abs=0.01)
    assert "whole graph in one place were left out" in " ".join(model.summary()["notes"])


def test_a_model_whose_views_need_the_whole_graph_keeps_it_on_the_driver(client, files):
    model = gg.fit(files["graph"], ANSWERS, **FAST)  # Without features, it reads links and hops.
    result = model.predict(files["graph"], client=client)
    assert_allclose(result.probabilities, model.predict(files["graph"]).probabilities)
    assert "need it whole" in " ".join(result.summary()["notes"])


def command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["graphgoblin", "predict", *map(str, words)])
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


@pytest.mark.usefixtures("small_chunks")
def test_workers_write_a_saved_models_answers(
    client, model, local, files, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    model.save("model.goblin")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "predictions-00099.parquet").write_text("of an earlier run")
    words = files["graph"], "--nodes", files["nodes"], "--scheduler", client.scheduler.address
    flags = "--model", "model.goblin", "--probabilities", "--coverage", 0.9, "--next", "next.csv"
    assert command(monkeypatch, *words, *flags, "-o", "out", "--json") == 0
    assert len([*(tmp_path / "out").iterdir()]) > 2
    table, expected = pl.read_parquet("out"), local.to_frame(probabilities=True, library="polars")
    assert table.columns == expected.columns
    assert table["node", "label", "known"].equals(expected["node", "label", "known"])
    assert_allclose(table[:, -3:], expected[:, -3:], atol=1e-4)
    summary, expected = json.loads(capsys.readouterr().out), local.summary()
    for key in ("nodes", "edges", "features", "labelled", "classes", "suspects", "uninformed"):
        assert summary[key] == expected[key]
    assert summary["estimated_accuracy"] == pytest.approx(expected["estimated_accuracy"])
    sizes = table.filter(~pl.col("known"))["label_set"].list.len()
    assert summary["label_sets"]["mean_size"] == pytest.approx(sizes.mean())
    assert pl.read_csv("next.csv")["node"][0] == local.label_next(1)[0]


@pytest.mark.parametrize("task", ["numbers", "tags", "ranking"])
def test_each_task_is_written_as_one_machine_would_with_the_same_views(
    client, files, tmp_path, monkeypatch, task
):
    noise = np.random.default_rng(1).normal(0, 0.1, SIZE)
    truth = {
        "numbers": (CLASSES + noise).tolist(),
        "tags": [["low"] * (each < 2) + ["high"] * (each > 0) for each in CLASSES.tolist()],
        "ranking": CLASSES.tolist(),
    }[task]
    labels = dict(zip(IDS[:KNOWN].tolist(), truth, strict=False))
    options = files | FAST | {"labels": labels, "positive": 2 if task == "ranking" else None}
    result = gg.predict(**options, coverage=0.9, client=client, output=tmp_path / "out")
    monkeypatch.setattr(Backend, "graph", property(lambda _: None, lambda *_: None), raising=False)
    expected = gg.predict(**options, coverage=0.9)
    name, (value, *_) = next(iter(expected.metrics.items()))
    assert result.metrics[name].value == pytest.approx(value, abs=0.005)
    table = pl.read_parquet(tmp_path / "out")
    both = table.join(expected.to_frame(library="polars"), "node")
    assert len(both) == SIZE
    if task == "numbers":
        assert (both["label"] - both["label_right"]).abs().mean() < 0.005
    else:
        assert (both["label"] == both["label_right"]).mean() > 0.995
    if task == "ranking":
        best = table.filter(~pl.col("known"))["score"].top_k(10).sort(descending=True)
        assert [row["score"] for row in result.summary()["ranking"]["top"]] == best.to_list()
    assert result.held_out.shape == expected.held_out.shape
    assert {each.node for each in result.suspects} <= set(labels)
    assert not set(result.label_next(3)) & set(labels)
    for name in ("nodes", "labels", "known", "uninformed", "probabilities", "label_sets"):
        with pytest.raises(gg.InputError, match="written to the output"):
            getattr(result, name)
    for call in (result.to_frame, lambda: result.explain(IDS[0]), lambda: result.report("a.html")):
        with pytest.raises(gg.InputError, match="written to the output"):
            call()


def test_an_output_never_replaces_anything_else(client, files, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for output, message in {
        tmp_path: "not a folder of predictions",
        files["nodes"] / "out": "overlaps the input",
        tmp_path / "out.csv": "names a file",
        tmp_path / "absent" / "out": "Cannot write",
    }.items():
        with pytest.raises(gg.InputError, match=message):
            gg.predict(**files, client=client, output=output)
    with pytest.raises(gg.InputError, match="Without a `client`"):
        gg.predict(**files, output=tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_an_absent_scheduler_is_one_message(monkeypatch, capsys):
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))  # Taken, and not listening.
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert command(monkeypatch, "edges.csv", "--scheduler", address) == 2
    assert capsys.readouterr().err.startswith("Error: Cannot reach a Dask scheduler")


@contextmanager
def at(stage, mishap):
    pending = [mishap]

    def listener(now):
        while now.startswith(stage) and pending:
            pending.pop()()

    with listening(listener):
        yield
    assert not pending


def test_a_worker_killed_in_mid_run_is_made_up_for(client, model, local, files, tmp_path):
    victim = psutil.Process(min(client.run(os.getpid).values()))
    with at("estimating", victim.kill):
        result = model.predict(**files, client=client)
    assert_allclose(result.probabilities, local.probabilities, atol=1e-4)
    result.report(tmp_path / "report.html")
    assert "stayed on the cluster" in (tmp_path / "report.html").read_text("utf-8")


def test_workers_that_spill_to_disk_give_the_same_answers(local, files, tmp_path):
    shares = {"target": 1e-5, "spill": False, "pause": False, "terminate": False}  # 10 kB.
    with (
        dask.config.set({f"distributed.worker.memory.{key}": shares[key] for key in shares}),
        started(tmp_path, processes=False, memory_limit="1GB") as client,
    ):
        result = gg.predict(**files, client=client, **FAST)
        written = client.run(
            lambda dask_worker: dask_worker.data.cumulative_metrics["disk-write", "bytes"]
        )
    assert min(written.values()) > FEATURES.nbytes
    assert_allclose(result.probabilities, local.probabilities, atol=1e-4)


def test_losing_every_worker_is_one_message_and_writes_nothing(client, model, files, tmp_path):
    def lose():
        client.cluster.scale(0)
        client.cluster.sync(client.cluster._correct_state)

    with (
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),
        at("writing", lose),
        pytest.raises(gg.InputError, match="Every worker of the cluster was lost"),
    ):
        model.predict(**files, client=client, output=tmp_path / "out")
    assert not any(tmp_path.iterdir())
    with pytest.raises(gg.InputError, match="has no workers"):
        Workers(client)


def test_losing_the_scheduler_is_one_message(model, files):
    with started(None, count=1, processes=False) as ours:
        client = distributed.Client(ours.scheduler.address, set_as_default=False, timeout=1)
        with (
            client,
            at("applying", lambda: ours.cluster.sync(ours.cluster.scheduler.close)),
            pytest.raises(gg.InputError, match="Lost the Dask scheduler"),
        ):
            model.predict(**files, client=client)

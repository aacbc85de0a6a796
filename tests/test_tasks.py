import shutil
from urllib.error import URLError

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import graphgoblin as gg
from graphgoblin import synthetic, tasks
from graphgoblin.benchmarks import datasets, sources
from graphgoblin.synthetic.eccentricity import eccentricities, road_lengths


@pytest.fixture
def pyg():
    return pytest.importorskip("torch_geometric")


def test_hop_sign_is_the_sign_of_the_sum_around_k_hops():
    problem = tasks.hop_sign(3, size=400, seed=2)
    assert [len(problem.labels), len(problem.validation), len(problem.test)] == [200, 100, 100]
    weights = np.exp(-2 * (sparse.csgraph.shortest_path(problem.graph) - 3) ** 2)
    signs = (weights * (weights >= 0.01)) @ problem.features[:, 0] > 0
    assert problem.labels | problem.validation | problem.test == dict(enumerate(signs))
    assert problem.test == tasks.hop_sign(3, size=400, seed=2).test
    assert problem.test != tasks.hop_sign(3, size=400, seed=3).test
    assert [problem.accuracy(signs), problem.accuracy(~signs)] == [1, 0]
    result = gg.predict(problem.graph, problem.labels, problem.features, method="goblin")
    assert problem.accuracy(result.labels) > 0.85


@pytest.mark.parametrize("hops", [1, 4, 1000])
def test_eccentricity_matches_networkx(hops):
    roads, random = nx.Graph(synthetic.graphs.roads(80)[0].adjacency), np.random.default_rng(0)
    roads.add_nodes_from([80, 81])
    roads.add_edge(3, 3)
    for *_, road in roads.edges(data=True):
        road["length"] = random.lognormal(sigma=2) * (random.random() > 0.1)
    balls = [nx.ego_graph(roads, node, hops) for node in roads]
    exact = [nx.eccentricity(ball, node, weight="length") for node, ball in enumerate(balls)]
    starts, ends, lengths = map(np.array, zip(*roads.edges(data="length"), strict=True))
    assert_allclose(eccentricities(road_lengths(starts, ends, lengths, 82), hops), exact)
    classes = tasks.eccentricity_classes(roads, hops=hops, classes=4, weight="length")
    shorter = np.less.outer(np.round(exact, 6), np.round(exact, 6)).sum(axis=0)
    assert classes == dict(enumerate(shorter * 4 // 82))


def test_a_road_listed_both_ways_is_no_longer():
    roads = pl.DataFrame({"u": [*"abbcd"], "v": [*"bacde"], "metres": [2, 2, 1, 3, 4]})
    classes = tasks.eccentricity_classes(roads, hops=1, classes=5, weight="metres")
    assert classes == {"a": 0, "b": 0, "c": 2, "d": 3, "e": 3}
    matrix = sparse.coo_array(([2, 2, 1, 3, 4], ([0, 1, 1, 2, 3], [1, 0, 2, 3, 4])), (5, 5))
    assert [*tasks.eccentricity_classes(matrix, hops=1, classes=5).values()] == [0, 0, 2, 3, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda folder: tasks.hop_sign(1.5), "`k` must be a whole number"),
        (lambda folder: tasks.hop_sign(50, size=100), "the same class"),
        (lambda folder: tasks.eccentricity_classes(nx.path_graph(4)), "no lengths"),
        (lambda folder: tasks.load("atlantis", folder), "can be downloaded .*city_paris"),
        (lambda folder: tasks.load("suite", folder), "Load one of: actor"),
    ],
)
def test_bad_requests_are_refused(tmp_path, call, message):
    with pytest.raises(gg.InputError, match=message):
        call(tmp_path)


def test_every_graph_of_the_paper_is_a_name_that_pyg_accepts(pyg, tmp_path, monkeypatch):
    def offline(dataset):
        raise URLError("no network")

    monkeypatch.setattr(pyg.data.Dataset, "_download", offline)
    names = [
        name for group in ("suite", "extra", "citynetworks") for name in datasets.GROUPS[group]
    ]
    assert len(names) == 25 + 4
    for name in names:
        with pytest.raises(gg.InputError, match=f"Cannot fetch {name} .*no network"):
            tasks.load(name, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", ["mask", "columns", "one test set", "node lists"])
def test_each_form_of_split_in_pyg(pyg, form):
    import torch

    parts = torch.stack([torch.arange(6) // 2, torch.tensor([1, 1, 0, 0, 2, 2])], dim=1)
    masks = {
        "mask": [parts[:, 0] == part for part in range(3)],
        "columns": [parts == part for part in range(3)],
        "one test set": [parts == 0, parts == 1, parts[:, 0] == 2],
        "node lists": torch.arange(6).split(2),
    }[form]
    features = torch.eye(6).flip(0) if form == "mask" else torch.rand(6, 2)
    data = pyg.data.Data(
        features,
        torch.tensor([[0, 1], [1, 2]]),
        y=torch.tensor([0, 7, 0, 7, 3, 3]),
        **dict(zip(sources.MASKS, masks, strict=True)),
    )
    benchmark = datasets.from_arrays("toy", sources.from_pyg(data))
    splits = 1 if form in ("mask", "node lists") else 2
    assert_array_equal(benchmark.official.argmax(axis=1), parts.T[:splits])
    assert benchmark.official.sum() == 6 * splits
    assert benchmark.classes.tolist() == [0, 2, 0, 2, 1, 1]
    assert_array_equal(sparse.csr_array(benchmark.features).toarray(), features)
    assert (benchmark.graph.directed, benchmark.graph.edge_count) == (True, 2)


@pytest.mark.parametrize(
    ("name", "kind", "raw"),
    [
        ("airbrazil", "Airports", "airports"),
        ("airus", "Airports", "airports"),
        ("wisconsin", "WebKB", "wisconsin"),
    ],
)
def test_raw_files_through_pyg_give_the_same_problem(
    pyg, shared, tmp_path, monkeypatch, name, kind, raw
):
    official = datasets.read(shared / "datasets" / f"{name}.npz").official

    def download(dataset):
        for file in (shared / "raw" / raw).iterdir():
            shutil.copyfile(file, f"{dataset.raw_dir}/{file.name}")
        for path, masks in zip(dataset.raw_paths[2:], official, strict=True):
            np.savez(path, **dict(zip(sources.MASKS, masks, strict=True)))

    monkeypatch.setattr(getattr(pyg.datasets, kind), "download", download)
    found, known = (tasks.load(name, folder, seed=1) for folder in (tmp_path, shared / "datasets"))
    assert [path.name for path in tmp_path.iterdir()] == [f"{name}.npz"]
    assert (found.labels, found.test) == (known.labels, known.test)
    assert (found.graph != known.graph).nnz == 0
    assert found.features is known.features is None or (found.features != known.features).nnz == 0

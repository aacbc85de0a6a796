import sys

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse

import graphgoblin as gg
from graphgoblin import synthetic
from graphgoblin.cli import main

GRID = synthetic.graphs.grid(16, 16).adjacency


def exact_ranges(influence, adjacency, distance="hops"):
    """The definition, on dense matrices."""
    links = 1.0 * (adjacency + adjacency.T > 0)
    lengths = sparse.csgraph.shortest_path(links, unweighted=True)
    influence = np.abs(influence) * np.isfinite(lengths)
    if distance == "resistance":
        inverse = linalg.pinvh(np.diag(links.sum(axis=1)) - links, atol=1e-9)
        lengths = np.add.outer(np.diag(inverse), np.diag(inverse)) - 2 * inverse
    reach = (influence * np.nan_to_num(lengths, posinf=0)).sum(axis=1)
    return reach / np.maximum(influence.sum(axis=1), 1e-300)


@pytest.mark.parametrize(
    ("distance", "published"),
    [("hops", [0.7863, 1.2404, 1.5707]), ("resistance", [0.4215, 0.5103, 0.5990])],
)
def test_published_values_on_the_grid(distance, published):
    found = [gg.measure_range(f"gcn:{k}", GRID, distance=distance) for k in (1, 2, 3)]
    assert [each.mean for each in found] == pytest.approx(published, abs=5e-5)
    assert [each.standard_error for each in found] == [0, 0, 0]


@pytest.mark.parametrize("distance", ["hops", "resistance"])
def test_any_matrix_matches_the_definition(toy, distance):
    graph, dense = toy
    random = np.random.default_rng(0)
    matrix = random.normal(size=dense.shape) * (random.random(dense.shape) < 0.3)
    matrix[1] = 0
    exact = exact_ranges(matrix, dense, distance)
    whole = gg.measure_range(matrix, graph.adjacency, distance=distance)
    assert_allclose(whole.per_node, exact, atol=1e-7)
    part = gg.measure_range(sparse.coo_array(matrix), graph.adjacency, distance=distance, sample=3)
    assert_allclose(part.per_node, exact[part.nodes], atol=1e-7)


def test_each_name_is_its_operator():
    dense = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
    degrees, hops = dense.sum(axis=1), sparse.csgraph.shortest_path(dense)
    symmetric, identity = dense / np.sqrt(np.outer(degrees, degrees)), np.eye(len(dense))
    bell = np.exp(-2 * (hops - 1.5) ** 2)
    for name, matrix in {
        "walk:3": np.linalg.matrix_power(dense / degrees[:, None], 3),
        "shell:4": hops == 4,
        " Gauss : 1.5": bell * (bell >= 0.01),
        "heat:2.5": linalg.expm(2.5 * (symmetric - identity)),
        "pagerank:0.8": linalg.inv(identity - 0.8 * symmetric),
        "pagerank:0": identity,
    }.items():
        found = gg.measure_range(name, sparse.csr_array(dense)).per_node
        assert_allclose(found, exact_ranges(matrix, dense), atol=1e-3, err_msg=name)


def test_samples_are_unbiased_and_their_standard_error_is_true():
    graph = synthetic.graphs.power_law(120, 200).adjacency
    samples = [gg.measure_range("walk:3", graph, sample=80, seed=seed) for seed in range(150)]
    means, errors = np.array([(each.mean, each.standard_error) for each in samples]).T
    assert means.mean() == pytest.approx(gg.measure_range("walk:3", graph).mean, abs=errors[0] / 4)
    assert means.std() == pytest.approx(errors.mean(), rel=0.15)
    assert gg.measure_range("walk:3", graph, sample=500).standard_error == 0


def test_a_mixture_is_the_weighted_mean_of_its_experts():
    example = synthetic.hop_sign(1, size=60)  # So small that the summary's ranges are exact too.
    graph = nx.relabel_nodes(nx.Graph(example.graph.adjacency), "n{}".format)
    labels = {f"n{node}": node % 2 for node in range(40)}
    result = gg.predict(graph, labels, example.features, method="goblin")
    found = gg.measure_range(result)
    assert found.nodes.tolist() == result.nodes.tolist()
    assert found.mean == pytest.approx(sum(each.weight * each.range for each in result.experts))
    # On a dense graph many paths run in parallel.
    assert 0 < gg.measure_range(result, distance="resistance").mean < found.mean / 4
    with pytest.raises(gg.InputError, match="knows its graph"):
        gg.measure_range(result, graph)


def test_a_model_matches_its_whole_jacobian_and_is_left_as_it_was():
    torch, pyg = pytest.importorskip("torch"), pytest.importorskip("torch_geometric")
    torch.manual_seed(0)
    edges = torch.randint(12, (2, 30)).unique(dim=1)
    data = pyg.data.Data(torch.randn(12, 3, dtype=torch.float64), edges)
    model = pyg.nn.GraphSAGE(3, 8, 3, 2, dropout=0.5, norm="batch_norm").double()
    with torch.inference_mode():
        found = gg.measure_range(model, data)
    assert all(module.training for module in model.modules())
    assert all(parameter.grad is None for parameter in model.parameters())
    jacobian = torch.autograd.functional.jacobian(lambda x: model.eval()(x, edges), data.x)
    adjacency = sparse.coo_array((np.ones(edges.shape[1]), edges.numpy()), (12, 12)).toarray()
    exact = exact_ranges(jacobian.abs().sum(dim=(1, 3)).numpy(), adjacency)
    assert exact.max() > 1
    assert_allclose(found.per_node, exact, atol=1e-5)
    for broken, message in [
        (lambda x, edges: x.sum(dim=0), "a row for each of the 12"),
        (lambda x, edges: x.detach(), "no gradient"),
        (lambda x, edges: (0 * x).sqrt(), "NaN or infinite"),
    ]:
        with pytest.raises(gg.InputError, match=message):
            gg.measure_range(broken, data)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["warp:2", GRID], {}, "families are: walk"),
        (["walk:1.5", GRID], {}, "whole number"),
        (["heat", GRID], {}, "follow 'heat:' with a number"),
        (["heat:nan", GRID], {}, "at least 0"),
        (["pagerank:1", GRID], {}, "under 1"),
        (["walk:1"], {}, "Give the graph"),
        (["walk:1", GRID, np.ones((256, 1))], {}, "does not depend on features"),
        (["walk:1", GRID], {"distance": "miles"}, "hops, resistance"),
        (["walk:1", GRID], {"sample": 0.1}, "number of nodes"),
        ([np.eye(3), GRID], {}, r"shape \(3, 3\)"),
        ([np.eye(2), pl.DataFrame({"source": ["b"], "target": ["a"]})], {}, "no order"),
        ([print, GRID], {}, "needs features"),
        ([7, GRID], {}, "Give a result"),
    ],
)
def test_bad_requests_are_refused(arguments, options, message):
    with pytest.raises(gg.InputError, match=message):
        gg.measure_range(*arguments, **options)


def test_the_command(tmp_path, monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["graphgoblin", "range", "edges.csv", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("from,to\n007,b\nb,c\nc,d\n")
    (tmp_path / "labels.csv").write_text("id,label\n007,x\nd,y\n")
    assert run("--operator shell:3 -o out.csv") == (
        0,
        "Range in hops: 1.5000, over 4 of 4 nodes.\n",
    )
    rows = (tmp_path / "out.csv").read_text().split()
    assert sorted(rows) == ["007,3.0", "b,0.0", "c,0.0", "d,3.0", "node,range"]
    status, text = run("--labels labels.csv --method goblin --distance resistance --sample 3")
    assert (status, "(standard error), over 3 of 4 nodes" in text) == (0, True)
    assert run("--operator walk:1 --labels labels.csv")[0] == 2
    assert run("--operator walk:1 -o edges.csv")[0] == 2

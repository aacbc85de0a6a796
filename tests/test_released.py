"""Programs written against the docs of the release, commit 3678c29, keep working.

Add to this file, and never change what it asks.
"""

import inspect
import json
import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse
from shop_support import asking, shop
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from typer.main import get_command
from typer.testing import CliRunner

import graphgoblin as gg
from graphgoblin import tasks
from graphgoblin.cli import app

STORED = Path(__file__).with_name("stored")
SIZE = 40
GRAPH = nx.connected_caveman_graph(2, SIZE // 2)
ADJACENCY = nx.to_scipy_sparse_array(GRAPH)
TRUTH = np.repeat(["a", "b"], SIZE // 2)
FEATURES = (TRUTH == "b")[:, None] + np.random.default_rng(0).normal(0, 0.2, (SIZE, 2))
LABELS = {node: str(TRUTH[node]) for node in range(0, SIZE, 2)}
EDGES = pl.DataFrame(list(GRAPH.edges), ["source", "target"], orient="row")
NODES = pl.DataFrame(
    {"id": range(SIZE), "size": FEATURES[:, 0], "label": list(map(LABELS.get, range(SIZE)))}
)
COLUMNS = ["node", "label", "confidence", "known", "uninformed"]
SUSPECT = ["node", "label", "label_probability", "suggested", "suggested_probability"]
METHODS = """auto goblin graphany graphany-powers graphany-hops graphany-hopbins graphany-heat
    ts-mean ts-gat gat mean-gnn"""
READING = """--nodes --labels --features --id --label --source --target --weight --ignore --directed
    --undirected --unlabelled --header --no-header --encoding --method --weights --balanced --seed
    --effort --threads --memory --device --scheduler --format --separator --mask --key --coordinates
    --bipartite --node-type --edge-type --names --text-model --task --positive --coverage
    --per-class --top --precision --recall"""
FLAGS = {
    "predict": f"""{READING} --output -o --probabilities --model --suspects --next --batch
        --report --explain --neutralise --no-neutralise --json""",
    "fit": f"{READING} --output -o --json",
    "evaluate": f"{READING} --folds --time --group --json",
    "range": f"{READING} --operator --distance --sample --output -o",
    "demo": "",
    "bench": """--method --seeds --labelled --all-splits --undirected --shuffled --validation
        --download --text-model --output -o""",
    "reproduce": "--method --seeds --quick --download --output -o",
    "train": "--output -o --method --seed",
}
EDGE_KEYWORDS = "source target weight directed ignore header encoding format separator"
DATA_KEYWORDS = f"""{EDGE_KEYWORDS} coverage per_class top precision recall nodes id label
    unlabelled mask bipartite node_type edge_type names text_model threads memory device client
    progress"""
FIT_KEYWORDS = f"""{DATA_KEYWORDS} task positive coordinates method weights balanced operators
    effort seed"""
ESTIMATOR_KEYWORDS = """nodes id source target weight directed ignore coordinates bipartite
    node_type edge_type text_model method balanced effort seed threads"""
# Those that may be given by position, and the others.
PARAMETERS = {
    gg.predict: ("graph labels features", f"{FIT_KEYWORDS} output probabilities"),
    gg.fit: ("graph labels features", FIT_KEYWORDS),
    gg.evaluate: ("graph labels features", f"{FIT_KEYWORDS} folds time group"),
    gg.Model.predict: ("self graph labels features", f"{DATA_KEYWORDS} output probabilities"),
    gg.measure_range: (
        "subject graph features",
        f"{EDGE_KEYWORDS} distance sample seed threads progress",
    ),
    gg.Tables: ("source keys", ""),
    gg.sklearn.NodeClassifier: ("graph features", ESTIMATOR_KEYWORDS),
    gg.sklearn.NodeRegressor: ("graph features", ESTIMATOR_KEYWORDS),
}
FRIENDS, CUSTOMERS = shop(300)


def is_right(result):
    return (result.labels == TRUTH[result.nodes.astype(int)]).all()


@pytest.fixture(scope="module")
def result():
    labels = LABELS | {4: "b"}
    return gg.predict(graph=ADJACENCY, labels=labels, features=FEATURES, coverage=0.9)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command line beside edges.csv and nodes.csv."""
    monkeypatch.chdir(tmp_path)
    EDGES.write_csv("edges.csv")
    NODES.write_csv("nodes.csv")

    def run(line):
        outcome = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
        return outcome

    return run


def test_the_attributes_of_a_result(result):
    assert isinstance(result, gg.Result)
    assert (result.nodes.tolist(), result.classes.tolist()) == (list(range(SIZE)), ["a", "b"])
    assert_array_equal(np.flatnonzero(result.labels != TRUTH), [4])
    assert_array_equal(np.flatnonzero(result.known), list(LABELS))
    assert_allclose(result.probabilities.sum(axis=1), 1, atol=1e-5)
    assert_allclose(result.confidence, result.probabilities.max(axis=1), atol=1e-6)
    assert (result.confidence[result.known] == 1).all()
    assert result.uninformed.tolist() == [False] * SIZE
    low, high = result.accuracy_interval
    assert 0.5 < low <= result.estimated_accuracy <= high <= 1
    assert sum(expert.weight for expert in result.experts) == pytest.approx(1, abs=1e-3)
    assert all(expert.name and expert.range >= 0 for expert in result.experts)
    assert result.label_sets[0] == frozenset("a")
    node, label, doubt, suggested, probability = first = result.suspects[0]
    assert (node, label, suggested) == (4, "b", "a")
    assert doubt < probability
    assert [getattr(first, name) for name in SUSPECT] == list(first)
    assert len(result.label_next()) == 10
    assert_array_equal(result.label_next(count=3), result.label_next(5)[:3])


def test_the_outputs_of_a_result(result, tmp_path):
    table = result.to_frame(probabilities=True, library="polars")
    assert table.columns == [*COLUMNS, "label_set", "probability_a", "probability_b"]
    assert list(result.to_frame().columns) == [*COLUMNS, "label_set"]
    readers = {"csv": pl.read_csv, "xlsx": pl.read_excel, "parquet": pl.read_parquet}
    for ending, read in (readers | {"jsonl": pl.read_ndjson}).items():
        result.save(path=tmp_path / f"out.{ending}", probabilities=True, neutralise=False)
        assert read(tmp_path / f"out.{ending}")[COLUMNS[:2]].equals(table[COLUMNS[:2]])
    result.report(path=tmp_path / "report.html")
    for page in ((tmp_path / "report.html").read_text("utf-8"), result._repr_html_()):
        assert "svg" in page
        assert "<script" not in page
    assert "accuracy" in str(result).lower()
    assert result.summary()["estimated_accuracy"] == result.estimated_accuracy


def test_the_keywords_on_how_to_read(tmp_path):
    edges = EDGES.select(u="target", v="source", km=1 + pl.col("source") % 2)
    nodes = NODES.select(key="id", secret="size", kind=pl.col("label").fill_null("?é"))
    (tmp_path / "edges.csv").write_text(edges.write_csv(), "cp1252")
    (tmp_path / "nodes.csv").write_text(nodes.write_csv(), "cp1252")
    result = gg.predict(
        tmp_path / "edges.csv",
        nodes=str(tmp_path / "nodes.csv"),
        id=1,
        label="KIND",
        source="v",
        target="u",
        weight=-1,
        directed=True,
        ignore=["secret"],
        unlabelled="?é",
        header=True,
        encoding="cp1252",
    )
    expected = {"nodes": SIZE, "labelled": 20, "features": 0, "directed": True, "weighted": True}
    assert result.summary().items() >= expected.items()
    assert set(result.nodes) == set(map(str, range(SIZE)))
    assert result.label_sets is None


def test_the_keywords_on_how_to_run():
    def smooth(adjacency, signal, share):
        return signal + share * (adjacency @ signal)

    family = gg.OperatorFamily(name="smooth", apply=smooth, parameters=np.linspace(0, 1, 3))
    options = {"effort": "fast", "threads": 1, "memory": "8GiB", "device": "cpu", "client": None}
    options |= {"method": "auto", "seed": 3, "balanced": True, "progress": True, "weights": None}
    assert is_right(gg.predict(ADJACENCY, LABELS, FEATURES, operators=[family], **options))
    assert is_right(gg.predict(ADJACENCY, LABELS, FEATURES, effort="thorough", memory=2**33))
    with pytest.raises(gg.InputError, match="no method") as refusal:
        gg.predict(ADJACENCY, LABELS, method="oracle")
    assert set(re.split("[ ,.]", str(refusal.value))) >= set(METHODS.split())


@pytest.mark.filterwarnings("ignore:.*gives the label away")
def test_each_kind_of_input(tmp_path):
    attributed = GRAPH.copy()
    nx.set_node_attributes(attributed, LABELS, "side")
    nx.write_graphml(attributed, tmp_path / "graph.graphml")
    nx.write_gexf(attributed, tmp_path / "graph.gexf")
    io.mmwrite(tmp_path / "graph.mtx", ADJACENCY)
    io.savemat(tmp_path / "graph.mat", {"A": ADJACENCY, "x": FEATURES})
    np.save(tmp_path / "x.npy", FEATURES)
    (tmp_path / "labels.json").write_text(json.dumps(LABELS))
    EDGES.write_parquet(tmp_path / "edges.parquet")
    tokens = {node: [f"word {kind}", "the"] for node, kind in enumerate(TRUTH)}
    for arguments in [
        (ADJACENCY.toarray(), NODES["label"].to_list(), sparse.csr_matrix(FEATURES)),
        (attributed, "side"),
        (EDGES, NODES["id", "label"].drop_nulls(), NODES["id", "size"]),
        (tmp_path / "edges.parquet", LABELS, tokens),
        (tmp_path / "graph.graphml", "side"),
        (tmp_path / "graph.gexf", "side"),
        (tmp_path / "graph.mtx", tmp_path / "labels.json", tmp_path / "x.npy"),
        (tmp_path / "graph.mat", LABELS),
    ]:
        assert is_right(gg.predict(*arguments, method="graphany")), arguments[0]


def test_pandas_and_pyg():
    pandas, torch = pytest.importorskip("pandas"), pytest.importorskip("torch")
    data = pytest.importorskip("torch_geometric.data").Data(
        torch.tensor(FEATURES).float(), torch.tensor(np.array(ADJACENCY.nonzero())).long()
    )
    result = gg.predict(data, pandas.Series(LABELS), method="goblin")
    assert is_right(result)
    assert isinstance(result.to_frame(), pandas.DataFrame)
    assert gg.measure_range(lambda x, edge_index: 2 * x, data).mean == 0


def test_evaluate():
    found = gg.evaluate(ADJACENCY, LABELS, FEATURES, folds=2, method="auto", seed=1, progress=False)
    assert isinstance(found, gg.Evaluation)
    assert (found.accuracy, found.classes.tolist()) == (1, ["a", "b"])
    assert_array_equal(found.confusion, [[10, 0], [0, 10]])
    assert_array_equal([found.precision, found.recall], np.ones((2, 2)))
    assert (found.baselines["majority_class"], found.baselines["label_propagation"]) == (0.5, 1)
    assert found.baselines["features_alone"] > 0.8
    assert found.summary()["folds"] == 2
    assert "precision" in str(found)


def test_measure_range(result):
    found = gg.measure_range(result)
    assert isinstance(found, gg.Range)
    assert (found.distance, found.standard_error, len(found.nodes)) == ("hops", 0, SIZE)
    assert found.mean == pytest.approx(found.per_node.mean())
    for name in ("walk:1", "gcn:2", "shell:1", "gauss:1", "heat:4", "pagerank:0.5"):
        options = {"distance": "resistance", "sample": 5, "seed": 1, "progress": False}
        sampled = gg.measure_range(subject=name, graph=EDGES, source="source", **options)
        assert (len(sampled.per_node), sampled.mean > 0) == (5, True)
    assert gg.measure_range(ADJACENCY, ADJACENCY).mean == pytest.approx(1)


def test_tasks():
    for problem in (tasks.hop_sign(1, size=260, seed=0), tasks.load("hopsign1", STORED, seed=0)):
        assert isinstance(problem, tasks.Problem)
        assert (problem.graph.shape, problem.features.shape) == ((260, 260), (260, 1))
        assert list(map(len, (problem.labels, problem.validation, problem.test))) == [130, 65, 65]
        assert problem.accuracy(np.load(STORED / "hopsign1.npz")["y"]) == 1
    road = pl.DataFrame({"from": [0, 1, 2], "to": [1, 2, 3], "length": [1.0, 1.0, 1.0]})
    classes = tasks.eccentricity_classes(road, hops=3, classes=2, weight="length")
    assert classes == {0: 1, 1: 0, 2: 0, 3: 1}


def ask(answer, function=gg.predict, **options):
    return function(FRIENDS, nodes=asking(CUSTOMERS, answer), effort="fast", **options)


def truth(result, answer):
    return CUSTOMERS[answer].gather(result.nodes.astype(int))


def test_a_ranking():
    result = ask("fraud", positive="yes", top=10, recall=0.9)
    assert result.task == "classification"
    assert list(result.metrics) == [
        "average_precision",
        "auc",
        "precision_at_10",
        "recall_at_10",
        "accuracy",
    ]
    frauds, new = truth(result, "fraud").to_numpy() == "yes", ~result.known
    assert result.scores[new & frauds].mean() > 3 * result.scores[new & ~frauds].mean()
    assert result.cut().recall >= 0.9
    cut = result.cut(precision=0.8)
    assert (cut.precision >= 0.8, 0 < cut.threshold < 1) == (True, True)
    assert result.to_frame(library="polars")["score"].is_sorted(descending=True)
    assert result.summary()["ranking"]["top"][0]["node"] in result.nodes[new]
    assert result.held_out.shape == (200, 2)


def test_a_ranking_from_positives_alone():
    nodes = asking(CUSTOMERS, "fraud").with_columns(pl.col("label").replace("no", None))
    with pytest.warns(UserWarning, match="Only positives"):
        result = gg.predict(FRIENDS, nodes=nodes, positive="yes", top=10, effort="fast")
    assert list(result.metrics) == ["auc_against_unlabelled", "recall_at_10"]
    assert result.metrics["auc_against_unlabelled"].value > 0.8
    with pytest.raises(gg.InputError, match="no probabilities"):
        _ = result.probabilities


def test_numbers():
    result = ask("spend", coverage=0.9)
    assert (result.task, list(result.metrics)) == ("regression", ["r2", "mae", "rmse"])
    value, low, high = result.metrics["r2"]
    assert 0.7 < low <= value <= high
    spend, (least, most) = truth(result, "spend").to_numpy(), result.intervals.T
    assert np.mean(((least <= spend) & (spend <= most))[~result.known]) > 0.75
    assert {"low", "high"} < set(result.to_frame(library="polars").columns)
    assert result.held_out.shape == (200,)


def test_tags():
    result = ask("likes", coverage=0.9, per_class=True)
    assert (result.task, result.classes.tolist()) == ("multilabel", ["folk", "jazz", "rock"])
    assert list(result.metrics) == ["macro_average_precision", "f1"]
    assert result.probabilities.shape == (300, 3)
    pairs = zip(result.labels, truth(result, "likes").to_list(), strict=True)
    assert np.mean([list(found) == true for found, true in pairs], where=~result.known) > 0.7
    assert result.explain(250, answer="jazz").answer == "jazz"


@pytest.fixture(scope="module")
def store():
    return tasks.shop(400, known=0.5)


def test_related_tables_and_an_explanation(store):
    tables = gg.Tables(store.tables, keys={"orders.customer_id": "customers.id"})
    result = gg.predict(tables, "customers.value", ignore=["customers.fraud"], names="name")
    assert result.nodes.tolist() == store.answers["id"].to_list()
    assert np.corrcoef(result.labels, store.answers["value"])[0, 1] > 0.9
    explanation = result.explain(1)
    assert isinstance(explanation, gg.Explanation)
    assert (explanation.node, explanation.name, explanation.answer) == (1, "Customer 1", None)
    sizes = [reason.size for reason in explanation.reasons]
    assert explanation.baseline + sum(sizes) == pytest.approx(explanation.score, abs=0.01)
    price = next(reason for reason in explanation.reasons if reason.column == "price")
    assert (price.kind, price.sources[0].type) == ("neighbours", "products")
    assert price.text in str(explanation)
    assert explanation.to_dict().keys() >= {"prediction", "reasons", "neighbours", "note"}


def test_a_saved_model(tmp_path):
    model = ask("segment", gg.fit, coverage=0.9)
    assert isinstance(model, gg.Model)
    model.save(tmp_path / "shop.goblin")
    model = gg.load(tmp_path / "shop.goblin")
    assert (model.task, model.classes.tolist()) == ("classification", ["books", "garden", "toys"])
    assert model.metrics["accuracy"].value == model.summary()["estimated_accuracy"]
    again, direct = model.predict(FRIENDS, nodes=asking(CUSTOMERS)), ask("segment", coverage=0.9)
    assert_allclose(
        again.probabilities[~direct.known], direct.probabilities[~direct.known], atol=1e-5
    )
    again = model.predict(FRIENDS, nodes=asking(CUSTOMERS, "segment"))
    assert_allclose(again.probabilities, direct.probabilities, atol=1e-5)
    assert again.label_sets == direct.label_sets
    friends, customers = shop(200, seed=1)
    with pytest.warns(UserWarning, match="too few labels"):
        other = model.predict(friends, nodes=asking(customers))
    assert np.mean(other.labels == customers["segment"].to_numpy()[other.nodes]) > 0.5


def test_scikit_learn():
    options = {"nodes": asking(CUSTOMERS), "effort": "fast"}
    classifier = gg.sklearn.NodeClassifier(FRIENDS, **options)
    assert cross_val_score(classifier, CUSTOMERS["id"], CUSTOMERS["segment"], cv=2).min() > 0.8
    ids, spend = CUSTOMERS["id"].to_numpy(), CUSTOMERS["spend"].to_numpy()
    regressor = clone(gg.sklearn.NodeRegressor(FRIENDS, **options)).fit(ids[:200], spend[:200])
    assert regressor.score(ids[200:], spend[200:]) > 0.7
    assert isinstance(regressor.result_, gg.Result)


@pytest.mark.parametrize("split", [{"group": "town"}, {"time": "visits"}])
def test_evaluate_by_group_and_in_time(split):
    found = ask("spend", gg.evaluate, folds=2, coverage=0.9, **split)
    assert found.metrics["r2"].value > found.baseline_metrics["mean"]["r2"]
    assert 0 < found.coverage <= 1


@pytest.mark.parametrize("function", PARAMETERS, ids=lambda function: function.__qualname__)
def test_every_parameter_is_still_there(function):
    in_order, by_name = map(str.split, PARAMETERS[function])
    parameters = list(inspect.signature(function).parameters)
    assert parameters[: len(in_order)] == in_order
    assert set(parameters) >= set(by_name)


@pytest.mark.parametrize("name", FLAGS)
def test_every_flag_is_still_there(name):
    parameters = get_command(app).commands[name].params
    offered = {flag for each in parameters for flag in each.opts + each.secondary_opts}
    assert offered >= set(FLAGS[name].split())


def test_the_command_predict(command):
    printed = command("predict edges.csv --nodes nodes.csv --method goblin").stdout
    assert pl.read_csv(printed.encode()).columns == COLUMNS
    summary = command(
        "predict edges.csv --nodes nodes.csv --label label --id id --source 1 --target 2 --header "
        "--undirected --ignore size --unlabelled none --encoding utf-8 --balanced --seed 1 "
        "--effort fast --threads 1 --memory 8GiB --device cpu -o out.csv --probabilities "
        "--coverage 0.9 --suspects check.csv --next next.csv --batch 3 --report report.html "
        "--no-neutralise --json"
    ).stdout
    assert json.loads(summary)["version"] == 1
    table = pl.read_csv("out.csv").sort("node")
    assert table.columns == [*COLUMNS, "label_set", "probability_a", "probability_b"]
    assert table["label"].to_list() == TRUTH.tolist()
    assert json.loads(table["label_set"][0]) == ["a"]
    assert pl.read_csv("check.csv").columns == SUSPECT
    batch = pl.read_csv("next.csv")
    assert (batch.columns, len(batch)) == (["node", "guess", "confidence"], 3)
    assert Path("report.html").stat().st_size


def test_the_commands_on_a_database(command, store):
    with closing(sqlite3.connect("shop.db")) as database, database:
        for name, table in store.tables.items():
            table = table.drop("date", strict=False)
            database.execute(f"create table {name} ({', '.join(table.columns)})")
            marks = ", ".join("?" * table.width)
            database.executemany(f"insert into {name} values ({marks})", table.rows())
    summary = command(
        "predict shop.db --label customers.fraud --positive 1 --names name --top 20 --effort fast "
        "--key orders.product_id=products.id --explain 1 -o ranked.csv --json"
    ).stdout
    assert len(json.loads(summary)["explanations"]) == 1
    assert pl.read_csv("ranked.csv").columns[:4] == ["node", "name", "label", "score"]
    command("fit shop.db --label customers.value --ignore name --coverage 0.9 -o value.goblin")
    command("predict shop.db --model value.goblin -o values.csv")
    values = pl.read_csv("values.csv")
    assert (len(values), (values["low"] <= values["high"]).all()) == (400, True)


def test_the_commands_evaluate_and_range(command):
    printed = command(
        "evaluate edges.csv --nodes nodes.csv --method goblin --folds 2 --json"
    ).stdout
    assert np.sum(json.loads(printed)["confusion"]) == 20
    command("range edges.csv --operator walk:1 --distance hops --sample 7 -o ranges.csv")
    table = pl.read_csv("ranges.csv")
    assert (table.columns, table["range"].to_list()) == (["node", "range"], [1] * 7)
    assert "Range in hops" in command("range edges.csv --nodes nodes.csv").stdout


def test_the_command_bench(command):
    line = "bench data hopsign1 --download --method graphany --seeds 1 --labelled 0.1 --validation"
    headings = command(line).stdout.splitlines()[0].strip("| ").split("|")
    assert ", ".join(map(str.strip, headings)).startswith(
        "graph, method, accuracy, spread, estimate, off by, optimism, calibration, seconds, "
        "peak GiB"
    )
    assert len(Path("graphgoblin-bench.jsonl").read_text().splitlines()) == 2

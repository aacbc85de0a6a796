"""Every expert that the search tries, whether or not it would win, is split truly."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from explain_support import people, random_edges, some
from numpy.testing import assert_allclose
from scipy import sparse

from graphgoblin import OperatorFamily, auto, io
from graphgoblin.auto.paths import Paths
from graphgoblin.explanations.explainer import _Cache
from graphgoblin.explanations.heads import rises, split
from graphgoblin.explanations.names import column_names
from graphgoblin.explanations.terms import merged
from graphgoblin.explanations.views import Subject, expert_terms
from graphgoblin.graph import Block, Database, Graph, Relation, Table, Task
from graphgoblin.inference import Settings
from graphgoblin.learners.designs import DesignRows, laplacian_kernel, random_relu
from graphgoblin.learners.ridge import Linear
from graphgoblin.learners.trees import Forest
from graphgoblin.operators import walk
from graphgoblin.synthetic.shop import shop
from graphgoblin.targets import Classes, Numbers, Tags
from graphgoblin.views.description import Focus
from graphgoblin.views.features import Filtered, Own
from graphgoblin.views.labels import Propagated
from graphgoblin.views.merged import Merged, MergedWorkspace
from graphgoblin.views.paths import Hop
from graphgoblin.views.predictions import EarlierRound
from graphgoblin.views.structure import AdjacencyRows
from graphgoblin.views.view import Expert, Joined, View


def ring(random):
    """Long distances, few edges, and a wide dense array."""
    nodes, labelled = np.arange(400), np.arange(0, 400, 9)
    graph = Graph.from_edges(nodes[:-3], nodes[1:-2], 400)
    features = random.normal(size=(400, 150))
    return Task.on_graph(graph, features, labelled, Classes(labelled // 100 % 3, 3))


def bare(random):
    graph = Graph.from_edges(*random.integers(150, size=(2, 300)), 150, directed=True)
    return Task.on_graph(graph, None, np.arange(60), Tags(random.random((60, 3)) < 0.4))


def mixed(random):
    """Weights, measures, words and an embedding."""
    ends, weights = random.integers(300, size=(2, 500)), random.random(500)
    graph = Graph.from_edges(*ends, 300, weights=weights, directed=True)
    numbers, words = random.normal(size=(300, 14)), random.random((300, 90)) < 0.1
    blocks = (
        Block("a", "measure", 1),
        Block("b", "measure", 1),
        Block("text", "embedding", 12),
        Block("text", "counts", 90, tuple(f"word{index}" for index in range(90))),
    )
    features = sparse.csr_array(np.hstack([numbers, words]))
    return Task.on_graph(graph, features, np.arange(150), Numbers(numbers[:150, 0]), blocks)


def interacting(random):
    table = people(random, 900)
    labels = some((table["age"] > 0.6) ^ (table["debt"] > -0.5), 800)
    return io.load(random_edges(random, 900), labels, options=io.ReadOptions(nodes=table)).task


def tables(random):
    return io.load(io.Tables(shop(200, 500).tables), "customers.value").task


@cache
def searched(make):
    task = make(np.random.default_rng(0))
    family = OperatorFamily("mine", lambda adjacency, signal, _: adjacency @ signal, [1])
    settings = Settings(operators=[family] * (make is mixed))
    plan = auto.Plan(task, settings)
    experts = [each.expert for each in plan.search(plan.split())[2]]
    order = np.argsort(plan.space.shown.nodes)
    shown = plan.space.shown
    shown = replace(shown, nodes=shown.nodes[order], matrix=shown.matrix[order])
    space = replace(plan.space, shown=shown, cached=_Cache())
    return task, space, experts


def assert_split_truly(expert, task, space, node):
    """The terms, once they are seen to add up to the expert's own scores, and their shares too."""
    sample = np.arange(task.graph.size - 40, task.graph.size)
    subject = Subject(Focus(node, np.array([0, node])), space, space, sample)
    scores = expert.apply(space)
    assert len(column_names(expert.view, space)) == subject.row(expert.view).shape[1], expert.name
    direction = np.linspace(1, -2, scores.shape[1])
    terms = merged(pieces := expert_terms(expert, subject.row(expert.view), direction, subject))
    rise, noise = (
        (scores[node] - scores[sample].mean(axis=0)) @ direction,
        2e-3 * float(scores.std()),
    )
    assert sum(term.size for term in terms) == pytest.approx(rise, abs=noise + 1e-6), expert.name
    assert all(abs(term.size) < noise + 1e-6 for term in terms if term.topic.kind == "other"), (
        expert.name
    )
    if not isinstance(expert.view, Joined) and "→" not in expert.name:
        for term in pieces:
            if len(term.nodes) and "linked with" not in term.theme.text:
                assert term.shares.sum() == pytest.approx(term.size, abs=noise + 1e-6), expert.name
    return terms


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (ring, ["nearest labels", "far bands", "similar rows", "full rank", "Shell(2)"]),
        (bare, ["position", "in-links", "degree profile", "labels by hop", "labels by PageRank"]),
        (
            mixed,
            [
                "Kernel(I)",
                "embedding: I",
                "P_in",
                "weighted P",
                "mine(1)",
                "residuals",
                "full rank",
            ],
        ),
        (interacting, ["ReLU", "Trees"]),
        (tables, ["labels by customers → ", "→ products", "over all relations"]),
    ],
)
def test_every_expert_is_split_into_named_terms_that_add_up(make, names):
    task, space, experts = searched(make)
    assert all(any(name in each.name for each in experts) for name in names)
    for expert in experts:
        for node in (task.graph.size - 1, task.graph.size - 50):
            assert_split_truly(expert, task, space, node)


@pytest.mark.parametrize("columns", [0, 1, 20])
@pytest.mark.parametrize("stores", [1, 16, 20, 130])
def test_a_lookup_table_of_any_size_is_split_truly_at_any_width(stores, columns):
    random = np.random.default_rng(0)
    own = Table("customers", 200, random.normal(size=(200, 1)).astype(np.float32))
    features = random.normal(size=(stores, columns)).astype(np.float32) if columns else None
    visits = random.permutation(200) % stores
    key = Relation("store", "customers", "stores", np.arange(200), visits)
    plain = Task.on_graph(
        Graph.from_edges([], [], 200), None, np.arange(99), Numbers(random.random(99))
    )
    database = Database((Table("stores", stores, features), own), (key,))
    task = replace(plain, database=database, examples=replace(plain.examples, table="customers"))
    space = replace(auto.Plan(task, Settings()).space, cached=_Cache())
    path = Paths(space).features(((Hop("store", False),), False))
    for width in (None, 4, 16):
        view = Joined((replace(path, width=width), Own()))
        weights = random.normal(size=(view.rows(space).shape[1], 1)).astype(np.float32)
        expert = Expert(view, Linear(weights, np.zeros(1, np.float32)), "")
        for node in range(100, 110):
            terms = assert_split_truly(expert, task, space, node)
            sources = {source for term in terms for source in term.nodes}
            is_read = columns or (stores <= 128 and visits[node] < (width or stores))
            assert sources <= {200 + visits[node]}
            assert bool(sources) == bool(is_read) or stores == 1


def test_a_column_is_what_its_name_says():
    task, space, experts = searched(tables)
    view = next(each.view for each in experts if each.name == "customers → products")
    rows = dict(zip(column_names(view, space), view.at(space, np.arange(200)).T, strict=True))
    mean, most, least = (
        rows[f"{statistic} 'price' along customers → products"]
        for statistic in ("mean", "greatest", "minus least")
    )
    ways = np.bincount(task.database.relation(view.path[0].relation).starts, minlength=200)
    assert_allclose(
        np.expm1(8 * rows["the number of ways along customers → products"]), ways, rtol=1e-4
    )
    assert (-least - 1e-5 <= mean).all()
    assert (mean <= most + 1e-5).all()
    assert (-least < most)[ways > 5].all()


def test_reasons_over_all_relations_name_the_rows_that_were_read():
    task, space, _ = searched(tables)
    notes = Relation("notes", "notes", "customers", np.arange(30), np.arange(30))
    database = Database(
        (Table("notes", 30), *task.database.tables), (notes, *task.database.relations)
    )
    space = replace(space, database=database, cached=_Cache())
    graph, first = database.merged("customers"), database.offsets("customers")["products"]
    merged_space = MergedWorkspace.of(space)
    assert merged_space.graph.size < graph.size  # Notes join nothing, so products move up.
    links = graph.links().toarray() > 0
    joins = (links.sum(axis=1) > 1) | (np.arange(graph.size) < 200)
    node = links[:200].sum(axis=1).argmax()
    near = set(np.flatnonzero(links[node] & joins))
    far = set(np.flatnonzero(links[list(near)].any(axis=0)))
    products = set(range(first, first + task.database.table("products").size))
    for view, read in (
        (AdjacencyRows("both", merged_space.graph.size), near),
        (Propagated(walk(2)), far & set(task.labelled)),
        (Filtered("P", (walk(1),), 2, "type:products"), near & products),
        (Filtered("P^2", (walk(2),), 3), far & set(range(200)) - {node}),
    ):
        weights = np.random.default_rng(0).random(
            (Merged(view).rows(space).shape[1], 1), np.float32
        )
        expert = Expert(Merged(view), Linear(weights, np.zeros(1, np.float32)), view.name)
        terms = assert_split_truly(expert, task, space, node)
        assert {source for term in terms for source in term.nodes} == read != set(), view.name
        assert all(
            "most closely linked" in term.run.place.near for term in terms if len(term.nodes)
        )


def test_the_words_account_for_all_that_their_components_do(monkeypatch):
    monkeypatch.setattr("graphgoblin.explanations.columns._MOST_WORDS", 90)
    task, space, experts = searched(mixed)
    for name in ("I", "P", "I at full rank"):
        expert = next(each for each in experts if each.name == name)
        found = [assert_split_truly(expert, task, space, node) for node in (200, 201, 202)]
        rests = [sum(term.size for term in terms if term.feature is None) for terms in found]
        assert np.ptp(rests) < 1e-3 * expert.apply(space).std()


def test_a_later_round_is_traced_through_the_earlier_one():
    task, space, experts = searched(interacting)
    trees = next(each for each in experts if each.name == "Trees")
    view = EarlierRound(trees, 2)
    weights = np.zeros((9, 2), np.float32)
    weights[0], weights[1:] = (-1, 1), (-0.01, 0.01)
    later = Expert(view, Linear(weights, np.zeros(2, np.float32)), "")
    found = [assert_split_truly(later, task, space, node) for node in range(840, 850)]
    assert np.mean([terms[0].topic.column in ("age", "debt") for terms in found]) >= 0.9


def test_a_view_and_a_head_of_unknown_kinds_are_named_and_add_up():
    @dataclass(frozen=True)
    class Numbered(View):
        name = "numbers"

        def source(self, space):
            return lambda nodes: np.float32([nodes, nodes % 7]).T, [space.numbers()]

    _, space, _ = searched(bare)
    expert = Expert(Numbered(), lambda rows: rows[:, :1] * rows[:, 1:], "")
    subject = Subject(Focus(100, np.array([100])), space, space, np.array([8]))
    (term,) = merged(expert_terms(expert, subject.row(expert.view), np.ones(1), subject))
    assert (term.theme.text, term.size) == ("what the view 'numbers' reads", 200 - 8)


def test_relu_rises_are_integrated_gradients():
    random = np.random.default_rng(0)
    rows = random.normal(size=(50, 3)).astype(np.float32)
    lift = random_relu(rows, DesignRows(slice(None), slice(None), 0)).head(None, None).lift
    weights = random.normal(size=lift(rows).shape[1])
    way = np.linspace(rows[1].astype(float), rows[0], 4001)
    steps = np.diag(way[1] - way[0]) / 2
    middles = (way[1:] + way[:-1]) / 2
    exact = [((lift(middles + step) - lift(middles - step)) @ weights).sum() for step in steps]
    assert_allclose(rises(lift, rows[:1], rows[1:2], weights)[0], exact, atol=0.02)


def test_a_column_in_which_two_rows_agree_has_no_part_in_a_kernel():
    rows = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
    fit = Linear(rows[:, :1], np.zeros(1))
    head = laplacian_kernel(rows, DesignRows(slice(None), slice(None), 0)).head(fit, np.arange(30))
    row, other = np.float32([[[1, 2, 0]], [[-1, 2, 1]]])
    sizes = split(head, row, other, np.ones(1)).sizes
    assert sizes[1] == 0
    assert sizes.sum() == pytest.approx((head(row) - head(other)).item(), rel=1e-4)


def test_a_tree_credits_each_test_with_the_change_in_the_mean_leaf():
    columns, thresholds = np.int32([[0, 1, 1]]), np.zeros((1, 3), np.float32)
    tree = Forest(columns, thresholds, np.float32([[[0], [2], [10], [12]]]))
    corners = np.float32([[1, 1, 5], [1, -1, 6], [-1, 1, 7], [-1, -1, 8]])
    assert_allclose(rises(tree, corners[:1], corners[1:], np.ones(1))[-1], [10, 2, 0])

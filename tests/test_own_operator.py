import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphgoblin as gg
from graphgoblin import synthetic
from graphgoblin.operators.custom import member


def test_the_documented_example_finds_its_operator():
    page = (Path(__file__).parents[1] / "docs/operators.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    best = max(names["result"].experts, key=lambda expert: expert.weight)
    assert re.fullmatch(r"PPR\(0\.(8|85|9)\)", best.name)
    assert 2 < best.range < 5
    assert (names["result"].labels == names["truth"])[300:].mean() > 0.96


def test_its_rows_are_those_of_the_matrix(toy):
    graph, dense = toy
    family = gg.OperatorFamily(
        "A", lambda adjacency, signal, times: times * adjacency @ signal, [3]
    )
    assert_allclose(member(family, 0).rows(graph, np.array([3, 0])), 3 * dense[[3, 0]])


@pytest.mark.parametrize(
    "apply", [lambda a, x, p: x[1:], lambda a, x, p: x * np.nan, lambda a, x, p: x * 1e19]
)
def test_a_faulty_operator_is_named(apply):
    example = synthetic.planted(100, class_count=2)
    labels, family = dict(enumerate(example.classes[:20])), gg.OperatorFamily("odd", apply, [1])
    with pytest.raises(gg.InputError, match="'odd' must return finite values"):
        gg.predict(example.graph.adjacency, labels, example.features, operators=[family])

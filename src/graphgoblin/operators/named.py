"""Operators by the names that users type, such as "heat:4"."""

from collections.abc import Callable

from graphgoblin.errors import InputError
from graphgoblin.operators.hops import gauss
from graphgoblin.operators.operator import Operator
from graphgoblin.operators.series import heat, page_rank, walk
from graphgoblin.operators.step import Step

# Each family's operator, and the kind and bound of its parameter.
_FAMILIES: dict[str, tuple[Callable[..., Operator], type, float]] = {
    "walk": (walk, int, 10_000),
    "gcn": (lambda power: walk(power, Step(loops="added", symmetric=True)), int, 10_000),
    "shell": (lambda hops: gauss(hops, 0), int, 10_000),
    "gauss": (gauss, float, 10_000),
    "heat": (heat, float, 1_000_000),
    "pagerank": (lambda damping: page_rank(damping) if damping else walk(0), float, 1),
}


def named(name: str) -> Operator:
    """The operator FAMILY:PARAMETER."""
    family, _, text = (part.strip().lower() for part in name.partition(":"))
    if family not in _FAMILIES:
        raise InputError(
            f"There is no operator {name!r}. Give a family and its parameter, as in 'heat:4'. "
            f"The families are: {', '.join(_FAMILIES)}."
        )
    build, kind, bound = _FAMILIES[family]
    try:
        parameter = kind(text)
    except ValueError:
        parameter = -1
    if not 0 <= parameter < bound:
        raise InputError(
            f"In the operator {name!r}, follow '{family}:' with a "
            f"{'whole ' if kind is int else ''}number, at least 0 and under {bound:,}."
        )
    return build(parameter)

"""Public functions whose parameters are the fields of a dataclass in `graphgoblin.options`."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import fields
from difflib import get_close_matches
from functools import wraps
from inspect import cleandoc, currentframe, signature
from traceback import walk_stack
from typing import Any, Concatenate, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Call = TypeVar("Call")
Owner = TypeVar("Owner")
Answer = TypeVar("Answer")


def takes(
    kind: Callable[Arguments, Call],
) -> Callable[[Callable[[Call], Answer]], Callable[Arguments, Answer]]:
    """Users call the function with the fields of `kind`, and it receives them as one object.

    Type checkers, `help` and the docs all show those fields as its parameters.
    """
    return lambda function: _public(function, kind)


def method_takes(
    kind: Callable[Arguments, Call],
) -> Callable[[Callable[[Owner, Call], Answer]], Callable[Concatenate[Owner, Arguments], Answer]]:
    """As `takes`, for a method."""
    return lambda function: _public(function, kind)


def warn(sentences: Iterable[str]) -> None:
    """Issue Python warnings, which point at the user's own line."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    inside = [name.startswith("graphgoblin.") for name in modules]
    for sentence in sentences:
        warnings.warn(sentence, stacklevel=[*inside, False].index(False) + 1)


def _public(function: Callable[..., Any], kind: Any) -> Any:
    *owner, _ = signature(function).parameters.values()
    parameters = signature(kind).parameters
    shown = signature(function).replace(parameters=[*owner, *parameters.values()])

    @wraps(function, assigned=("__module__", "__name__", "__qualname__"))
    def public(*arguments: Any, **keywords: Any) -> Any:
        try:
            values = shown.bind(*arguments, **keywords).arguments
        except TypeError as error:
            unknown = keywords.keys() - parameters.keys()
            close = [each for name in unknown for each in get_close_matches(name, parameters, 1)]
            hint = f". Did you mean {min(close)!r}?" if close else ""
            raise TypeError(f"{function.__qualname__}() {error}{hint}") from None
        return function(*(values.pop(each.name) for each in owner), kind(**values))

    helps = {each.name: each.metadata.get("help") for each in fields(kind)}
    lines = "".join(f"\n    {name}: {helps[name]}" for name in parameters if helps[name])
    public.__doc__ = f"{cleandoc(function.__doc__ or '')}\n\nArgs:{lines}"
    public.__signature__ = shown  # type: ignore[attr-defined]
    return public

"""Answering with a new fit or with a saved model, and the flags that each of those takes."""

import csv
from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import Any

import graphgoblin as gg
from graphgoblin.errors import InputError


def answer(
    fresh: Callable[..., Any], inputs: dict[str, Any], model: Path | None, saved_to: Path | None
) -> Any:
    """What the function `fresh` returns for the `inputs`, or else the model in that file."""
    if model and saved_to:
        raise InputError("--model fits nothing to save. Leave it or --save-model out.")
    kind = gg.LinkModel if fresh is gg.predict_links else gg.Model
    given = {name: each for name, each in inputs.items() if each is not None or name == "graph"}
    taken, rival = (signature(each).parameters for each in (fresh, kind.predict))
    taken, rival = (rival, taken) if model else (taken, rival)
    for name in sorted(given.keys() - taken.keys()):
        flag = "--" + name.replace("client", "scheduler").replace("_", "-")
        if name not in rival:
            raise InputError(f"{flag} has no use here. Leave it out.")
        if model:
            raise InputError(f"A model settles {flag} when it is fitted. Leave it out here.")
        raise InputError(f"{flag} is for a saved model. Give --model, or leave it out.")
    if "only" in given:
        given["only"] = _ids(given["only"])
    if model is None:
        return fresh(**given)
    if not isinstance(loaded := gg.load(model), kind):
        what, command = ("no", "predict") if kind is gg.LinkModel else ("a", "links")
        raise InputError(f"{model} is {what} model of links. Give it to 'graphgoblin {command}'.")
    return loaded.predict(**given)


def _ids(values: list[str]) -> Any:
    """One file, or ids with commas between them."""
    from graphgoblin.io.files import names_file

    if len(values) == 1 and names_file(values[0]):
        return Path(values[0])
    return [each for row in csv.reader(values, skipinitialspace=True) for each in row]

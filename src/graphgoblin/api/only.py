"""The nodes that a saved model is asked about, where it is not to answer for all."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from graphgoblin import io
from graphgoblin.caveats import Concern
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.io.links import read_ids
from graphgoblin.io.related.matching import key_values
from graphgoblin.io.values import places_in
from graphgoblin.io.writing import column
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.wording import counted, listed, option


@uses_polars
def asked_nodes(only: Any, dataset: io.Dataset) -> tuple[Indices, Sequence[str]]:
    """Their numbers, each once and in the order given, and a warning of any that are not there."""
    own, nodes = dataset.own, dataset.nodes
    keys = own.keys if own.keys and own.name != "edge" else ("node",)
    if not hasattr(only, "columns") and hasattr(only, "__iter__") and not isinstance(only, str):
        only = list(only)
        # A key of several columns may also be given as a result spells it, such as "3+17".
        keys = keys if all(isinstance(each, tuple | list) for each in only) else keys[:1]
    ids, *others = read_ids(only, keys, "only", own.options)
    if others:
        parts = pl.DataFrame(dict(zip(keys, map(column, (ids, *others)), strict=True)))
        ids = key_values(parts, keys).to_numpy()
    places = places_in(nodes, ids)
    unknown = list(dict.fromkeys(ids[places < 0].tolist()))
    question = dataset.encoding.schema.question
    fault = f"{counted(len(unknown), 'id')} of {option('only')}: {listed(unknown, 5)}"
    remedy = f"Spell ids as the data does: {listed(nodes, 3)}."
    remedy += " A forecast is for those that exist and are active at its date." * bool(question)
    if (places < 0).all():
        raise InputError(f"There is no answer for {fault}. {remedy}")
    warnings = [Concern.UNINFORMED(f"There is no answer for {fault}. {remedy}")] * bool(unknown)
    return np.array(list(dict.fromkeys(places[places >= 0].tolist()))), warnings

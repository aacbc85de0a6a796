"""Masks that say whose labels may be used, as PyG has them."""

from dataclasses import replace

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io import names
from graphgoblin.io.header import settle
from graphgoblin.io.joining import keyed
from graphgoblin.io.log import Log
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.sources import Given
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import objects, places_in
from graphgoblin.wording import listed, option, shown


def masked(network: Network, given: Given, options: ReadOptions, log: Log) -> Network:
    """Hide the labels outside the mask, in `given` and in the network that is returned."""
    own = network.attributes or InputTable(network.name, pl.DataFrame())
    if options.mask is None:
        if network.from_pyg and "label" not in given and (found := _label_columns(own, options)):
            _warn(network, own.frame[found[0]], options, log)
        return network
    inside = _inside(network, options.mask)
    log.notes.append(f"Used only the labels in {shown(options.mask)}, of {inside.sum():,} nodes.")
    for role, rows in given.items():
        if isinstance(rows, InputTable):
            table = settle(
                rows, lambda cell: cell in map(str, network.ids), options, log, edges=False
            )
            joined = keyed(table, network, options, Log())
            kept = np.append(inside, False)[places_in(network.ids, joined.ids)]
            columns = joined.others if role == "label" else _label_columns(table, options)
            given[role] = _hidden(table, columns, kept)
        elif role == "label" and rows.values.shape[0] == len(inside):
            given[role] = replace(rows, values=_gaps(rows.values, inside))
    return replace(network, attributes=_hidden(own, _label_columns(own, options), inside))


def _label_columns(table: InputTable, options: ReadOptions) -> list[str]:
    stems = names.LABELS if options.label is None else {names.plain(options.label)}
    found = [name for name in table.frame.columns if names.plain(name.split(":")[0]) in stems]
    return [name for name in [table.find(options.label)] if name] or found


def _inside(network: Network, name: str) -> Vector:
    """A mask may have a column for each split: "train_mask:1" is the first."""
    key, _, split = name.partition(":")
    if key not in network.masks:
        remedy = f"Give it one of: {listed(list(network.masks))}" if network.masks else "Omit it"
        raise InputError(f"{network.name} has no mask {shown(key)} for {option('mask')}. {remedy}.")
    splits = network.masks[key].reshape(len(network.ids), -1)
    place = int(split) if split.isdecimal() else int(splits.shape[1] == 1)
    if not 0 < place <= splits.shape[1]:
        raise InputError(
            f"{shown(key)} has {splits.shape[1]} splits. Name one, such as '{key}:1' for the first."
        )
    return np.asarray(splits[:, place - 1], bool)


def _hidden(table: InputTable, columns: list[str], kept: Vector) -> InputTable:
    places = pl.Series(np.arange(len(kept))).set(pl.Series(~kept), None)
    gaps = [table.frame[name].gather(places) for name in columns]
    return replace(table, frame=table.frame.with_columns(gaps))


def _gaps(labels: Vector, inside: Vector) -> Vector:
    if labels.ndim == 2:  # Tags.
        labels = labels.toarray() if hasattr(labels, "toarray") else labels
        return np.where(inside[:, None], labels, np.nan)
    return np.where(inside, objects(labels.tolist()), objects([None]))


def _warn(network: Network, labels: pl.Series, options: ReadOptions, log: Log) -> None:
    if train := next((key for key in network.masks if key.startswith("train")), None):
        name = f"{train}:1" if network.masks[train].ndim > 1 else train
        log.warnings.append(
            f"All of {shown(labels.name)} was taken as known, the test nodes' labels too, although "
            f"the graph has a {train}. To use those labels only, say mask={name!r}."
        )
    if options.unlabelled is None and labels.dtype.is_integer() and labels.min() == -1:
        log.warnings.append(
            f"-1 in {shown(labels.name)} was taken as a label. In PyG it usually means none: "
            "if so, say unlabelled=-1."
        )

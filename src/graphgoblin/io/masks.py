"""Masks that say whose labels may be used, as PyG has them."""

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io import names
from graphgoblin.io.log import Log
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.wording import listed, option, shown


def masked_ids(network: Network, options: ReadOptions, log: Log, *, own: bool) -> Vector | None:
    """The nodes whose labels may be used, if not all. The labels may be the graph's `own`."""
    if options.mask is not None:
        ids = network.ids[_inside(network, options.mask)]
        log.notes.append(f"Used only the labels in {shown(options.mask)}, of {len(ids):,} nodes.")
        return ids
    if network.from_pyg and own and (table := network.attributes):
        stems = names.LABELS if options.label is None else {names.plain(options.label)}
        found = [name for name in table.frame.columns if names.plain(name.split(":")[0]) in stems]
        if name := table.find(options.label) or next(iter(found), None):
            _warn(network, table.frame[name], options, log)
    return None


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

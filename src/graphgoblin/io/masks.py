"""Masks that say whose labels may be used, as PyG has them."""

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io import names
from graphgoblin.io.log import Log
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.sources import Array
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_column
from graphgoblin.wording import listed, option, shown

_ALL = "all"


def masked_ids(
    network: Network, options: ReadOptions, log: Log, *, labels: InputTable | Array | None
) -> Vector | None:
    """The nodes whose labels may be used, if not all. `labels` are those that were given apart."""
    name = options.mask
    if name is None and network.masks and not _are_chosen(labels, len(network.ids)):
        return _implied(network, log)
    if name is None or (name == _ALL and name not in network.masks):
        return None
    ids = network.ids[_inside(network, name)]
    log.notes.append(f"Used only the labels in {shown(name)}, of {len(ids):,} nodes.")
    return ids


def _are_chosen(labels: InputTable | Array | None, size: int) -> bool:
    """Whether the user has left some nodes without a label, and so has made a split."""
    if isinstance(labels, InputTable):
        return labels.frame.height < size or labels.frame[:, -1].has_nulls()
    if labels is None or labels.values.ndim > 1:
        return False
    column = as_column(labels.values)
    marked = column.dtype.is_integer() and column.min() in (-1, -100) and column.n_unique() > 2
    return column.has_nulls() or marked


def _implied(network: Network, log: Log) -> Vector | None:
    """The nodes of the training mask's first split or, without that mask, all but the test's."""
    for stem in ("train", "test"):
        if key := next((key for key in network.masks if stem in names.words(key)), None):
            name = f"{key}:1" if network.masks[key].ndim > 1 else key
            ids = network.ids[_inside(network, name) == (stem == "train")]
            log.notes.append(
                f"Used only the labels {'in' if stem == 'train' else 'outside'} {shown(name)}, of "
                f"{len(ids):,} nodes. To use every label, say mask={_ALL!r}."
            )
            return ids
    return None


def _inside(network: Network, name: str) -> Vector:
    """The mask of that name. One with a column for each split is named as in "train_mask:1"."""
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

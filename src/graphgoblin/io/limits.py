"""The largest input that is read. Anything larger is refused before it is built."""

import psutil

from graphgoblin.errors import InputError

LIMITS = {
    "nodes": (100_000_000, "Keep the part of the graph around the nodes that matter."),
    "edges": (2_000_000_000, "Keep the part of the graph around the nodes that matter."),
    "rows": (2_000_000_000, "Keep the rows around those that are predicted."),
    "types": (1_000, "Merge rare types, or name another column of types."),
    "relations": (5_000, "Merge rare types, or name another column of types."),
    "classes": (5_000, "Merge rare classes, or name another label column."),
    "feature values": (4_000_000_000, "Leave columns out, or pass a sparse matrix."),
    "bytes of text": (4 * 2**30, "Save it as Parquet or .npz."),
    "bytes of markup": (2**30, "Save it as a table of edges and a table of nodes."),
    "bytes of arrays": (64 * 2**30, "Keep fewer nodes, edges or features."),
}


def check_memory(what: str, needed: int, remedy: str) -> None:
    """Refuse at once, rather than be killed later. `needed` is a lower bound, in bytes."""
    if needed > (free := psutil.virtual_memory().available):
        raise InputError(
            f"{what} would take at least {needed / 2**30:,.1f} GiB of memory, and "
            f"{free / 2**30:,.1f} GiB is free. {remedy}, or use a larger machine."
        )


def check_size(name: str, count: int, unit: str) -> None:
    limit, remedy = LIMITS[unit]
    if count > limit:
        raise InputError(f"There are more than {limit:,} {unit} in {name}, the limit. {remedy}")

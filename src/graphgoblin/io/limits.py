"""The largest input that is read. Anything larger is refused before it is built."""

from graphgoblin.errors import InputError

LIMITS = {
    "nodes": (100_000_000, "Keep the part of the graph around the nodes that matter."),
    "edges": (2_000_000_000, "Keep the part of the graph around the nodes that matter."),
    "classes": (5_000, "Merge rare classes, or name another label column."),
    "feature values": (4_000_000_000, "Leave columns out, or pass a sparse matrix."),
    "bytes of text": (4 * 2**30, "Save it as Parquet or .npz."),
    "bytes of markup": (2**30, "Save it as a table of edges and a table of nodes."),
    "bytes of arrays": (64 * 2**30, "Keep fewer nodes, edges or features."),
}


def check_size(name: str, count: int, unit: str) -> None:
    limit, remedy = LIMITS[unit]
    if count > limit:
        raise InputError(f"There are more than {limit:,} {unit} in {name}, the limit. {remedy}")

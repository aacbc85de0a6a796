"""KONECT's out.* files, whose first line declares direction, modes and what the weights mean."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from graphgoblin.io.edge_tables import from_edge_table
from graphgoblin.io.formats import delimited
from graphgoblin.io.formats.file import File
from graphgoblin.io.header import settle
from graphgoblin.io.network import Edges, Network


def read(file: File) -> Network:
    text, options, log = file.text(), file.options, file.log
    declared = re.match(r"% *(\w+) +(\w+)", text)
    shape, weights = declared.groups() if declared else ("sym", "posweighted")
    table = delimited.parse(text, file)
    table = settle(table, lambda _: True, replace(options, header=False), log, edges=True)
    frame = table.frame
    if weights == "dynamic" and frame.width > 2:
        # 1 adds an edge, and -1 takes it away.
        ends = pl.col("1", "2") if shape != "sym" else pl.concat_list("1", "2").list.sort()
        frame = frame.filter(pl.col("3").cast(pl.Float64).sum().over(ends) > 0)
        log.notes.append(f"Read the edges of {file.name} that stand at its end.")
    if frame.width > 2 and options.weight is None:
        signed = (frame["3"].cast(pl.Float64, strict=False) <= 0).any()
        if weights in ("unweighted", "dynamic") or signed:
            options = replace(options, ignore=[*options.ignore, "weight"])
        if signed and weights != "dynamic":
            log.notes.append(f"The values in {file.name} are not all positive, so not weights.")
        options = replace(options, weight=3)
    table = replace(table, frame=frame, directed=shape == "asym")
    network = from_edge_table(
        table, replace(options, source=options.source or 1, target=options.target or 2), log
    )
    if shape != "bip":
        return network
    edges = network.edges
    assert isinstance(edges, Edges)
    return replace(network, modes=(np.unique(edges.sources), np.unique(edges.targets)))

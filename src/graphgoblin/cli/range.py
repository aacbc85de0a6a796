"""`graphgoblin range`."""

import sys
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import graphgoblin as gg
from graphgoblin.cli.inputs import check_outputs, file_option, running, with_inputs
from graphgoblin.errors import InputError
from graphgoblin.report.terminal import printable


@with_inputs
def range_(
    *,
    operator: Annotated[
        str | None,
        Option(
            metavar="FAMILY:N",
            help="Such as heat:4; also walk, gcn, shell, gauss, pagerank. Needs no labels.",
        ),
    ] = None,
    distance: Annotated[str, Option(metavar="NAME", help="hops or resistance.")] = "hops",
    sample: Annotated[
        int | None, Option(metavar="N", help="Measure N random nodes. Default: all.")
    ] = None,
    output: Annotated[
        Path | None, file_option("Write each node's range, as predict would.", "--output", "-o")
    ] = None,
    **inputs: Any,
) -> None:
    """Measure how far an operator looks, or the mixture that predict finds."""
    with running() as warnings:
        import polars as pl

        from graphgoblin.api.ranges import check_request
        from graphgoblin.io.writing import TABLE_ENDINGS, column, neutralised, write_table
        from graphgoblin.runtime.drafts import write_together

        check_request(distance, sample, inputs["seed"])
        check_outputs([(output, TABLE_ENDINGS)], inputs)
        shared = {
            name: inputs[name] for name in signature(gg.measure_range).parameters.keys() & inputs
        }
        if operator is None:
            subject, shared = (
                gg.predict(**inputs),
                {name: shared[name] for name in ("seed", "threads")},
            )
        elif any(inputs[name] for name in ("nodes", "labels", "features", "label")):
            raise InputError(
                "An operator's range depends on the graph alone. Leave out the nodes, labels and "
                "features, or leave out --operator to measure the mixture that they lead to."
            )
        found = gg.measure_range(
            subject if operator is None else operator, distance=distance, sample=sample, **shared
        )
        if output:
            table = pl.DataFrame({"node": column(found.nodes), "range": found.per_node.round(6)})
            if output.suffix.lower() == ".csv":
                table, changes = neutralised(table, output)
                warnings += changes
            write_together({output: partial(write_table, table)})
    for warning in warnings:
        print(f"Warning: {printable(warning)}", file=sys.stderr)
    count, size = len(found.nodes), found.size
    error = f" ± {found.standard_error:.4f} (standard error)" if count < size else ""
    print(f"Range in {distance}: {found.mean:.4f}{error}, over {count:,} of {size:,} nodes.")

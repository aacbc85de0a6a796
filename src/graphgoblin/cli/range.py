"""`graphgoblin range`."""

import sys
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import graphgoblin as gg
from graphgoblin.cli.inputs import check_outputs, file_option, running, with_flags
from graphgoblin.errors import InputError
from graphgoblin.options import FitCall, RangeCall
from graphgoblin.report.terminal import printable

_KEYWORDS = {each.name for each in fields(RangeCall)}
_OWN = {"distance", "sample"}


@with_flags(FitCall, RangeCall)
def range_(
    *,
    operator: Annotated[
        str | None,
        Option(
            metavar="FAMILY:N",
            help="Such as heat:4; also walk, gcn, shell, gauss, pagerank. Needs no labels.",
        ),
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

        call = RangeCall(operator, **{name: inputs[name] for name in inputs.keys() & _KEYWORDS})
        check_request(call.distance, call.sample)
        check_outputs([(output, TABLE_ENDINGS)], inputs)
        if operator is None:
            result = gg.predict(**{name: inputs[name] for name in inputs.keys() - _OWN})
            found = gg.measure_range(
                result,
                distance=call.distance,
                sample=call.sample,
                seed=call.seed,
                threads=call.threads,
            )
        elif inputs.keys() & {"nodes", "labels", "features", "label"}:
            raise InputError(
                "An operator's range depends on the graph alone. Leave out the nodes, labels and "
                "features, or leave out --operator to measure the mixture that they lead to."
            )
        else:
            found = gg.measure_range(**vars(call))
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
    print(f"Range in {found.distance}: {found.mean:.4f}{error}, over {count:,} of {size:,} nodes.")

"""Every option, declared once. The functions' keywords, the flags and their help are made from it.

Options come in groups, and a call is the groups that one function takes. To add an option, add a
field to its group. This module imports no NumPy, so that the command's `--help` is instant.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from graphgoblin.operators.custom import OperatorFamily

Group = TypeVar("Group")
Column = str | int | None
"""A column's name, or its position: 1 is the first and −1 the last."""


def keyword(help: str, value: str | None, default: Any = None, *, flag: str = "") -> Any:
    """A field that is a keyword in Python and a flag of the command.

    Args:
        help: What both kinds of user are told.
        value: What follows the flag, such as "COLUMN", or "COLUMN..." if the flag may be repeated.
            It is "" for a switch, and None for a keyword that has no flag of this kind.
        default: In Python and on the command line.
        flag: Its spelling, where that is not the field's name.
    """
    return field(default=default, metadata={"help": help, "value": value, "flag": flag})


def part(kind: type[Group], call: Any, **others: Any) -> Group:
    """A `kind` of options, with the values that `call` has for its fields, and some `others`."""
    names = {each.name for each in fields(kind)} & vars(call).keys()  # type: ignore[arg-type]
    return kind(**{name: getattr(call, name) for name in names} | others)


@dataclass(frozen=True, kw_only=True)
class GraphOptions:
    """How to read the edges. What is left as None is inferred, where that is plain."""

    source: Column = keyword("The column of the edge table where an edge starts.", "COLUMN")
    target: Column = keyword("The column of the edge table where an edge ends.", "COLUMN")
    weight: Column = keyword("Edge weights. By default, a column called 'weight'.", "COLUMN")
    directed: bool | None = keyword(
        "Whether edges have a direction. By default a table's have none.",
        "",
        flag="--directed/--undirected",
    )
    ignore: Sequence[str | int] = keyword("Columns or attributes to leave out.", "COLUMN...", ())
    header: bool | None = keyword("Whether the edge file's first row names its columns.", "")
    encoding: str = keyword("The encoding of text files, such as cp1252.", "NAME", "utf-8")
    format: str | None = keyword("The graph file's format, where its name does not tell.", "NAME")
    separator: str | None = keyword("What separates the cells of delimited text.", "TEXT")


@dataclass(frozen=True, kw_only=True)
class NodeTableOptions:
    """How to read the nodes and their types."""

    nodes: Any = keyword("A table with a row for each node: ids, features, labels.", "FILE")
    id: Column = keyword("The column of node ids. A column is a name, or 1, 2, ..., -1.", "COLUMN")
    bipartite: bool = keyword(
        "The two ends of an edge are of different types, each with its own ids.", "", False
    )
    node_type: Column = keyword("The column, or node attribute, of each node's type.", "COLUMN")
    edge_type: Column = keyword("The column, or edge attribute, of each edge's type.", "COLUMN")
    names: Column = keyword("Names to show beside the ids. They are no feature.", "COLUMN")
    text_model: str | None = keyword(
        "A sentence-transformers model, by its hub name or folder, to embed text.", "NAME"
    )


@dataclass(frozen=True, kw_only=True)
class NodeOptions(NodeTableOptions):
    """How to read the nodes, their types and their labels."""

    label: Column = keyword("The column, or node attribute, of known labels.", "COLUMN")
    unlabelled: Any = keyword(
        "Values that mean 'no label'. By default NA, -1 and the like, where that is plain.",
        "VALUE...",
    )
    mask: str | None = keyword(
        "Use only the labels in this mask, or all. By default, the graph's train_mask.", "NAME"
    )


@dataclass(frozen=True, kw_only=True)
class QuestionOptions:
    """What is asked. A saved model settles these."""

    task: str | None = keyword(
        "classification, regression or multilabel. By default, text and codes are classes, "
        "fractions and amounts are numbers to predict, and lists or joined cells are tags. "
        "evaluate also takes links.",
        "NAME",
    )
    on: str = keyword("nodes, or edges if the label is a column of the edges.", "NAME", "nodes")
    positive: Any = keyword("The class to rank the nodes for.", "CLASS")
    coordinates: Sequence[str | int] | None = keyword(
        "Columns that place the nodes, such as latitude,longitude. Near rows are linked.",
        "COLUMN...",
    )


@dataclass(frozen=True, kw_only=True)
class TimeOptions:
    """Whether examples are dated. A saved model settles these."""

    time: Column = keyword(
        "Answer each row from what came before its date in this column, or in a parent's, as "
        "TABLE.COLUMN. By default that is so if the rows to predict come last; with False, never.",
        "COLUMN",
    )
    horizon: Any = keyword("How long after its date an answer is known, such as 30d.", "SPAN")


@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    """What a forecast asks. A saved model settles these."""

    each: str | None = keyword("The table, or the column of ids, to answer for.", "TABLE")
    outcome: str | None = keyword(
        "One SQL aggregate over the horizon, such as SUM(orders.amount). Compared with a constant, "
        "as in COUNT(orders.*) = 0, it gives a ranking.",
        "SQL",
    )
    active: Any = keyword("Only for those with a row of the outcome's table in this span.", "SPAN")
    via: str | None = keyword("The key to take where several lead to `each`.", "TABLE.COLUMN")


@dataclass(frozen=True, kw_only=True)
class AsOfOptions:
    as_of: Any = keyword(
        "For a forecast: only earlier facts count. By default, just after the last fact.", "DATE"
    )


@dataclass(frozen=True, kw_only=True)
class OnlyOptions:
    only: Any = keyword(
        "With a model: answer for these ids alone, or for those in a table.", "ID,ID..."
    )


@dataclass(frozen=True, kw_only=True)
class LinkOptions:
    """Which links are asked for."""

    relation: str | None = keyword("The type of edge to predict, if a graph has several.", "NAME")
    new: bool = keyword("With a horizon, leave out the links that exist.", "", False)


@dataclass(frozen=True, kw_only=True)
class SplitOptions:
    """How labels are held out."""

    group: Column = keyword("Split no group of this column between folds.", "COLUMN")


@dataclass(frozen=True, kw_only=True)
class AnswerOptions:
    """What to make of the predictions."""

    coverage: float | None = keyword(
        "Such as 0.9, for label sets or intervals that hold the truth that often.", "SHARE"
    )
    per_class: bool = keyword("Reach that coverage in each class, however rare.", "", False)
    top: int | None = keyword("In a ranking, give the precision and recall of the top K.", "K")
    precision: float | None = keyword("Flag as many nodes as this precision allows.", "SHARE")
    recall: float | None = keyword(
        "Flag as few nodes as reach this recall. With neither, F1 is best.", "SHARE"
    )


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """How a method searches. A saved model settles these."""

    weights: str | PathLike[str] | None = keyword(
        "A file from 'graphgoblin train'. With the method auto, the one that it is for runs.",
        "FILE",
    )
    balanced: bool = keyword("Predict as if all classes were equally common.", "", False)
    operators: Sequence["OperatorFamily"] = keyword(
        "For auto: a list of `OperatorFamily`, to search beside its own.", None, ()
    )
    effort: str = keyword("For auto: fast, default or thorough.", "LEVEL", "default")
    seed: int = keyword("The same input and seed give the same result.", "N", 0)


@dataclass(frozen=True, kw_only=True)
class MachineOptions:
    """Where a method runs."""

    threads: int | None = keyword("By default, one for each core.", "N")
    memory: str | int | None = keyword(
        "For auto: a limit, such as 8GiB or a number of bytes. By default, what is free.", "SIZE"
    )
    device: str = keyword("For auto: cpu, or cuda or cuda:N for a GPU.", "NAME", "cpu")
    client: Any = keyword("For auto: a Dask client, whose workers then share the work.", None)


@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """What a cluster's workers write."""

    output: str | PathLike[str] | None = keyword(
        "With a client: a folder for the workers to write the answers into, as Parquet. The "
        "result then lacks what has a row for every node.",
        None,
    )
    probabilities: bool = keyword("Give that output a column for each class.", None, False)


@dataclass(frozen=True)
class DataCall(MachineOptions, AnswerOptions, GraphOptions, NodeOptions):
    """What every function that answers takes. Keywords are listed from the last group back."""

    graph: Any = field(
        metadata={
            "help": "A SciPy sparse adjacency (an asymmetric one is directed), a NetworkX graph, a "
            "PyG `Data` or `HeteroData`, a data frame of edges, a path, or `Tables`. None for no "
            "edges."
        }
    )
    labels: Any = keyword(
        "A mapping or Series from node to answer, the name of a node attribute or column, or a "
        "path. A node without a label is absent, null, or marked as with NA or −1.",
        None,
    )
    features: Any = keyword(
        "An array or sparse matrix in node order, or a table or path joined by id.", None
    )
    _: KW_ONLY
    progress: bool = keyword("Show on standard error what a long run is doing.", None, False)


@dataclass(frozen=True, kw_only=True)
class ModelCall(OnlyOptions, AsOfOptions, OutputOptions, DataCall):
    """The arguments of `Model.predict`."""


@dataclass(frozen=True, kw_only=True)
class FitCall(SearchOptions, TimeOptions, QuestionOptions, DataCall):
    """The arguments of `fit`."""

    method: str = keyword("auto, or another method, such as the paper's goblin.", "NAME", "auto")


@dataclass(frozen=True, kw_only=True)
class PredictCall(OutputOptions, FitCall):
    """The arguments of `predict`."""


@dataclass(frozen=True, kw_only=True)
class EvaluateCall(LinkOptions, SplitOptions, FitCall):
    """The arguments of `evaluate`."""

    folds: int = keyword("Split the labels into so many parts.", "N", 5)


@dataclass(frozen=True)
class LinkDataCall(GraphOptions, NodeTableOptions):
    """What every function that answers about links takes."""

    graph: Any = field(
        metadata={"help": "As for `predict`. With `Tables`, give source and target."}
    )
    _: KW_ONLY
    features: Any = keyword("As for `predict`. If bipartite, a table of the other end.", None)
    top: int | None = keyword("How many targets to list for a source: 20, or up to 1,000.", "K")
    sources: Any = keyword("The ids of the sources to answer for. By default, all.", "FILE")
    pairs: Any = keyword("A table of sources and targets to score, in place of lists.", "FILE")
    as_of: Any = keyword("Use what came before this date. By default, all.", "DATE")
    threads: int | None = keyword("By default, one for each core.", "N")
    progress: bool = keyword("Show on standard error what a long run is doing.", None, False)


@dataclass(frozen=True, kw_only=True)
class LinkModelCall(OnlyOptions, LinkDataCall):
    """The arguments of `LinkModel.predict`. The ids of `only` are those of sources."""


@dataclass(frozen=True, kw_only=True)
class LinksCall(LinkOptions, LinkDataCall):
    """The arguments of `predict_links`."""

    horizon: Any = keyword("Forecast the links of this span, such as 30d, repeats too.", "SPAN")
    time: Column = keyword("The column that dates a table of edges, unless plain.", "COLUMN")
    seed: int = keyword("The same input and seed give the same result.", "N", 0)


@dataclass(frozen=True)
class ForecastCall(MachineOptions, SearchOptions, AnswerOptions, AsOfOptions, ForecastOptions):
    """The arguments of `forecast`."""

    graph: Any = field(
        metadata={"help": "`Tables` or any source of theirs, or one table of events, or its path."}
    )
    _: KW_ONLY
    horizon: Any = keyword("How far ahead the outcome counts, such as 30d.", "SPAN")
    ignore: Sequence[str] = keyword("Tables or columns to leave out.", "COLUMN...", ())
    names: Column = keyword("Names to show beside the ids. They are no feature.", "COLUMN")
    time: Column = keyword("The column that dates the rows of the outcome's table.", "COLUMN")
    encoding: str = keyword("The encoding of text files, such as cp1252.", "NAME", "utf-8")
    separator: str | None = keyword("What separates the cells of delimited text.", "TEXT")
    progress: bool = keyword("Show on standard error what a long run is doing.", None, False)


@dataclass(frozen=True, kw_only=True)
class WholeCall(AsOfOptions, ForecastOptions, PredictCall):
    """A job's call, with the fit's keywords filled in or those of a forecast."""


@dataclass(frozen=True)
class RangeCall(GraphOptions):
    """The arguments of `measure_range`."""

    subject: Any = field(
        metadata={
            "help": "A result of `predict`; an operator's name, such as 'heat:4'; an N × N matrix; "
            "or a torch model, which is called as `subject(x, edge_index)`."
        }
    )
    graph: Any = keyword("As for `predict`. A result knows its own.", None)
    features: Any = keyword("A model's `x`, in node order. By default, a PyG `Data`'s.", None)
    _: KW_ONLY
    distance: str = keyword("hops, or resistance for effective resistance.", "NAME", "hops")
    sample: int | None = keyword("Measure this many random nodes, not all of them.", "N")
    seed: int = keyword("The same seed draws the same sample.", None, 0)
    threads: int | None = keyword("By default, one for each core.", None)
    progress: bool = keyword("Show on standard error what a long run is doing.", None, False)

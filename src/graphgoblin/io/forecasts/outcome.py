"""An outcome: one SQL aggregate, perhaps filtered, and perhaps compared with a constant.

Polars parses the expressions inside it. The text is never run as a query, or sent to a database.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.encoders.parsing import NUMBER
from graphgoblin.encoders.reading import recognise
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io.features import typed
from graphgoblin.io.related.catalog import find, require
from graphgoblin.wording import listed, option, plural, shown

_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(("=", "=="), operator.eq),
    **dict.fromkeys(("!=", "<>"), operator.ne),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_FORM = re.compile(
    r"(?P<function>COUNT|SUM|AVG|MIN|MAX)\s*\(\s*(?P<distinct>DISTINCT\b)?(?P<value>.+?)\)\s*"
    r"(?:FILTER\s*\(\s*WHERE\b(?P<filter>.+)\)\s*)?"
    rf"(?:(?P<test>[<>=!]{{1,2}})\s*(?P<constant>{NUMBER}))?",
    re.IGNORECASE | re.DOTALL,
)
_QUALIFIER = re.compile(r"""'(?:[^']|'')*'|(?:"([^"]+)"|\b([^\W\d]\w*))\.|"[^"]*\"""")
"""A table's name before a dot, or else a quoted text to skip."""
_EXAMPLES = (
    "Write one aggregate, such as SUM(orders.amount), COUNT(orders.*) = 0 or "
    "COUNT(orders.*) FILTER (WHERE amount > 100) >= 2."
)
_LONGEST = 2000
_WORDS = {"SUM": "total", "AVG": "mean", "MIN": "lowest", "MAX": "highest", "!=": "not "} | {
    "<>": "not ",
    "<": "under ",
    "<=": "at most ",
    ">": "over ",
    ">=": "at least ",
}


@dataclass(frozen=True)
class Outcome:
    text: str
    function: str
    distinct: bool
    tables: tuple[str, ...]
    """The tables that its text names."""
    value: pl.Expr | None
    """None for *."""
    filter: pl.Expr | None
    test: str | None
    constant: float

    @classmethod
    def parse(cls, text: Any) -> Outcome:
        text, tables = str(text).strip().rstrip(";").strip(), []
        form = _FORM.fullmatch(text) if len(text) <= _LONGEST else None
        if form is None or (form["test"] and form["test"] not in _TESTS):
            raise InputError(f"Cannot read the outcome {shown(text)}. {_EXAMPLES}")

        def bare(match: re.Match[str]) -> str:
            if name := match[1] or match[2]:
                tables.append(name)
            return "" if name else match[0]

        def expression(part: str | None) -> pl.Expr | None:
            if part is None or (part := _QUALIFIER.sub(bare, part).strip()) == "*":
                return None
            try:
                if not _is_one_row_at_a_time(part):
                    raise pl.exceptions.SQLSyntaxError("it has more than one aggregate or query")
                return pl.sql_expr(part)
            except pl.exceptions.PolarsError as error:
                fault = str(error).partition("\n")[0]
                raise InputError(
                    f"Cannot read the outcome {shown(text)}: {fault}. {_EXAMPLES}"
                ) from None

        function, distinct = form["function"].upper(), bool(form["distinct"])
        value, condition = expression(form["value"]), expression(form["filter"])
        if (function != "COUNT" and (value is None or distinct)) or (distinct and value is None):
            raise InputError(
                f"Cannot read the outcome {shown(text)}. Only COUNT takes * or DISTINCT."
            )
        named, constant = tuple(dict.fromkeys(tables)), float(form["constant"] or 0)
        return cls(text, function, distinct, named, value, condition, form["test"], constant)

    @property
    def columns(self) -> list[str]:
        parts = (each for each in (self.value, self.filter) if each is not None)
        return list(dict.fromkeys(name for each in parts for name in each.meta.root_names()))

    @property
    def may_lack(self) -> bool:
        """Whether there is no outcome where there are no rows."""
        return self.function not in ("COUNT", "SUM")

    @property
    def rows(self) -> str:
        """What to call the rows that it is of."""
        return plural(self.tables[0] if self.tables else "event")

    @property
    def in_words(self) -> str:
        """Such as "the total amount of their orders is over 100"."""
        form = _FORM.fullmatch(self.text)
        assert form is not None
        value, condition = (
            _QUALIFIER.sub(lambda match: "" if match[1] or match[2] else match[0], part or "")
            for part in (form["value"], form["filter"])
        )
        rows = self.rows + f" where {condition.strip()}" * bool(condition)
        if self.function != "COUNT":
            amount = f"the {_WORDS[self.function]} {value.strip()} of their {rows}"
        elif self.distinct:
            amount = f"the number of different {value.strip()} in their {rows}"
        elif (self.test, self.constant) in (("=", 0), ("==", 0), (">", 0), (">=", 1)):
            return f"they have {'any' if '>' in str(self.test) else 'no'} {rows}"
        else:
            amount = f"the number of their {rows}"
        return f"{amount} is {_WORDS.get(self.test, '')}{form['constant']}" if self.test else amount

    def table(self, frames: dict[str, Sequence[str]], dated: Sequence[str]) -> str:
        """The outcome's table: the one it names, or else the only `dated` one with its columns."""
        found = {require(name, frames, "table", "those linked to `each`") for name in self.tables}
        fitting = [name for name in dated if all(find(one, frames[name]) for one in self.columns)]
        if len(found := found or set(fitting)) != 1:
            raise InputError(
                f"The outcome {shown(self.text)} must be of one table, and could be of "
                f"{listed(sorted(found) or list(frames))}. Name one, as in COUNT(orders.*)."
            )
        return found.pop()

    def values(self, cells: pl.DataFrame, table: str) -> Vector:
        """What each row brings to the aggregate, or NaN. To count distinct values, their codes."""
        names = {name: require(name, cells.columns, "column", table) for name in self.columns}
        given = [typed(cells[column]).alias(name) for name, column in names.items()]
        value = pl.lit(1.0) if self.value is None else self.value
        if self.function == "COUNT":
            value = value.rank("dense") if self.distinct else pl.when(value.is_not_null()).then(1.0)
        value = value if self.filter is None else pl.when(self.filter).then(value)
        rows = pl.DataFrame({"": np.zeros(cells.height, bool)})
        # A file's cells are text, which is taken for what it holds unless the SQL takes it as text.
        for columns in (map(_as_held, given), given):
            try:
                found = rows.with_columns(*columns).with_columns(value.alias(""))[""]
                return found.cast(pl.Float64).to_numpy()
            except pl.exceptions.PolarsError as error:
                fault = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot work out the outcome {shown(self.text)} on {table}: {fault}. Give "
            f"{option('outcome')} numbers to aggregate, and a filter that is true or false."
        )

    def aggregate(self, owners: Indices, values: Vector, size: int) -> Vector:
        """The aggregate of each of `size` owners. A mean or an extreme of no rows is NaN."""
        if self.distinct:
            owners = np.unique(owners + size * values.astype(np.int64)) % size
        counts = np.bincount(owners, minlength=size).astype(float)
        if self.function == "COUNT":
            return counts
        if self.function in ("MIN", "MAX"):
            extremes = np.full(size, np.nan)
            (np.fmin if self.function == "MIN" else np.fmax).at(extremes, owners, values)
            return extremes
        sums = np.bincount(owners, values, size).astype(float)
        return sums if self.function == "SUM" else sums / np.where(counts, counts, np.nan)

    def answers(self, aggregates: Vector) -> Vector:
        """The aggregates or, if it has a test, 1 where they pass and 0 where not. NaN stays."""
        if self.test is None:
            return aggregates
        return np.where(np.isnan(aggregates), np.nan, _TESTS[self.test](aggregates, self.constant))


def _is_one_row_at_a_time(sql: str) -> bool:
    """Whether its brackets pair up, and it holds no aggregate, window or query."""
    bare = re.sub(r"""'(?:[^']|'')*'|"[^"]*\"""", "", sql)
    depths = np.cumsum([0, *((each == "(") - (each == ")") for each in bare)])
    others = r"(?i)\b(select|over)\b|\b(count|sum|avg|min|max|median|stddev\w*)\s*\(|;"
    return bool(depths.min() == depths[-1] == 0 and not re.search(others, bare))


def _as_held(column: pl.Series) -> pl.Series:
    """A column of text as the numbers, flags or dates that it holds."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    reading, parsed = recognise(column.cast(pl.String)) or (None, None)
    if reading is None or parsed is None or reading.content not in ("number", "flag", "date"):
        return column.cast(pl.String).replace("", None)
    values = parsed.values.alias(column.name)
    if reading.content == "date":
        return (values * 1e6).cast(pl.Int64).cast(pl.Datetime("us"))
    return values.cast(pl.Boolean) if reading.content == "flag" else values

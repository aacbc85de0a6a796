"""What each column of the nodes' tables is for: a feature, or a name, time, group or coordinate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from graphgoblin.encoders.parsing import is_number
from graphgoblin.encoders.reading import recognise
from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io.features import typed
from graphgoblin.io.joining import Keyed, row_of_each
from graphgoblin.io.labels import KnownLabels, called_label
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_text, objects, places_in
from graphgoblin.wording import option, shown


@dataclass(frozen=True, eq=False)
class Roles:
    tables: list[Keyed]
    label_table: Keyed | None
    nodes: Vector
    options: ReadOptions
    log: Log

    def features(self, rows: Keyed, label: list[str], labels: KnownLabels | None) -> InputTable:
        """The columns but `label` that may be features, in node order, and are not `labels`."""
        table, options = rows.table, self.options
        uses = {table.find(name): "left out: ignored" for name in options.ignore}
        if labels:
            named = None if is_number(str(options.label)) else table.find(options.label)
            alike = {named, *called_label(table)} - {*map(table.find, options.coordinates or ())}
            uses |= dict.fromkeys(alike, "left out: named like the labels")
        uses |= self._aside(table)
        others = [name for name in rows.others if name not in label]
        kept = []
        for column in self._in_node_order(rows, [name for name in others if name not in uses]):
            if not (labels and labels.are_in(column)):
                kept.append(column)
                continue
            uses[column.name] = "left out: the labels again"
            self.log.warnings.append(
                f"The column {shown(column.name)} of {table.name} gives the label away, being a "
                "copy, and was left out."
            )
        for name in others:
            if name in uses:
                self.log.used(table.name, name, uses[name])
        return replace(table, frame=pl.DataFrame(kept))

    def account_for_label_table(self, label: list[str]) -> None:
        if rows := self.label_table:
            uses = self._aside(rows.table) | {rows.table.find(self.options.time): "time"}
            other = "left out: in the label table, not the node table"
            for name in (name for name in rows.others if name not in label):
                self.log.used(rows.table.name, name, uses.get(name, other))

    def text(self, flag: str) -> Vector | None:
        """The column that the option `flag` names, as text or None for each node."""
        if (wanted := getattr(self.options, flag)) is None:
            return None
        cells = self._column(wanted, flag).to_list()
        return objects(None if cell is None or cell != cell else as_text(cell) for cell in cells)

    def times(self) -> Vector | None:
        if self.options.time is None:
            return None
        column = self._column(self.options.time, "time")
        found = recognise(typed(column))
        # Months such as 01 to 12 are read as codes.
        if found is None or found[0].content in ("text", "list") or not found[1].values.count():
            raise InputError(
                f"The column {shown(column.name)} holds no dates, times or numbers. Give "
                f"{option('time')} one that does, with dates such as 2024-01-31."
            )
        if doubt := found[1].doubt:
            self.log.warnings.append(f"The column of times {shown(column.name)} {doubt}. Check it.")
        return found[1].values.cast(pl.Float64, strict=False).to_numpy()

    def coordinates(self, wanted: Sequence[str | int] | None) -> list[pl.Series]:
        wanted = [wanted] if isinstance(wanted, str | int) else wanted
        return [self._column(name, "coordinates") for name in wanted or ()]

    def _aside(self, table: InputTable) -> dict[str | None, str]:
        return {table.find(self.options.names): "names", table.find(self.options.group): "group"}

    def _column(self, wanted: str | int, flag: str) -> pl.Series:
        tables = [*self.tables, *filter(None, [self.label_table])]
        for rows in tables:
            if rows.table.form != "mapping" and (name := rows.table.find(wanted)):
                return self._in_node_order(rows, [name])[0]
        named = [rows.table.ask(flag) for rows in tables if rows.table.form != "mapping"]
        remedy = named[0] if named else f"Give a table that has it to {option('nodes')}."
        raise InputError(f"There is no column {shown(wanted)} among the nodes' columns. {remedy}")

    def _in_node_order(self, rows: Keyed, columns: list[str]) -> list[pl.Series]:
        table = rows.table
        if rows is self.label_table:  # It alone may have ids that are no nodes.
            known = places_in(self.nodes, rows.ids) >= 0
            table = replace(table, frame=table.frame.select(columns).filter(known))
            rows = Keyed(table, rows.ids[known])
        order = pl.Series(row_of_each(self.nodes, rows, columns)).replace(-1, None)
        return table.frame[columns][order].get_columns() if columns else []

"""Labels as one class a node, or as one class against the rest."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from graphgoblin.encoders.parsing import GAPS, is_number
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.labels.cells import Cells, GivenLabels, matches
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.values import as_column, as_text, as_values, lookalikes, numbered, objects
from graphgoblin.targets import Classes
from graphgoblin.wording import listed, option, shown

_AS_TAGS = f"give 'multilabel' to {option('task')}"
_AS_NUMBERS = f"give 'regression' to {option('task')}"
_OPPOSITES = {"1": "0", "True": "False", "true": "false", "TRUE": "FALSE", "yes": "no", "Yes": "No"}


def read_classes(cells: Cells, options: ReadOptions, log: Log) -> GivenLabels:
    classes, labelled, codes = _numbered(cells)
    labels = GivenLabels(labelled, Classes(codes, len(classes)), classes, classes[codes])
    _check_spelling(classes, cells.where, log)
    if options.positive is not None:
        return _ranked(labels, options.positive, cells.where, log)
    if len(classes) < 2:
        raise InputError(
            f"All labelled nodes have the same class in {cells.where}, so there is nothing to tell "
            f"apart. Label at least one node of another class or, to find more nodes like them, "
            f"give {shown(classes[0])} to {option('positive')}. {cells.left_out}".strip()
        )
    if options.task is None:
        _check_kind(classes, len(labelled), cells, log)
    cells.check_width(len(classes))
    return labels


def later_classes(cells: Cells, encoding: Encoding) -> GivenLabels:
    values, labelled, codes = _numbered(cells)
    classes = encoding.class_values
    if encoding.against_rest:
        places = (matches(classes, values) == 1).astype(int)
    else:
        places = cells.among(classes, values, "class")
    target = Classes(places[codes], len(classes))
    return GivenLabels(labelled, target, classes, values[codes], encoding.positive)


def _numbered(cells: Cells) -> tuple[Vector, Indices, Indices]:
    """The classes, the labelled nodes, and the number of each one's class."""
    values, (codes,) = numbered(cells.column)
    labelled, chosen = cells.one_each(codes, f" or, if a node can have several, {_AS_TAGS}")
    return values, labelled, codes[chosen].astype(int)


def _ranked(labels: GivenLabels, positive: Any, where: str, log: Log) -> GivenLabels:
    classes = labels.classes
    place = int(matches(classes, objects([positive]))[0])
    if place < 0:
        raise InputError(
            f"No label in {where} is {shown(positive)}. Give {option('positive')} one of: "
            f"{listed(classes)}."
        )
    if len(classes) == 2:
        return replace(labels, positive=place)
    value = classes.tolist()[place]
    rest = f"not {as_text(value)}"
    if len(classes) > 2:
        log.notes.append(f"The other classes, {listed(np.delete(classes, place))}, count as one.")
    elif as_text(value) in _OPPOSITES:
        rest = _OPPOSITES[as_text(value)] if isinstance(value, str) else type(value)(0)
    target = Classes((labels.target.values == place).astype(int), 2)
    both = as_values(as_column([rest, value]))
    return replace(labels, target=target, classes=both, positive=1, against_rest=True)


def _check_kind(classes: Vector, count: int, cells: Cells, log: Log) -> None:
    """Whether `count` labels may be numbers, names or tags. One each of many classes is fair."""
    texts, where = [as_text(value) for value in classes], cells.where
    numeric = all(
        is_number(re.sub(r"[,\s$€£%]", "", text)) or text.lower() in GAPS for text in texts
    )
    found = f"{len(classes):,} different values among {count:,}, such as {listed(classes, 3)}"
    remedy = f"If they are classes, give 'classification' to {option('task')}."
    scattered = len(classes) > max(count / 2, 10) and count > len(cells.nodes) / 2
    if not numeric and (joined := _joined(classes)):
        doubt = f"The label {shown(joined)} in {where} may be several tags. If so, {_AS_TAGS}."
        if scattered:
            raise InputError(f"{doubt} {remedy}")
        log.warnings.append(f"{doubt} It was taken as one class. {remedy}")
    if scattered:
        kind = "continuous" if numeric else "like names, not classes"
        other = f"To predict a number, {_AS_NUMBERS}." if numeric else ""
        other = other or f"Name another column with {option('label')}."
        raise InputError(f"The labels look {kind}: in {where} there are {found}. {other} {remedy}")
    counting = set(texts) == set(map(str, range(len(texts))))
    if numeric and len(classes) > min(20, max(count / 2, 10)) and not counting:
        log.warnings.append(
            f"The labels may be continuous: in {where} there are {found}. To predict a number, "
            f"{_AS_NUMBERS}. {remedy}"
        )


def _joined(classes: Vector) -> str:
    """A class such as "jazz;folk" or "['jazz']", of which a part is in another class too."""
    texts = [value for value in classes if isinstance(value, str)]
    whole, seen = set(texts), set[str]()
    for text in texts:
        parts = {part.strip(" []{}'\"") for part in re.split("[;|,]", text)}
        marked = re.search(r"[;|]|^\[.*\]$", text)
        if parts != {text} and (parts & whole or (marked and parts & seen)):
            return text
        seen |= parts
    return ""


def _check_spelling(classes: Vector, where: str, log: Log) -> None:
    if twins := lookalikes(classes):
        log.warnings.append(f"{twins} in {where} are two classes. If not, spell them alike.")
    for text in map(as_text, classes):
        if text.lower() in GAPS | {"unknown", "unlabelled", "unlabeled", "-1"}:
            (log.notes if text == "-1" else log.warnings).append(
                f"{shown(text)} in {where} is taken as a class. "
                f"If it means no label, give it to {option('unlabelled')}."
            )

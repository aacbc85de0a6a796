"""What to call the rows that are predicted."""

import re
from collections.abc import Sequence

from graphgoblin.io.log import Column
from graphgoblin.io.names import words
from graphgoblin.io.schema import UNTYPED, Schema
from graphgoblin.wording import plural

_NO_NOUNS = re.compile("(?i)node|label|class|target|feat|attr|value|data|tags|answers|^ids|edges")


def noun_of_rows(schema: Schema, columns: Sequence[Column]) -> str:
    """Their table's name, in the plural. In a plain graph, a column of ids or its file may tell."""
    if schema.question or schema.target != UNTYPED:
        return plural(schema.question.each if schema.question else schema.target)
    for each in (each for each in columns if each.use == "id"):
        *stem, last = words(each.name) or [""]
        file = each.table.partition(".")[0]
        for name in [" ".join(stem)] * (last == "id") + [file] * (plural(file) == file.lower()):
            if name and not _NO_NOUNS.search(name):
                return plural(name)
    return plural(UNTYPED)

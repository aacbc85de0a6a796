"""What the names of columns and tables say about keys."""

import re

from graphgoblin.io import names

_ID_WORDS = {"id", "key", "uuid", "guid", "pk", "fk"}
_CODE_WORDS = _ID_WORDS | {"code", "no", "nr", "num", "number", "ref"}
_COUNT_WORDS = {"n", "nb", "no", "nr", "num", "number", "count", "total", "sum", "avg", "mean"}
_SUPERIORS = {"manager", "mgr", "boss", "supervisor", "superior", "mentor", "reports", "parent"}
_SUPERIORS |= {"father", "mother", "referrer", "referred", "invited", "reply", "previous", "next"}
_ROLES = names.ROLES | _SUPERIORS | {"by", "related", "friend", "follower", "followee"}
_ROLES |= {"owner", "author", "creator", "assignee"}
"""Parts that a row of any table may play."""
_ROW_NUMBERS = re.compile(r"(unnamed|level|indexlevel)?\d*|index|idx|x|row(id|names?|no|num\w*)?")


def short_name(column: str) -> str:
    """What a key is called in a path: "buyer" for buyer_id or BuyerID."""
    return " ".join(word for word in names.words(column) if word not in _CODE_WORDS) or column


def words(column: str) -> list[str]:
    """The words of a name, without numbers, and with "customerid" as two words."""
    found = [word for word in names.words(column) if not word.isdecimal()]
    for ending in ("id", "key"):
        if found and found[-1].endswith(ending) and len(found[-1]) >= len(ending) + 4:
            return [*found[:-1], found[-1].removesuffix(ending), ending]
    return found


def stem(column: str) -> list[str]:
    return [word for word in words(column) if word not in _CODE_WORDS]


def like_key(column: str) -> bool:
    found = words(column)
    return bool({*found[:1], *found[-1:]} & _ID_WORDS)


def like_count(column: str) -> bool:
    """Whether it names a count, as "num_orders" and "no_of_orders" do, and "order_no" does not."""
    return bool(_COUNT_WORDS & {*words(column)[:-1]}) and not like_key(column)


def like_row_numbers(column: str) -> bool:
    """Whether it is what pandas, R or a spreadsheet calls the numbers before each row."""
    return _ROW_NUMBERS.fullmatch(names.plain(column)) is not None and not column.isdecimal()


def is_role(column: str) -> bool:
    return bool(_ROLES & {*(stem(column) if like_key(column) else words(column)[-1:])})


def is_superior(column: str) -> bool:
    """Whether it names another row of its own table, as "manager_id" and "ReportsTo" do."""
    found = [word for word in stem(column) if word not in ("to", "by")]
    telling = found if like_key(column) else found[-1:]
    return bool(_SUPERIORS & {*telling}) and not like_count(column)


def _spellings(table: str) -> set[str]:
    """The ways to name a row of `table`, without punctuation."""
    found = names.words(table)
    name = "".join(found[len(found) > 1 and found[0] in ("dim", "fact", "tbl") :])
    irregular = {"people": "person", "children": "child"}.get(name, name)
    singulars = name.removesuffix("s"), name.removesuffix("es"), name.removesuffix("ies") + "y"
    return {name, irregular, *singulars}


def is_id_of(column: str, table: str) -> bool:
    """Whether it names the ids of `table`, as "id" and "order_no" do for orders."""
    return names.plain(column) in ("id", "uuid", "guid", "pk") or (
        "".join(stem(column)) in _spellings(table) and not like_count(column)
    )


def names_row_of(column: str, table: str) -> int:
    """How many letters at the end of the column's stem spell a row of `table`; 0 if none do."""
    found = stem(column)
    endings = {"".join(found[place:]) for place in range(len(found))}
    return max(map(len, endings & _spellings(table)), default=0)


def ends_in(column: str, key: str) -> bool:
    """Whether it ends in the name `key`, as "old_sku" and "sku2" end in "sku".

    B3 does not end in B1. Nothing counts as ending in "id", which is in every table.
    """
    spell = names.words if any(map(str.isdecimal, key)) else words
    wanted = spell(key)
    return bool(stem(key)) and not like_row_numbers(key) and spell(column)[-len(wanted) :] == wanted


def are_sisters(table: str, other: str) -> bool:
    """Whether `table` holds more rows of the same kind as `other`.

    "phone_orders" and "orders_2023" are sisters of "orders", and "order_details" is not.
    """
    found = [word for word in words(table) if word not in ("old", "archive", "archived", "backup")]
    return bool(names_row_of(" ".join(found), other))

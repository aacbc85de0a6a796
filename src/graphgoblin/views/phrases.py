"""Tables and paths in plain words, as seen from one example: "other tracks with the same album"."""

import re
from dataclasses import dataclass, replace
from typing import Any

from graphgoblin.graph import Relation, Table
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.views.description import Place
from graphgoblin.views.hop import Hop, Path
from graphgoblin.views.paths import every_hop
from graphgoblin.views.trails import Trail, is_key
from graphgoblin.views.workspace import Workspace
from graphgoblin.wording import plural, shown, singular


@dataclass(frozen=True)
class Leg:
    """What a hop leads to."""

    noun: str
    """In the singular."""
    is_one: bool
    aside: str = ""
    """Which relation it takes, where the tables leave that in doubt."""

    def __str__(self) -> str:
        return (self.noun if self.is_one else plural(self.noun)) + self.aside


@dataclass(frozen=True)
class Whom:
    """A noun phrase that can take a count, as in "its driver's 12 results"."""

    owner: str
    """Such as "its" or "the". That of "other" rows is "other"."""
    noun: str
    after: str = ""
    is_one: bool = False
    rank: str = ""
    """Such as "latest "."""

    @property
    def nouns(self) -> str:
        return plural(self.noun)

    @property
    def none(self) -> str:
        """That there are no such rows."""
        return self.numbering(0)

    def __str__(self) -> str:
        return f"{self.owner} {self.rank}{self.noun if self.is_one else self.nouns}{self.after}"

    def counted(self, count: int, kind: str = "") -> str:
        """Such as "the 9 other labelled customers with the same address"."""
        other = "other " * (self.owner == "other" and not self.rank)
        owner = "the" if self.owner == "other" else self.owner
        number = f"{count:,} " if count > 1 else "one " * (not (self.is_one or self.rank))
        noun = self.noun if count == 1 else self.nouns
        return f"{owner} {number}{self.rank}{other}{kind}{noun}{self.after}"

    def numbering(self, count: int) -> str:
        """Such as "it has 3 orders", or "its driver has no results"."""
        noun = self.noun if count == 1 or (self.is_one and not count) else self.nouns
        number = f"{count:,}" if count else "no"
        if self.owner in ("the", "other"):
            other = "other " * (self.owner == "other")
            return (
                f"there {'is' if noun == self.noun else 'are'} {number} {other}{noun}{self.after}"
            )
        owner = "it" if self.owner == "its" else self.owner.removesuffix("'s")
        return f"{owner} has {number} {noun}{self.after}"


def noun_of(name: str) -> str:
    """What to call one row of a table."""
    return singular(plural(name))


def example_noun(space: Workspace) -> str:
    """A forecast's examples go by the table that it was asked about."""
    database, table = space.database, space.table
    name = database.relation(table).target if table == FORECASTS else table
    return noun_of(database.table(name).noun or name)


def whom(space: Workspace, place: Place, holder: Table | Relation | None = None) -> Whom | None:
    """The rows at a place, of the examples' table if no other is given. None for its own row."""
    if place.path:
        return along(space, space.table, place.path, isinstance(holder, Relation))
    noun = noun_of(holder.name) if holder and holder.name != space.table else example_noun(space)
    return Whom("the", noun, f" {place.near}") if place.where else None


def counted_rows(space: Workspace, place: Place) -> Whom | None:
    """What the ways along a place's path are: along one link table, they are its rows."""
    is_link = len(place.path) == 1 and not is_key(space, Hop(place.path[0].relation, False))
    return whom(space, place, space.database.relation(place.path[0].relation) if is_link else None)


def of_trail(space: Workspace, trail: Trail) -> Whom | None:
    return along(space, space.table, (*trail.lead, *trail.path), trail.on_edges, len(trail.lead))


def along(
    space: Any, table: str, path: Path, on_edges: bool = False, latest: int = 0
) -> Whom | None:
    """The rows at the end of a path from `table`, or its last edges.

    `space` has a `database` and a cache. The first `latest` hops take one row each.
    """
    question = table, path, on_edges, latest
    return space.cached(("whom", *question), lambda: _along(space, *question))


def _along(space: Any, table: str, path: Path, on_edges: bool, latest: int) -> Whom | None:
    database = space.database
    if table == FORECASTS:
        path, latest = path[1:], latest - 1
    if len(path) > 2 and _turn(space, path) == 1 and is_key(space, path[1]):
        path = path[2:]  # To a row's children and back is to stay there.
    if not path:
        return None
    legs = [_leg(space, hop, place < latest) for place, hop in enumerate(path)]
    if on_edges:
        relation, path = database.relation(path[-1].relation), path[:-1]
        way = {"source": "incoming ", "target": "outgoing "}.get(legs[-1].noun, "")
        legs[-1] = Leg(way + noun_of(relation.name), False)
    first, last, is_one = legs[0], legs[-1], all(each.is_one for each in legs)
    if not (turn := _turn(space, path)):
        if len(legs) == 1 or (first.is_one and len(legs) == 2):
            return Whom(f"its {first}'s" if legs[1:] else "its", last.noun, last.aside, is_one)
        middle = replace(legs[-2], is_one=all(each.is_one for each in legs[:-1]))
        if any(each.noun.startswith("latest ") for each in legs[1:-2]):
            middle = replace(middle, noun=f"latest {middle.noun}")
        owner = f"its {first}'s {middle}" if first.is_one else f"its {middle}"
        return Whom("the", last.noun, f"{last.aside} of {owner}", is_one)
    shared, is_back = legs[turn - 1], len(legs) == 2 * turn
    if again := _turn(space, path[2 * turn :]):
        pivots = (plural(each.noun) + each.aside for each in (shared, legs[2 * turn + again - 1]))
        after = f" a few steps away by shared {' and '.join(dict.fromkeys(pivots))}"
        is_back = not on_edges and path[-1].ends(database)[1] == path[0].ends(database)[0]
    elif all(each.is_one for each in legs[:turn]):
        after = f" with the same {shared}"
    else:
        after = f" with {_article(shared.noun)}{shared.aside} in common"
    start = path[0].ends(database)[0]
    others = Whom("other", noun_of(database.table(start).noun or start), after)
    return others if is_back else Whom("the", last.noun, f"{last.aside} of {others}")


def _article(noun: str) -> str:
    return f"{'an' if re.match('[aeio]|u(?!s[ae]|ni)', noun) else 'a'} {noun}"


def _turn(space: Workspace, path: Path) -> int:
    """After how many hops it starts to retrace its steps to the start, or 0 if it does not."""

    def undoes(hop: Hop, other: Hop) -> bool:
        is_directed = space.database.relation(hop.relation).directed
        return hop.relation == other.relation and (hop.reverse != other.reverse) == is_directed

    turns = range(1, len(path) // 2 + 1)
    return next((at for at in turns if all(map(undoes, path[at - 1 :: -1], path[at:]))), 0)


def _leg(space: Workspace, hop: Hop, is_latest: bool) -> Leg:
    database = space.database
    relation, (start, end) = database.relation(hop.relation), hop.ends(database)
    rivals = {each.relation for each in every_hop(database) if each.ends(database) == (start, end)}
    noun, role = noun_of(end), noun_of(relation.name).removeprefix(f"{noun_of(start)} ")
    is_plain = len(rivals) < 2 and start != end
    if is_key(space, hop):
        return Leg(noun if is_plain else role, True)
    noun = f"latest {noun}" if is_latest else noun
    if is_plain:
        return Leg(noun, is_latest)
    if is_key(space, Hop(hop.relation, False)):
        return Leg(noun, is_latest, f" as {role}")
    if start == end:
        noun = "neighbour" if not relation.directed else "source" if hop.reverse else "target"
    is_named = len(rivals) > 1 or relation.directed
    return Leg(noun, is_latest, f" by {shown(relation.name)}" * is_named)

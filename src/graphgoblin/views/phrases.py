"""Tables and paths in plain words, as seen from one example: "other tracks with the same album"."""

import re
from dataclasses import dataclass

from graphgoblin.graph import Relation, Table
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.views.description import Place
from graphgoblin.views.hop import Hop, Path
from graphgoblin.views.paths import every_hop
from graphgoblin.views.trails import is_key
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


def noun_of(name: str) -> str:
    """What to call one row of a table."""
    return singular(plural(name))


def example_noun(space: Workspace) -> str:
    """A forecast's examples go by the table that it was asked about."""
    database, table = space.database, space.table
    name = database.relation(table).target if table == FORECASTS else table
    return noun_of(database.table(name).noun or name)


def whom(space: Workspace, place: Place, holder: Table | Relation | None = None) -> str:
    """The rows at a place, which are those of the examples' table if no other is given."""
    if place.path:
        return along(space, place.path, isinstance(holder, Relation), place.latest)
    noun = example_noun(space) if holder is None else noun_of(holder.name)
    return f"the {plural(noun)} {place.near}" if place.where else ""


def along(space: Workspace, path: Path, on_edges: bool = False, latest: int = 0) -> str:
    """The rows at a path's end, or its last edges. The first `latest` hops take one row each."""
    database = space.database
    if space.table == FORECASTS:
        path, latest = path[1:], latest - 1
    if not path:
        return ""
    legs = [_leg(space, hop, place < latest) for place, hop in enumerate(path)]
    if on_edges:
        relation, path = database.relation(path[-1].relation), path[:-1]
        way = "incoming " if legs[-1].noun == "source" else ""
        way = "outgoing " if legs[-1].noun == "target" else way
        legs[-1] = Leg(way + noun_of(relation.name), False)
    if not (turn := _turn(space, path)):
        first, *further = legs
        if not further:
            return f"its {first}"
        if first.is_one and len(further) == 1:
            return f"its {first}'s {further[0]}"
        owner = f"{first}'s {legs[-2]}" if first.is_one else _many(legs[:-1])
        return f"the {_many(legs)} of its {owner}"
    shared, nouns = legs[turn - 1], plural(example_noun(space))
    if again := _turn(space, path[2 * turn :]):
        pivots = (plural(each.noun) + each.aside for each in (shared, legs[2 * turn + again - 1]))
        others = f"other {nouns} a few steps away by shared {' and '.join(dict.fromkeys(pivots))}"
        if not on_edges and path[-1].ends(database)[1] == path[0].ends(database)[0]:
            return others
    elif all(each.is_one for each in legs[:turn]):
        others = f"other {nouns} with the same {shared}"
    else:
        others = f"other {nouns} with {_article(shared.noun)}{shared.aside} in common"
    return others if len(legs) == 2 * turn else f"the {_many(legs)} of {others}"


def _article(noun: str) -> str:
    return f"{'an' if re.match('[aeio]|u(?!s[ae]|ni)', noun) else 'a'} {noun}"


def _many(legs: list[Leg]) -> str:
    """The last, of which there are many if any leg fans out."""
    return str(Leg(legs[-1].noun, all(each.is_one for each in legs), legs[-1].aside))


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

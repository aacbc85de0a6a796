"""Links from each node to those nearest to it, by columns that place them."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from graphgoblin.caveats import Concern
from graphgoblin.encoders.reading import Reading
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Matrix, Vector
from graphgoblin.io import names
from graphgoblin.io.features import typed
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges
from graphgoblin.io.raw import RawDatabase, RawRelation
from graphgoblin.io.schema import Schema
from graphgoblin.wording import counted, listed, option, shown

NEAREST = 10
_MOST_COORDINATES = 8
"""In more dimensions, a tree finds the nearest no faster than trying all pairs."""
_LATITUDE = {"lat", "latitude", "latitud", "latitudine", "breitengrad"}
_LONGITUDE = {"lon", "lng", "long", "longitude", "longitud", "longitudine", "längengrad"}


def with_near_links(
    database: RawDatabase, columns: list[pl.Series], log: Log, fitted: Schema | None
) -> RawDatabase:
    """Link each row to its nearest.

    Where the fit has no edges within the target, these links are its graph. Otherwise they are a
    further relation.
    """
    target, relations = database.schema.target, database.relations
    edges = Edges(*_near_pairs(columns, log, later=fitted is not None), None, directed=False)
    has_edges = any(each.within(target) and not each.is_empty for each in relations)
    if is_graph := fitted.near_is_graph if fitted else not has_edges:
        relations = [each for each in relations if not each.within(target)]
        if has_edges:
            log.warn(
                Concern.UNUSED_INPUT,
                "The model was fitted on coordinates without edges, so the edges were left out. "
                "Fit it again to use them.",
            )
    titles = tuple(column.name for column in columns)
    return RawDatabase(
        replace(database.schema, coordinates=titles, near_is_graph=is_graph),
        database.tables,
        [*relations, RawRelation("near", target, target, edges, derived=not is_graph)],
    )


def _near_pairs(columns: list[pl.Series], log: Log, *, later: bool) -> tuple[Indices, Indices]:
    """Each pair of nodes, once, of which one is among the other's nearest.

    Data that comes `later` than a fit may have no coordinates at all.
    """
    titles = [column.name for column in columns]
    if len(columns) > _MOST_COORDINATES or len(set(titles)) < len(titles):
        raise InputError(
            f"Give {option('coordinates')} at most {_MOST_COORDINATES} different columns, not "
            f"{listed(titles)}."
        )
    latitude = _latitude(titles)
    points = np.column_stack([_numbers(one, angles=latitude is not None) for one in columns])
    if latitude is not None:
        order = [latitude, 1 - latitude]
        points = _on_sphere(points[:, order], [titles[place] for place in order], log)
    placed = np.flatnonzero(np.isfinite(points).all(axis=1))
    if len(placed) == 0 and not later:
        raise InputError(f"No node has all of the coordinates {listed(titles)}. Fill them in.")
    how = "in a straight line" if latitude is None else "on the globe"
    log.notes.append(f"Linked each node to its {NEAREST} nearest by {listed(titles)}, {how}.")
    if unplaced := len(points) - len(placed):
        log.notes.append(f"That leaves out {counted(unplaced, 'node')} without coordinates.")
    pairs = np.sort(placed[_nearest(points[placed])], axis=0)
    return np.divmod(np.unique(pairs[0] * len(points) + pairs[1]), len(points))


def _numbers(column: pl.Series, *, angles: bool) -> Vector:
    """One coordinate of each row. An angle has no thousands, so its comma is a decimal mark."""
    column = typed(column)
    commas = angles and column.dtype == pl.String and column.str.contains(",").any()
    parsed = Reading("number", "decimal comma" if commas else "").read(column)
    if parsed is None:
        raise InputError(
            f"The column {shown(column.name)} has values such as {shown(column.drop_nulls()[0])}, "
            f"so it is no coordinate. Give {option('coordinates')} columns of numbers, with angles "
            "in decimal degrees."
        )
    return parsed.values.to_numpy()


def _latitude(titles: list[str]) -> int | None:
    """The place of the latitude, if the names say that these are latitude and longitude."""
    for place, title in enumerate(titles if len(titles) == 2 else []):
        if _LATITUDE & set(names.words(title)):
            return place
        if _LONGITUDE & set(names.words(title)):
            return 1 - place
    return None


def _on_sphere(degrees: Matrix, titles: list[str], log: Log) -> Matrix:
    """Points in space, whose distances are in the same order as those along the surface."""
    outside = np.abs(degrees) > [90, 360]
    if count := np.count_nonzero(outside.any(axis=1)):
        row, place = np.argwhere(outside)[0]
        fault = (
            f"The coordinates of {counted(count, 'node')} are not on the globe, such as "
            f"{degrees[row, place]:g} in {shown(titles[place])}."
        )
        if count > len(degrees) / 20:
            raise InputError(
                f"{fault} Check that the two are not swapped, and are in degrees. If they are on a "
                "flat map, call them x and y."
            )
        log.warn(Concern.ODD_VALUES, f"{fault} They were taken as gaps.")
    latitude, longitude = np.radians(np.where(outside, np.nan, degrees)).T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _nearest(points: Matrix) -> Indices:
    """Shape (2, links): each point and its nearest.

    Ties are broken at random. Otherwise the first few rows at one spot would be the nearest of
    all the others there. A crowded spot, which would be an island, also links to the next spots.
    """
    if len(points) < 2:
        return np.empty((2, 0), int)
    points = points / (np.abs(points).max() or 1)
    spots, first, spot, crowds = np.unique(
        points, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    jitter = np.random.default_rng(0).normal(scale=1e-12, size=points.shape)
    ends = _others(points + jitter, np.arange(len(points)))
    starts = np.broadcast_to(np.arange(len(points))[:, None], ends.shape)
    links = [np.stack([starts.ravel(), ends.ravel()])]
    if len(spots) > 1 and len(crowded := np.flatnonzero(crowds > NEAREST)):
        ends = first[_others(spots, crowded)]
        places = (np.cumsum(crowds) - crowds)[crowded, None] + np.arange(ends.shape[1])
        links.append(np.stack([np.argsort(spot, kind="stable")[places].ravel(), ends.ravel()]))
    return np.hstack(links)


def _others(points: Matrix, rows: Indices) -> Indices:
    """The nearest to each of `rows` among distinct `points`, leaving out itself."""
    ranks = range(2, min(NEAREST + 1, len(points)) + 1)
    return np.asarray(KDTree(points).query(points[rows], list(ranks))[1])

"""Graphs like those of citations, co-purchases and friendships: classes made of tight groups."""

import numpy as np
from numpy.random import Generator

from graphgoblin.graph import Graph, Indices, Vector
from graphgoblin.synthetic.draws import activities, edge_count, log_uniform, one_of, random_classes
from graphgoblin.synthetic.example import Example
from graphgoblin.synthetic.features import class_features
from graphgoblin.synthetic.graphs import members, simple


def communities(size: int, random: Generator) -> Example:
    """Edges between classes come from strays, who live in another class's group, and from mixing.

    Both are concentrated in a few groups and nodes. As on real graphs, most nodes then agree with
    all their neighbours, and the rest mislead in a way that more smoothing does not cure.
    """
    classes = random_classes(size, random)
    group_counts = 1 + random.poisson(np.bincount(classes) / log_uniform(20, 200, random))
    owners = np.repeat(np.arange(len(group_counts)), group_counts)
    groups = members(owners, random.lognormal(0, 0.8, len(owners)), classes, random)
    partners = _partners(owners, groups, random)
    impurity = random.uniform(0.06, 0.42) * (1 - 0.5 / (len(group_counts) - 1))
    stray_share = impurity * random.uniform(0.3, 0.6)
    strays = random.random(size) < _uneven(stray_share, len(owners), random)[groups]
    homes = np.where(strays, partners[groups, 0], groups)
    mixing = _uneven(impurity - 1.5 * stray_share, size, random)
    graph = _wired(classes, groups, homes, partners, mixing, random)
    signal = one_of({0: 0.04, log_uniform(0.5, 2, random): 0.96}, random)
    features = class_features(graph, classes, homes, signal, random.uniform(0.1, 0.7), random)
    return Example(graph, features if random.random() < 0.9 else None, classes)


def _partners(owners: Indices, groups: Indices, random: Generator) -> Indices:
    """Three related groups for each group, all of other classes, and mostly of kindred ones."""
    kinship = random.gamma(0.6, size=(owners.max() + 1,) * 2)
    odds = (kinship + kinship.T)[owners][:, owners] * np.bincount(groups, minlength=len(owners))
    odds[owners[:, None] == owners] = 0
    return (odds / random.exponential(size=(3, *odds.shape))).argmax(axis=2).T


def _uneven(mean: float, count: int, random: Generator) -> Vector:
    """Shares with this mean, most of them near 0 and a few of them large."""
    return random.beta(3 * mean, 3 * (1 - mean), count)


def _wired(
    classes: Indices,
    groups: Indices,
    homes: Indices,
    partners: Indices,
    mixing: Vector,
    random: Generator,
) -> Graph:
    """Most edges stay close to home. Others go into the class, to a partner group or anywhere."""
    size, activity = len(classes), activities(len(classes), random)
    count = edge_count(size, 1, one_of({6: 0.25, 60: 0.75}, random), random)
    sources = np.append(np.arange(size), random.choice(size, count, p=activity / activity.sum()))
    mixed, wide, anywhere = random.random((3, len(sources)))
    targets = _nearby(homes, activity, sources, random)
    wide = wide < log_uniform(0.02, 0.3, random)
    targets[wide] = members(classes, activity, classes[sources[wide]], random)
    mixed = mixed < mixing[sources]
    related = partners[homes[sources[mixed]], random.integers(3, size=mixed.sum())]
    targets[mixed] = members(groups, activity, related, random)
    anywhere = mixed & (anywhere < random.uniform(0.1, 0.7))
    targets[anywhere] = random.choice(sources, anywhere.sum())
    # Runs of four nodes of a group break off, as small components and isolated nodes.
    order = np.argsort(homes, kind="stable")
    runs = np.argsort(order) // 4
    adrift = (random.random(size) < one_of({0: 0.45, 0.03: 0.35, 0.2: 0.2}, random))[runs]
    mates = order[np.minimum(4 * runs[sources] + random.integers(4, size=len(sources)), size - 1)]
    targets = np.where(adrift[sources] | adrift[targets], mates, targets)
    return simple(sources, targets, size, directed=random.random() < 0.2)


def _nearby(homes: Indices, activity: Vector, sources: Indices, random: Generator) -> Indices:
    """A neighbour for each source, on its home's ring, where a node's arc is its activity.

    Short steps close triangles, and hubs are near to everyone.
    """
    order = np.argsort(homes, kind="stable")
    ends, rings = np.cumsum(activity[order]), np.bincount(homes, activity)
    ring, start = rings[homes[sources]], (np.cumsum(rings) - rings)[homes[sources]]
    middle = (ends[np.argsort(order)] - activity / 2)[sources]
    reach = log_uniform(0.5, 3, random) * activity.mean() * len(sources) / len(homes)
    steps = activity[sources] * (0.5 + reach * random.pareto(1.2, len(sources)))
    places = start + (middle - start + steps * random.choice([-1, 1], len(sources))) % ring
    return order[np.searchsorted(ends[:-1], places)]

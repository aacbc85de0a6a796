"""Where benchmark graphs come from: PyG's data set classes, and the kHopSign generator."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Matrix
from graphgoblin.io.matrices import as_array
from graphgoblin.runtime.drafts import folder_beside, write_together
from graphgoblin.runtime.extra import require_torch
from graphgoblin.runtime.progress import report
from graphgoblin.synthetic import hop_sign

Arrays = dict[str, Any]
"""The contents of a benchmark file, as `datasets.read` takes them."""

MASKS = ("train_mask", "val_mask", "test_mask")


@dataclass(frozen=True)
class _Source:
    kind: str
    """The class in `torch_geometric.datasets`."""
    name: str | None = None
    undirected: bool = False
    """Benchmarked as undirected, though its edges may be listed one way only."""
    options: dict[str, Any] = field(default_factory=dict)
    """For a class that takes no name."""


GENERATED = {f"hopsign{hops}": hops for hops in range(1, 9)}
IN_PYG = {
    "actor": _Source("Actor"),
    "airbrazil": _Source("Airports", "Brazil", undirected=True),
    "aireu": _Source("Airports", "Europe", undirected=True),
    "airus": _Source("Airports", "USA", undirected=True),
    "amzcomp": _Source("Amazon", "Computers"),
    "amzphoto": _Source("Amazon", "Photo"),
    "amzratings": _Source("HeterophilousGraphDataset", "Amazon-ratings"),
    "blogcatalog": _Source("AttributedGraphDataset", "BlogCatalog"),
    "chameleon": _Source("WikipediaNetwork", "chameleon"),
    "citeseer": _Source("Planetoid", "CiteSeer"),
    "city_la": _Source("CityNetwork", "la", undirected=True),
    "city_london": _Source("CityNetwork", "london", undirected=True),
    "city_paris": _Source("CityNetwork", "paris", undirected=True),
    "city_shanghai": _Source("CityNetwork", "shanghai", undirected=True),
    "cocs": _Source("Coauthor", "CS"),
    "cophysics": _Source("Coauthor", "Physics"),
    "cora": _Source("Planetoid", "Cora"),
    "cornell": _Source("WebKB", "Cornell"),
    "dblp": _Source("CitationFull", "DBLP"),
    "fcora": _Source("CitationFull", "Cora"),
    "minesweeper": _Source("HeterophilousGraphDataset", "Minesweeper"),
    "pubmed": _Source("Planetoid", "PubMed"),
    "questions": _Source("HeterophilousGraphDataset", "Questions"),
    "roman": _Source("HeterophilousGraphDataset", "Roman-empire"),
    "squirrel": _Source("WikipediaNetwork", "squirrel"),
    "texas": _Source("WebKB", "Texas"),
    "tolokers": _Source("HeterophilousGraphDataset", "Tolokers"),
    "wiki": _Source("AttributedGraphDataset", "Wiki"),
    "wikics": _Source("WikiCS", options={"is_undirected": True}),
    "wisconsin": _Source("WebKB", "Wisconsin"),
}


def fetch(name: str, folder: Path) -> None:
    """Generate or download the graph `name`, and save it in `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        arrays = generated(GENERATED[name]) if name in GENERATED else _downloaded(name, folder)
    except OSError as error:
        raise InputError(
            f"Cannot fetch {name} into {folder}: {error}. Check the folder and the network."
        ) from None
    except ModuleNotFoundError as error:  # Some of PyG's readers import pandas.
        raise InputError(f"PyG needs {error.name} to read {name}. Install it.") from None
    save(arrays, folder / f"{name}.npz")


def save(arrays: Arrays, path: Path) -> None:
    write_together({path: lambda draft: np.savez_compressed(draft, **arrays)})


def generated(hops: int, size: int = 1000, seed: int = 0) -> Arrays:
    """kHopSign. Half the nodes are labelled, a quarter validate and a quarter test."""
    random = np.random.default_rng(seed)
    example = hop_sign(hops, size=size, seed=random)
    parts = np.maximum(random.permutation(size) * 4 // size - 1, 0)
    return {
        "edges": np.transpose(sparse.triu(example.graph.adjacency).nonzero()),
        "directed": False,
        "x": example.features,
        "y": example.classes,
        **{mask: parts[None] == part for part, mask in enumerate(MASKS)},
    }


def from_pyg(data: Any, *, undirected: bool = False) -> Arrays:
    """A `Data` with one class for each node."""
    # A class number that no node has would count as a class, and widen every method's output.
    classes = np.unique(as_array(data.y).ravel(), return_inverse=True)[1]
    arrays = {"edges": as_array(data.edge_index).T, "directed": not undirected, "y": classes}
    features = None if data.x is None else as_array(data.x)
    if isinstance(features, np.ndarray) and np.count_nonzero(features) > features.size / 4:
        arrays["x"] = features
    elif features is not None and not _is_identity(features := sparse.csr_array(features)):
        parts = ("data", "indices", "indptr", "shape")
        arrays |= {f"x_{part}": getattr(features, part) for part in parts}
    if all(mask in data for mask in MASKS):
        # WikiCS has many splits, which share one test set.
        masks = np.broadcast_arrays(*(_masks(as_array(data[mask]), len(classes)) for mask in MASKS))
        arrays |= dict(zip(MASKS, masks, strict=True))
    return arrays


def _downloaded(name: str, folder: Path) -> Arrays:
    require_torch(f"Downloading {name}")
    from torch_geometric import datasets

    report(f"downloading {name}")
    source = IN_PYG[name]
    options = {"name": source.name} if source.name else source.options
    # PyG keeps dense copies of the features, which take gigabytes, so its folder is not kept.
    with folder_beside(folder / name) as root:
        data = getattr(datasets, source.kind)(str(root), **options)[0]
        return from_pyg(data, undirected=source.undirected)


def _is_identity(matrix: Any) -> bool:
    """PyG's stand-in for the features of a graph that has none."""
    rows, columns = matrix.shape
    return bool(rows == columns == matrix.nnz and (matrix.diagonal() == 1).all())


def _masks(part: Matrix, size: int) -> Matrix:
    """Shape (splits, nodes), from a mask, a mask for each split in columns, or a list of nodes."""
    if len(part) < size:
        part = np.isin(np.arange(size), part)
    return part.reshape(size, -1).T.astype(bool)

"""Benchmark graphs, one to an `.npz` file, and the named groups of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Graph, Indices, Matrix

_GROUPS = {
    "suite": """actor airbrazil aireu airus amzcomp amzphoto blogcatalog chameleon citeseer cocs
        cophysics cornell dblp minesweeper pubmed squirrel texas tolokers wiki wisconsin""",
    "hopsign": " ".join(f"hopsign{hops}" for hops in range(1, 9)),
    "cities": "city_huangpu city_pasadena",
    "development": """amherst41 chameleon_filtered citeseer_full cora_ml deezer flickr github
        polblogs reed98 squirrel_filtered twitch_es twitch_pt""",
}
GROUPS = {group: names.split() for group, names in _GROUPS.items()}


@dataclass(frozen=True, eq=False)
class Benchmark:
    name: str
    graph: Graph
    features: Features | None
    classes: Indices
    """Every node's true class, or −1 where it has none."""
    official: Matrix
    """Masks of shape (splits, 3, nodes): training, validation and test. There may be no split."""


def read(path: Path) -> Benchmark:
    try:
        with np.load(path, allow_pickle=False) as file:
            classes = file["y"].astype(np.int64)
            sources, targets = file["edges"].T
            graph = Graph.from_edges(sources, targets, len(classes), directed=file["directed"])
            features = file.get("x")
            if "x_data" in file:
                parts = (file["x_data"], file["x_indices"], file["x_indptr"])
                features = sparse.csr_array(parts, shape=tuple(file["x_shape"]))
                features.check_format()
            masks = np.zeros((0, 3, len(classes)), bool)
            if "train_mask" in file:
                masks = np.stack([file[f"{part}_mask"] for part in ("train", "val", "test")], 1)
            return Benchmark(
                path.stem, graph, features, classes, masks.astype(bool) & (classes >= 0)
            )
    except (OSError, BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} as a benchmark graph: {error}. "
            "It must be an .npz file with the arrays 'edges', 'directed' and 'y'."
        ) from None


def find(folder: Path, names: Sequence[str] = ()) -> list[Path]:
    """The files of the graphs and groups in `names` or, without any, all files in `folder`."""
    present = {path.stem: path for path in sorted(folder.glob("*.npz"))}
    if not present:
        raise InputError(f"There is no .npz file in {folder}. Give a folder of benchmark graphs.")
    wanted = dict.fromkeys(member for name in names for member in GROUPS.get(name, [name]))
    if missing := [name for name in wanted if name not in present]:
        raise InputError(
            f"{folder} has no graph named {', '.join(missing)}. "
            f"Choose from its graphs ({', '.join(present)}) or groups ({', '.join(GROUPS)})."
        )
    return [present[name] for name in wanted or present]

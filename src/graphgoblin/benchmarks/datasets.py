"""Benchmark graphs, one to an `.npz` file, and the named groups of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from graphgoblin.benchmarks import sources
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Matrix
from graphgoblin.synthetic import Example

_GROUPS = {
    "suite": """actor airbrazil aireu airus amzcomp amzphoto blogcatalog chameleon citeseer cocs
        cophysics cornell dblp minesweeper pubmed squirrel texas tolokers wiki wisconsin""",
    "extra": "amzratings fcora questions roman wikics",
    "hopsign": " ".join(sources.GENERATED),
    "cities": "city_huangpu city_pasadena",
    "citynetworks": "city_la city_london city_paris city_shanghai",
    "development": """amherst41 chameleon_filtered citeseer_full cora_ml deezer flickr github
        polblogs reed98 squirrel_filtered twitch_es twitch_pt""",
}
GROUPS = {group: names.split() for group, names in _GROUPS.items()}


@dataclass(frozen=True, eq=False)
class Benchmark(Example):
    """A node without a true class has −1."""

    name: str
    official: Matrix
    """Masks of shape (splits, 3, nodes): training, validation and test. There may be no split."""


def read(path: Path) -> Benchmark:
    try:
        with np.load(path, allow_pickle=False) as file:
            return from_arrays(path.stem, file)
    except (OSError, BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} as a benchmark graph: {error}. "
            "It must be an .npz file with the arrays 'edges', 'directed' and 'y'."
        ) from None


def from_arrays(name: str, arrays: Mapping[str, Any]) -> Benchmark:
    classes = arrays["y"].astype(np.int64)
    starts, ends = arrays["edges"].T
    graph = Graph.from_edges(starts, ends, len(classes), directed=arrays["directed"])
    features = arrays.get("x")
    if "x_data" in arrays:
        parts = (arrays["x_data"], arrays["x_indices"], arrays["x_indptr"])
        features = sparse.csr_array(parts, shape=tuple(arrays["x_shape"]))
        features.check_format()
    masks = np.zeros((0, 3, len(classes)), bool)
    if "train_mask" in arrays:
        masks = np.stack([arrays[mask] for mask in sources.MASKS], axis=1)
    return Benchmark(graph, features, classes, name, masks.astype(bool) & (classes >= 0))


def find(folder: Path, names: Sequence[str] = (), *, download: bool = False) -> list[Path]:
    """The files of the graphs and groups in `names` or, without any, all files in `folder`.

    With `download`, named graphs that the folder lacks are fetched into it.
    """
    present = [path.stem for path in sorted(folder.glob("*.npz"))]
    members = (member for name in names for member in GROUPS.get(name, [name]))
    wanted = list(dict.fromkeys(members)) or present
    missing = [name for name in wanted if name not in present]
    if unknown := [name for name in missing if name not in sources.GENERATED | sources.IN_PYG]:
        raise InputError(
            f"{folder} has no graph named {', '.join(unknown)}. Choose from the groups "
            f"({', '.join(GROUPS)}), the folder's graphs ({', '.join(present) or 'none'}) "
            f"or those that can be downloaded ({', '.join(sources.IN_PYG)})."
        )
    if missing and not download:
        raise InputError(
            f"{folder} has no graph named {', '.join(missing)}. To fetch them, give --download."
        )
    if not wanted:
        raise InputError(
            f"There is no .npz file in {folder}. Give a folder of benchmark graphs, "
            "or name some, such as suite, with --download."
        )
    for name in missing:
        sources.fetch(name, folder)
    return [folder / f"{name}.npz" for name in wanted]

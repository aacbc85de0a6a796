"""A file's format: what the user says, else the ending of its name, else how the file begins."""

import re
from collections.abc import Callable

from graphgoblin.errors import InputError
from graphgoblin.io import files
from graphgoblin.io.attributed import AttributedGraph
from graphgoblin.io.formats import (
    adjacency_list,
    arrays,
    columnar,
    delimited,
    gdf,
    gexf,
    gml,
    graphml,
    json_text,
    konect,
    matrix_market,
    neo4j,
    pajek,
    workbook,
)
from graphgoblin.io.formats.file import File
from graphgoblin.io.matrices import Arrays
from graphgoblin.io.network import Network
from graphgoblin.io.table import InputTable
from graphgoblin.wording import option, shown

Content = InputTable | Arrays | AttributedGraph | Network

FORMATS: dict[str, tuple[Callable[[File], Content], str, str]] = {
    # A name for `format`: the reader, the endings, and a pattern for the start of such a file.
    "csv": (delimited.read, "", ""),
    "parquet": (columnar.read_parquet, "parquet pq parq", "PAR1"),
    "arrow": (columnar.read_arrow, "arrow feather", "ARROW1"),
    "xlsx": (workbook.read, "xlsx xlsm xlsb xls ods", ""),
    "json": (json_text.read, "json cyjs", r'\s*(\{\s*"|\[\s*[\[{])'),
    "jsonl": (json_text.read, "jsonl ndjson", ""),
    "npy": (arrays.read_npy, "npy", "NUMPY\x01"),
    "npz": (arrays.read_npz, "npz", ""),
    "mat": (arrays.read_mat, "mat", r"MATLAB \d"),
    "mtx": (matrix_market.read, "mtx mm", r"(?i:%+ ?MatrixMarket)"),
    "graphml": (graphml.read, "graphml", r"(?s:\s*(<[?!].*)?<graphml\b)"),
    "gexf": (gexf.read, "gexf", r"(?s:\s*(<[?!].*)?<gexf\b)"),
    "gml": (gml.read, "gml", r"((#|Creator|Version).*\n|\s)*graph\s*\["),
    "pajek": (pajek.read, "net paj pajek", r"(?i:(%.*\n|\s)*\*(vertices +\d|network\b))"),
    "konect": (konect.read, "", r"% *(sym|asym|bip) +\w+ *\n"),
    "gdf": (gdf.read, "gdf", r"(?i:nodedef>)"),
    "neo4j": (neo4j.read, "", r"(?i:(.*\n){0,9}(?=.*\b_id\b)(?=.*\b_start\b)(?=.*\b_end\b))"),
    "adjlist": (adjacency_list.read, "adjlist", ""),
    "lgl": (adjacency_list.read_lgl, "lgl", ""),
    "sif": (adjacency_list.read_sif, "sif", ""),
    "tgf": (adjacency_list.read_tgf, "tgf", r"(\d+( [^\d\n].*)?\n)+#\n"),
}
_LAYOUTS = ("edges", "matrix")
"""These say how a table is laid out, and leave its format to be found."""
_PLAIN_TEXT = ("adjlist", "lgl", "pajek", "sif", "tgf")

_CONVERT = "Save it as GraphML, or as a table in a file that ends in .csv or .parquet."
_UNREAD = {
    "an archive": (
        "zip tar tgz bz2 xz zst 7z rar",
        "PK\x03\x04",
        "Unpack it, or end a workbook's name in .xlsx.",
    ),
    "gzipped under a name without .gz": ("", "\x1f\x8b?\x08", "Add that ending."),
    "a pickle, which could run code": (
        "pt pth pkl pickle gpickle",
        "",
        "If you trust it, load it in Python and pass the object.",
    ),
    "UCINET's DL": ("dl ##h ##d", r"(?i:\s*dl[\s,]+n[rcm]?\s*=)", _CONVERT),
    "Graphviz's DOT": (
        "dot gv",
        r"((/\*|//).*\n|\s)*(strict +)?(di)?graph\b[^,;\t\n]*\{",
        _CONVERT,
    ),
    "DIMACS": ("dimacs col clq gr", r"(c\b.*\n)*p +[a-z]+ +\d+ +\d+", _CONVERT),
    "METIS": ("metis", "", _CONVERT),
    "LEDA": ("leda lgr gw", r"(#.*\n)*LEDA\.GRAPH", _CONVERT),
    "graph6 or sparse6": ("g6 s6 d6", ">>(di)?(graph|sparse)6<<", _CONVERT),
    "Netdraw's VNA": ("vna", r"(?i:\*node data)", _CONVERT),
    "Tulip's TLP": ("tlp", r"\(tlp ", _CONVERT),
    "RDF": ("rdf owl ttl nt n3", "@prefix ", _CONVERT),
    "XGMML or CX": ("xgmml cx cx2", "", _CONVERT),
    "a project of Gephi or Cytoscape": ("gephi cys", "", _CONVERT),
    "graph-tool's own format": ("gt", "", _CONVERT),
    "HDF5": ("h5 hdf5 h5ad", "HDF\r\n", _CONVERT),
    "R's own format": ("rds rdata rda", "", _CONVERT),
    "a file of Stata, SPSS or SAS": ("dta sav sas7bdat", "", _CONVERT),
    "XML, but neither GraphML nor GEXF": ("xml", r"\s*<\?xml", _CONVERT),
    "a web page": ("html htm", r"(?i:\s*<(!doctype )?html)", "Download the data itself."),
    "a pointer of Git LFS": ("", "version https://git-lfs", "Fetch the data with git lfs pull."),
}


def read_file(file: File) -> Content:
    with files.reading(file.path):
        return FORMATS[_format(file)][0](file)


def _format(file: File) -> str:
    named = str(file.options.format or "").lower().lstrip(".")
    if file.role == "edge" and named and named not in _LAYOUTS:
        if found := _by_ending({"tsv": "csv", "edgelist": "csv"}.get(named, named)):
            return found
        raise InputError(
            f"There is no format {shown(named)}. Give {option('format')} one of: "
            f"{', '.join([*_LAYOUTS, *FORMATS])}."
        )
    if file.path.is_dir():
        return "parquet"
    ending, start = files.ending(file.path)[1:], files.start(file.path, file.options.encoding)
    found = None if ending == "csv" else _by_ending(ending)
    if file.role == "edge" and named and found in _PLAIN_TEXT:
        return "csv"
    if found:
        return found
    for name, (_, _, pattern) in FORMATS.items():
        if pattern and re.match(pattern, start):
            return name
    for name, (endings, pattern, remedy) in _UNREAD.items():
        if ending in endings.split() or (pattern and re.match(pattern, start)):
            raise InputError(f"{file.name} is {name}: a format that is not read. {remedy}")
    return "csv"


def _by_ending(ending: str) -> str | None:
    found = (
        name for name, (_, endings, _) in FORMATS.items() if ending in [name, *endings.split()]
    )
    return next(found, None)

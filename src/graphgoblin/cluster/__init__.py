"""A graph cut by rows over Dask workers. Import it only once there is a client."""

from graphgoblin.cluster.findings import gathered, written
from graphgoblin.cluster.folders import check_folder
from graphgoblin.cluster.loading import load

__all__ = ["check_folder", "gathered", "load", "written"]

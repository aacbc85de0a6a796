"""A graph cut by rows over Dask workers. Import it only once there is a client."""

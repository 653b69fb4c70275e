"""Sends the tasks of `parallel.spread` to a Dask cluster that shares the warehouse's folder."""

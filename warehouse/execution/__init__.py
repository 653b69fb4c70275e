"""Threads, memory, progress and Dask."""

LIBRARIES = ("duckdb", "numpy", "polars", "pyarrow", "scipy")  # whose versions can change a result

"""The libraries whose versions can change a result."""

LIBRARIES = ("duckdb", "numpy", "polars", "pyarrow", "scipy")

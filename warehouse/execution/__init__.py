"""Threads, memory, progress and Dask."""

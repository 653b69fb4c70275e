"""Rewrites an analyst's query so that its joins choose variants and samples before the calls are unpacked.

DuckDB moves a filter with literal values below the unpacking in `genotype_calls`, but never a join.
"""

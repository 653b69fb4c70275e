"""Keeping a collection: duplicates, cores and pedigrees."""

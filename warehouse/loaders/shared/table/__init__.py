"""Delimited text tables: plot records, values per accession, sample maps and lists of names."""

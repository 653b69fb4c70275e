"""Genotypes, with a folder for each format."""

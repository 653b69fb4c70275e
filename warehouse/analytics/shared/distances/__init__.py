"""Distances between accessions, their matrices and their trees."""

"""Matrices of gene expression."""

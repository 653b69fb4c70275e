"""Alignments, protein features and gene expression."""

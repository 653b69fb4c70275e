"""Scans and models that follow a first GWAS."""

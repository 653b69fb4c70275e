"""Genotypes in other formats than VCF."""

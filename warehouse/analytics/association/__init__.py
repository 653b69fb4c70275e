"""Analyses that relate genotypes to traits."""

"""Joins batches and merges datasets of genotypes."""

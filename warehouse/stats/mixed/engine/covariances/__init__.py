"""Covariances of random effects: structures over components, and relationships between levels."""

"""Genetic maps."""

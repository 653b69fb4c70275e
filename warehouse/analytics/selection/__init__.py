"""Breeding values from markers, and the choice of parents."""

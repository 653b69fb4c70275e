"""Keeps exclusions attached to their data after loads and undos."""

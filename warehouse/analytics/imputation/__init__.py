"""Filling in missing calls."""

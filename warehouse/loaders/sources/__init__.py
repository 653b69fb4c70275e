"""Decides which files are new, changed or moved."""

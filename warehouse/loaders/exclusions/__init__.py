"""Keeps exclusions on their data through loads and undos."""

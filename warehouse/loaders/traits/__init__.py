"""Trait dictionaries."""

"""Helpers for the tables about genes and markers."""

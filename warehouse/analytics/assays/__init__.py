"""Markers for the laboratory."""

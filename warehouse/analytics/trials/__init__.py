"""Analyses of field trials."""

"""Matrices of dosages."""

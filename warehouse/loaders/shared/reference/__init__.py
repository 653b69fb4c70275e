"""Helpers for genomes, gene models and proteins."""

"""Coding sequences, proteins and their alignments."""

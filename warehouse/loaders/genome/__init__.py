"""Genomes in FASTA."""

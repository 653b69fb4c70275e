"""Genomes, gene models and proteins: FASTA and GFF3."""

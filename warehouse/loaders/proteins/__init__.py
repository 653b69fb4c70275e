"""Sets of proteins in FASTA."""

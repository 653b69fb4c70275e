"""What genomes, gene models and proteins share."""

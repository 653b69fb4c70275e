"""Genotypes, alleles, chromosomes and genomes in memory."""

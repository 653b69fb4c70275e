"""PLINK's .bed, .bim and .fam files."""

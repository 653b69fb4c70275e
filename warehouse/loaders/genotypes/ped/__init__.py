"""PLINK's text files."""

"""Stores several loads of genotypes as one."""

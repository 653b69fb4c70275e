"""Linkage disequilibrium, and the regions around hits."""

"""Genome scans, and the analyses that follow them."""

"""Dendrograms and phylogenetic trees."""

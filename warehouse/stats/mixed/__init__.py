"""Linear mixed models and REML."""

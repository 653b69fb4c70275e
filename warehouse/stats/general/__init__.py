"""P-values, correlation, cross-validation and smoothing."""

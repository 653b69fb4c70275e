"""The quality of markers and samples, imputation, and linkage disequilibrium."""

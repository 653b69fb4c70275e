"""The functional annotation of genes."""

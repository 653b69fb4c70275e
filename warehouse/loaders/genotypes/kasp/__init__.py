"""Results of KASP assays."""

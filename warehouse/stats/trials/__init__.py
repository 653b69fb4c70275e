"""Methods for field trials and for tables of accessions by environments."""

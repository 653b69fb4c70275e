"""Other names of accessions."""

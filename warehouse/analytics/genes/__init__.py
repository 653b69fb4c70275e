"""From loci to genes, proteins and marker assays."""

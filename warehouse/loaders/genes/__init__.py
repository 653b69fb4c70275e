"""Gene models in GFF3 or GTF."""

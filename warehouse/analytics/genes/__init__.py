"""From loci to genes and their variants."""

"""Population genetics: frequencies, distances, kinship and structure."""

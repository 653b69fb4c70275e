"""Population genetics: frequencies, distances, kinship, structure and pedigrees."""

"""VCF 4.0 to 4.5, as callers and Breedbase write it."""

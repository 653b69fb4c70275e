"""How accessions respond to environments, and how they have changed over the years."""

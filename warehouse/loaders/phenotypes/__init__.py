"""Plot records, and tables of one value per accession."""

"""What the tables about genes and markers share."""

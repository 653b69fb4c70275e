"""Tables with a row or a column per marker, whose calls are dosages or letters."""

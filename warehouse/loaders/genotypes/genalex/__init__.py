"""Tables in the layout of GenAlEx."""

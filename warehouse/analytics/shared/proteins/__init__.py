"""A gene's sequences, their tree, and its protein."""

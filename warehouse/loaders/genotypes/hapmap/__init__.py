"""HapMap text files."""

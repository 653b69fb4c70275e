"""Plain text: aligned tables, and the spellings of names."""

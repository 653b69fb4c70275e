"""Plain text: aligned tables, the spellings of names, and the quoting of commands."""

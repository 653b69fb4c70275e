"""DArT reports."""

"""Delimited tables: their header, the roles of their columns, and their values."""

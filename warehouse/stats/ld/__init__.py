"""Linkage disequilibrium, and the methods that rest on it."""

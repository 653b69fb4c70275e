"""Passport tables."""

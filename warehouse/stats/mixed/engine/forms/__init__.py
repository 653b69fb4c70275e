"""Exact ways to compute the likelihood, of which `choice` picks the cheapest."""

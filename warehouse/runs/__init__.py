"""Runs analyses: their options, records, order and staleness."""

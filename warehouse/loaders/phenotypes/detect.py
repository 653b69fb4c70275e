"""Accepts any table that no other kind recognises."""

from warehouse.loaders import Preview


def detect(_: Preview) -> str:
    return "phenotypes"

"""Takes any table that is of no other kind."""

from warehouse.loaders import Preview


def detect(_: Preview) -> str:
    return "phenotypes"

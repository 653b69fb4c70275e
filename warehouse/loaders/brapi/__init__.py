"""Pulls from a BrAPI v2 server into CSV snapshots, which are then loaded like any other file."""

from pathlib import Path

from warehouse.errors import WarehouseError
from warehouse.execution.progress import Listener
from warehouse.schema.server import Server


def pull(server: Server, folder: Path, listener: Listener) -> list[WarehouseError]:
    """Update the snapshots in `folder`, and return the failures.

    A failure leaves the earlier data in place.
    """
    from warehouse.loaders.brapi.pulling import pull_server

    return pull_server(server, folder, listener)

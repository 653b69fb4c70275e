"""Chooses prefixes that keep the plot ids of servers apart, as every server numbers its plots from 1."""

import csv
import dataclasses
from contextlib import suppress
from pathlib import Path

from warehouse.schema.server import STUDIES, Server


def with_id_prefixes(servers: list[Server], root: Path) -> list[Server]:
    """Return the servers, each with an `id_prefix`.

    A server keeps the prefix of its snapshots even if the settings are reordered, so that exclusions still
    match its plots. The first server has no prefix, so that its plots match files downloaded from it.
    """
    candidates = [f"{server.name}:" for server in servers]
    prefixes = {server.name: server.id_prefix for server in servers}
    for server in servers:
        if server.id_prefix is None:
            prefixes[server.name] = _stored_prefix(root / server.folder, candidates)
    for server in servers:
        if prefixes[server.name] is None:
            same_address = (prefixes[other.name] for other in servers if other.brapi == server.brapi)
            default = "" if server is servers[0] and "" not in prefixes.values() else f"{server.name}:"
            prefixes[server.name] = next((prefix for prefix in same_address if prefix is not None), default)
    return [dataclasses.replace(server, id_prefix=prefixes[server.name]) for server in servers]


def _stored_prefix(folder: Path, candidates: list[str]) -> str | None:
    """Return the prefix of a server's stored plot ids, or None if it has no readable snapshot."""
    for path in (folder / STUDIES).glob("*.csv"):
        with (
            suppress(OSError, UnicodeDecodeError, csv.Error),
            path.open(encoding="utf-8-sig", newline="") as file,
        ):
            if plot_id := next(csv.DictReader(file), {}).get("observationUnitDbId"):
                return next(filter(plot_id.startswith, candidates), "")
    return None

"""What each command does, for the command line and the Python API. A module is imported on first use."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warehouse.commands import accept as accept
    from warehouse.commands import backup as backup
    from warehouse.commands import browsing as browsing
    from warehouse.commands import cluster as cluster
    from warehouse.commands import dry_run as dry_run
    from warehouse.commands import exclude as exclude
    from warehouse.commands import explain as explain
    from warehouse.commands import ingest as ingest
    from warehouse.commands import init as init
    from warehouse.commands import lists as lists
    from warehouse.commands import load as load
    from warehouse.commands import merge as merge
    from warehouse.commands import plot as plot
    from warehouse.commands import refresh as refresh
    from warehouse.commands import report as report
    from warehouse.commands import results as results
    from warehouse.commands import run as run
    from warehouse.commands import sql as sql
    from warehouse.commands import status as status
    from warehouse.commands import study as study
    from warehouse.commands import undo as undo
    from warehouse.commands import vacuum as vacuum
    from warehouse.commands import verify as verify


def __getattr__(name: str) -> ModuleType:
    if name.startswith("_"):  # tools such as pickle probe modules for special attributes
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")

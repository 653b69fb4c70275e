"""A genomic data warehouse for plant breeders. The public names are those in `__all__`."""

__version__ = "0.1.0"

from warehouse.api import Warehouse
from warehouse.errors import ClusterError, DataError, InputError, StoreError, UsageError, WarehouseError
from warehouse.execution.progress import Listener

__all__ = [
    "ClusterError",
    "DataError",
    "InputError",
    "Listener",
    "StoreError",
    "UsageError",
    "Warehouse",
    "WarehouseError",
]

"""Prints the output of --json: one value on stdout, which describes the error if the command fails."""

import json
import math
from typing import Any

from warehouse.errors import WarehouseError

SO_FAR = "warehouse.json"  # in a context's `meta`: what a command had to report before it failed


def print_json(value: Any) -> None:
    print(json.dumps(_finite(value), indent=1, default=str))


def print_error(error: Any, so_far: dict[str, Any]) -> None:
    """Print a WarehouseError, or an error of the command-line parser."""
    if isinstance(error, WarehouseError):
        found = {"type": type(error).__name__, "message": error.message, "fix": error.fix}
    else:
        found = {"type": "UsageError", "message": error.format_message(), "fix": ""}
    print_json(so_far | {"error": found})


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value

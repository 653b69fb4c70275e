"""Reads fields of BrAPI records. Servers may send null, a number or text for any field."""

from typing import Any

Record = dict[str, Any]
Row = dict[str, str]


def field(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: Any, *keys: str) -> str:
    """Return the text or number under nested keys, or else the empty string."""
    found = field(value, *keys)
    return "" if found is None or isinstance(found, dict | list) else str(found).strip()


def items(value: Any, *keys: str) -> list[Any]:
    found = field(value, *keys)
    return found if isinstance(found, list) else [found] if found else []

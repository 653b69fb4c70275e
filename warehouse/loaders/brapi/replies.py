"""Reads the body and headers of a server's reply."""

import email.utils
import json
from contextlib import suppress
from time import time
from typing import Any

import httpx

from warehouse.loaders.brapi.records import Record, field, items, text


def parse(body: bytearray) -> Any:
    """Return the JSON value, with decimals as text so that no digit changes, or None if it is not JSON."""
    try:
        return json.loads(body, parse_float=str)
    except (ValueError, RecursionError):
        return None


def page_records(reply: Any) -> list[Record] | None:
    """Return the records of a page, or None if the reply is not a BrAPI list."""
    result = field(reply, "result")
    if not isinstance(result, dict) or error_text(reply):
        return None
    data = result.get("data")
    if data is None and announced_total(reply) == 0:
        return []
    return data if isinstance(data, list) and all(isinstance(item, dict) for item in data) else None


def announced_total(reply: Any) -> int | None:
    total = text(reply, "metadata", "pagination", "totalCount")
    return int(total) if total.isdecimal() else None


def error_text(reply: Any) -> str:
    """Return the server's error messages: the specification's `status`, or the `errors` of BMS."""
    if isinstance(reply, str):
        return reply
    statuses = (s for s in items(reply, "metadata", "status") if text(s, "messageType").upper() == "ERROR")
    return "; ".join(text(error, "message") or "error" for error in (*statuses, *items(reply, "errors")))


def retry_after(response: httpx.Response) -> float:
    """Return the seconds that the server asks to wait, which it gives as a number or a date."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        if value.isdecimal():
            return float(value)
        return email.utils.parsedate_to_datetime(value).timestamp() - time()
    return 0

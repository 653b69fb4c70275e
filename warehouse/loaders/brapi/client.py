"""Fetches complete lists from a BrAPI server, page by page."""

import json
from typing import Any

from warehouse.errors import InputError, count
from warehouse.execution.progress import Listener
from warehouse.loaders.brapi import replies
from warehouse.loaders.brapi.records import Record, text
from warehouse.loaders.brapi.session import NOT_OFFERED, TRY_LATER, Refused, Reply, Session
from warehouse.loaders.shared.limits import past_limit
from warehouse.notes import warning
from warehouse.schema.server import Server

MAX_RECORDS = 10_000_000  # of one list
PAST_THE_END = {400, 404, 416}


class Client:
    def __init__(self, server: Server, listener: Listener) -> None:
        self.server, self._listener = server, listener
        self._session = Session(server)
        self._enforces_totals = False  # the server has refused a page past its total as out of range

    def close(self) -> None:
        self._session.close()

    def records(self, endpoint: str, key: str, n_known: int | None = None, /, **filters: str) -> list[Record]:
        """Return every record of a list once.

        The announced total can be too low, so pages are read until one has no new record or the server
        refuses it. If the list's length is known, `n_known` saves the last request.
        """
        found: dict[str, Record] = {}
        totals: list[int] = []
        page = 0
        while True:
            is_complete = bool(page and totals) and len(found) >= totals[0]
            if len(found) == n_known or (is_complete and self._enforces_totals and len(found) >= totals[-1]):
                break
            reply = self._page(endpoint, filters, page, is_complete)
            if not reply.response.is_success:
                self._enforces_totals |= _is_past_last_page(reply)
                break
            before, total = len(found), replies.announced_total(reply.body)
            for record in replies.page_records(reply.body) or []:
                found.setdefault(text(record, key) or json.dumps(record, sort_keys=True), record)
            if total is not None and (len(found) > before or not page):
                totals.append(total)
            if max([len(found), *totals[-1:]]) > MAX_RECORDS:
                fix = "Choose fewer programmes, trials or studies in warehouse.toml."
                raise past_limit(f"/{endpoint}", "the list", f"{MAX_RECORDS:,} records", fix)
            if len(found) == before:
                break
            page += 1
        self._check_count(endpoint, len(found), totals)
        # A server may ignore a filter.
        return [r for r in found.values() if all(text(r, k) in ("", v) for k, v in filters.items())]

    def optional(self, endpoint: str, key: str, **filters: str) -> list[Record] | None:
        """Return the records, or None if the server does not offer the list."""
        try:
            return self.records(endpoint, key, **filters)
        except Refused as error:
            if error.status in NOT_OFFERED:
                return None
            raise

    def total(self, endpoint: str, **filters: str) -> int | None:
        """Return the length that a list announces: 0 if it is not offered, None if it announces none."""
        parameters = filters | {"page": "0", "pageSize": str(self.server.page_size)}
        reply = self._session.get_page(endpoint, parameters, lambda reply: reply.status in NOT_OFFERED)
        return replies.announced_total(reply.body) if reply.response.is_success else 0

    def _page(self, endpoint: str, filters: dict[str, Any], page: int, is_complete: bool) -> Reply:
        """Return a page. After the last announced record, an error reply is returned instead of raised."""

        def is_end(reply: Reply) -> bool:
            return is_complete and (reply.status in PAST_THE_END or _is_past_last_page(reply))

        parameters = filters | {"page": page, "pageSize": self.server.page_size}
        try:
            return self._session.get_page(endpoint, parameters, is_end)
        except Refused as error:
            if page:  # a missing later page does not mean that the server lacks the list
                raise InputError(error.message, fix=TRY_LATER) from None
            raise

    def _check_count(self, endpoint: str, n_found: int, totals: list[int]) -> None:
        if totals != sorted(totals):
            raise InputError(f"/{endpoint} shrank while it was being read.", fix="Try again.")
        if totals and n_found < totals[0]:
            fix = "Try again, or with another page_size: some servers skip records between pages."
            raise InputError(f"/{endpoint} gave {n_found:,} of its {count(totals[0], 'record')}.", fix=fix)
        if any(totals) and set(totals) != {n_found}:
            announced = f"{totals[0]:,}" + (f" to {totals[-1]:,}" if totals[0] != totals[-1] else "")
            problem = f"/{endpoint} gave {count(n_found, 'record')}, but announced {announced}"
            self._listener.report([warning("brapi_total", f"BrAPI source {self.server.name}: {problem}.")])


def _is_past_last_page(reply: Reply) -> bool:
    """BMS answers 500 to a page after the last one. Only the message distinguishes this from a real error."""
    return reply.status == 500 and "pages" in replies.error_text(reply.body).lower()

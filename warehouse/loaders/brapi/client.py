"""Fetches whole lists from a BrAPI server, or fails. The token appears in no message."""

import email.utils
import json
import os
import re
from contextlib import suppress
from time import monotonic, sleep, time
from typing import Any

import httpx

import warehouse
from warehouse.errors import InputError, count
from warehouse.listener import Listener
from warehouse.loaders.brapi.records import Record, field, items, text
from warehouse.loaders.limits import in_units, past_limit
from warehouse.schema.server import Server

FIRST_WAIT, LONGEST_WAIT = 1.0, 300.0  # seconds before a further try
MOST_REPLY_BYTES = 2**29  # unpacked
MOST_RECORDS = 10_000_000  # of one list
PASSING = {408, 425, 429, 500, 502, 503, 504}
NOT_OFFERED = {404, 405, 501}
PAST_THE_END = {400, 404, 416}
LOOPBACK = ("localhost", "127.0.0.1", "::1")
CHECK_ADDRESS = "Check the address in warehouse.toml; it usually ends in /brapi/v2."
TRY_LATER = "Try again later. If the server is slow, raise timeout or lower page_size."


class Refused(InputError):
    """The server answered with an HTTP error."""

    status = 0


class Unreachable(InputError):
    """No connection can be made, so further requests are pointless."""


class Client:
    def __init__(self, server: Server, listener: Listener) -> None:
        self.server, self._listener = server, listener
        self._token = _token(server)
        headers = {"Accept": "application/json", "User-Agent": f"genomic-warehouse/{warehouse.__version__}"}
        if self._token:
            # httpx drops this header when a redirect leaves the origin.
            headers["Authorization"] = f"Bearer {self._token}"
            url = httpx.URL(server.brapi)
            if url.scheme == "http" and url.host not in LOOPBACK:
                listener.say(f"Warning: the token goes to {url.host} unencrypted. Use https if you can.")
        self._http = httpx.Client(headers=headers, timeout=server.timeout, follow_redirects=True)

    def close(self) -> None:
        self._http.close()

    def records(self, endpoint: str, key: str, **filters: str) -> list[Record]:
        """Return every record of a list once.

        Servers' totals can be too low, so pages are read until one has nothing new, and the totals
        then only serve to tell whether something is missing.
        """
        found: dict[str, Record] = {}
        totals: list[int] = []
        page = 0
        while True:
            try:
                reply = self._get(endpoint, filters | {"page": page, "pageSize": self.server.page_size})
            except Refused as error:
                if page and totals and error.status in PAST_THE_END and len(found) >= totals[0]:
                    break
                if page:  # not to be taken for a list that the server lacks
                    raise InputError(error.message, fix=TRY_LATER) from None
                raise
            before = len(found)
            for record in reply["result"]["data"]:
                found.setdefault(text(record, key) or json.dumps(record, sort_keys=True), record)
            total = text(reply, "metadata", "pagination", "totalCount")
            if total.isdecimal() and (len(found) > before or not page):
                totals.append(int(total))
            if max([len(found), *totals[-1:]]) > MOST_RECORDS:
                fix = "Choose fewer programmes, trials or studies in warehouse.toml."
                raise past_limit(f"/{endpoint}", "the list", f"{MOST_RECORDS:,} records", fix)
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

    def _check_count(self, endpoint: str, n_found: int, totals: list[int]) -> None:
        if totals != sorted(totals):
            raise InputError(f"/{endpoint} shrank while it was being read.", fix="Try again.")
        if totals and n_found < totals[0]:
            fix = "Try again, or with another page_size: some servers skip records between pages."
            raise InputError(f"/{endpoint} gave {n_found:,} of its {count(totals[0], 'record')}.", fix=fix)
        if any(totals) and set(totals) != {n_found}:
            announced = f"{totals[0]:,}" + (f" to {totals[-1]:,}" if totals[0] != totals[-1] else "")
            problem = f"/{endpoint} gave {count(n_found, 'record')}, but announced {announced}"
            self._listener.say(f"Warning: BrAPI source {self.server.name}: {problem}.")

    def _get(self, endpoint: str, parameters: dict[str, Any]) -> Any:
        url, tries = f"{self.server.brapi}/{endpoint}", self.server.retries + 1
        for attempt in range(tries):
            wait = min(FIRST_WAIT * 2**attempt, LONGEST_WAIT)
            try:
                response, body = self._fetch(url, parameters)
            except (httpx.HTTPError, httpx.InvalidURL) as cause:
                error = self._failure(url, cause)
            else:
                reply = _parsed(body)
                if response.is_success and _is_list(reply):
                    return reply
                error = self._refusal(url, response, reply)
                wait = max(wait, _retry_after(response))
                if not (response.is_success or response.status_code in PASSING) or wait > LONGEST_WAIT:
                    break
            if attempt + 1 < tries:
                sleep(wait)
        raise error

    def _fetch(self, url: str, parameters: dict[str, Any]) -> tuple[httpx.Response, bytearray]:
        """httpx times each read, so a reply that trickles needs a deadline too."""
        deadline, body = monotonic() + self.server.timeout, bytearray()
        with self._http.stream("GET", url, params=parameters) as response:
            for chunk in response.iter_bytes():
                if monotonic() > deadline:
                    raise httpx.ReadTimeout("too slow")
                if len(body) + len(chunk) > MOST_REPLY_BYTES:
                    raise past_limit(url, "the reply", in_units(MOST_REPLY_BYTES), "Lower page_size.")
                body += chunk
        return response, body

    def _failure(self, url: str, cause: Exception) -> InputError:
        reason = self._hidden(str(cause)).rstrip(".")
        if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL):
            return Unreachable(f"{url} cannot be reached ({reason}).", fix=CHECK_ADDRESS)
        if isinstance(cause, httpx.TimeoutException):
            return InputError(f"{url} did not answer within {self.server.timeout:g} s.", fix=TRY_LATER)
        return InputError(f"{url} failed ({reason}).", fix=TRY_LATER)

    def _refusal(self, url: str, response: httpx.Response, reply: Any) -> InputError:
        said = f": {self._hidden(_complaint(reply))[:200].rstrip('.')}" if _complaint(reply) else ""
        status = response.status_code
        if response.is_success:
            problem = "JSON" if reply is None else "a BrAPI list"
            fix = f"{CHECK_ADDRESS} A login page means that a token is needed."
            return InputError(f"{url} did not answer with {problem}{said}.", fix=fix)
        fix = CHECK_ADDRESS if status in NOT_OFFERED else TRY_LATER
        if status in (401, 403):
            fix = 'Put a token in an environment variable, and name that: token_env = "BRAPI_TOKEN".'
            if self._token and "Authorization" in response.request.headers:
                fix = f"Check that the token in {self.server.token_env} is current and may read this."
            elif self._token:
                fix = "The request was redirected to another site, which gets no token. Give its address."
        error = Refused(f"{url} answered {status} {httpx.codes.get_reason_phrase(status)}{said}.", fix=fix)
        error.status = status
        return error

    def _hidden(self, message: str) -> str:
        return message.replace(self._token, "[token]") if self._token else message


def _token(server: Server) -> str:
    if not server.token_env:
        return ""
    token = os.environ.get(server.token_env, "").strip().removeprefix("Bearer ")
    if not re.fullmatch(r"[!-~]+", token):
        problem = "holds spaces or other characters that no token has" if token else "is not set"
        fix = "Set it to the token. cron does not read your shell's profile."
        raise InputError(f"the environment variable {server.token_env} {problem}.", fix=fix)
    return token


def _parsed(body: bytearray) -> Any:
    try:
        return json.loads(body, parse_float=str)  # as text, so that no digit changes
    except (ValueError, RecursionError):
        return None


def _is_list(reply: Any) -> bool:
    data = field(reply, "result", "data")
    return isinstance(data, list) and all(isinstance(item, dict) for item in data) and not _complaint(reply)


def _complaint(reply: Any) -> str:
    errors = (s for s in items(reply, "metadata", "status") if text(s, "messageType").upper() == "ERROR")
    return reply if isinstance(reply, str) else "; ".join(text(s, "message") or "error" for s in errors)


def _retry_after(response: httpx.Response) -> float:
    """Return the seconds that the server asks to wait, which it gives as a number or a date."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        if value.isdecimal():
            return float(value)
        return email.utils.parsedate_to_datetime(value).timestamp() - time()
    return 0

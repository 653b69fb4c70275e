"""Sends single requests to a BrAPI server, with login, retries and clear errors."""

import re
from collections.abc import Callable
from time import monotonic, sleep
from typing import Any, NamedTuple

import httpx

import warehouse
from warehouse.errors import InputError
from warehouse.loaders.brapi import replies
from warehouse.loaders.brapi.credentials import TOKEN_PATTERN, Credentials
from warehouse.loaders.brapi.records import text
from warehouse.loaders.shared.limits import in_units, past_limit
from warehouse.schema.server import LOGIN_FIX, Server

FIRST_WAIT, MAX_WAIT = 1.0, 300.0  # seconds before a retry
MAX_REPLY_BYTES = 2**29  # unpacked
USER_AGENT = f"genomic-warehouse/{warehouse.__version__}"
TRANSIENT = {408, 425, 429, 500, 502, 503, 504}
NOT_OFFERED = {404, 405, 501}
CHECK_ADDRESS = "Check the address in warehouse.toml; it usually ends in /brapi/v2."
TRY_LATER = "Try again later. If the server is slow, raise timeout or lower page_size."


class Refused(InputError):
    """The server answered with an HTTP error."""

    status = 0


class Unavailable(InputError):
    """The connection or the login fails, so further requests are pointless."""


class Reply(NamedTuple):
    response: httpx.Response
    body: Any  # parsed JSON, or None

    @property
    def status(self) -> int:
        return self.response.status_code


class Session:
    def __init__(self, server: Server) -> None:
        self._server = server
        try:
            self._credentials = Credentials(server)
        except httpx.InvalidURL as cause:
            raise Unavailable(f"{server.brapi} cannot be reached ({cause}).", fix=CHECK_ADDRESS) from None
        self._http = httpx.Client(
            headers={"Accept": "application/json", "User-Agent": USER_AGENT},
            timeout=server.timeout,
            event_hooks={"request": [self._credentials.withhold_from_others]},
            # A proxy from the environment could read whatever goes to a local server by plain http.
            trust_env=not (self._credentials.is_local and server.brapi.lower().startswith("http:")),
        )

    def close(self) -> None:
        self._http.close()

    def get_page(self, endpoint: str, parameters: dict[str, Any], is_final: Callable[[Reply], bool]) -> Reply:
        """Return a page of a list, or an error reply that `is_final` accepts. Any other error is raised."""
        url, credentials = f"{self._server.brapi}/{endpoint}", self._credentials

        def is_usable(reply: Reply) -> bool:
            is_page = reply.response.is_success and replies.page_records(reply.body) is not None
            return is_page or is_final(reply)

        def is_transient(reply: Reply) -> bool:
            return not is_usable(reply) and (reply.response.is_success or reply.status in TRANSIENT)

        def get() -> Reply:
            request = {"params": parameters, "headers": credentials.headers(), "follow_redirects": True}
            return self._send("GET", url, is_transient, request)

        if credentials.password and not credentials.token:
            self._log_in()
        reply = get()
        if reply.status == 401 and credentials.password and "Authorization" in reply.response.request.headers:
            self._log_in()  # the token has expired, or another login of this user has replaced it
            reply = get()
        if not is_usable(reply):
            raise self._refusal(url, reply)
        return reply

    def _log_in(self) -> None:
        """Exchange the name and password for a token.

        Breedbase takes only a form. BMS takes only JSON, at the address without the crop.
        """
        url = f"{self._server.brapi}/token"
        without_crop = re.sub(r"^(\w+://[^/]+.*)/[^/]+(/brapi/v2/token)$", r"\1\2", url)
        if without_crop != url and without_crop.lower().endswith("/bmsapi/brapi/v2/token"):
            answers = [(without_crop, self._post_login(without_crop, "json"))]
        else:
            answers = [(url, self._post_login(url, "data"))]
            if answers[-1][1].response.is_error:
                answers.append((url, self._post_login(url, "json")))
            if answers[-1][1].status in NOT_OFFERED and without_crop != url:
                answers.append((without_crop, self._post_login(without_crop, "json")))
        url, reply = answers[-1]
        token = text(reply.body, "access_token")
        if reply.response.is_success and re.fullmatch(TOKEN_PATTERN, token):
            self._credentials.use_token(token)
            return
        url, reply = next((answer for answer in answers if answer[1].status == 401), answers[-1])
        server = self._server
        fix = f"Check the name in {server.username_env} and the password in {server.password_env}."
        if reply.response.is_redirect:
            fix = (
                "A password is never sent to a redirected address. Give the server's final address in "
                "warehouse.toml."
            )
        elif reply.status in NOT_OFFERED:
            fix = f"{CHECK_ADDRESS} If the server has no login by password, use token_env."
        elif reply.status in TRANSIENT - {500}:
            fix = TRY_LATER
        outcome = "gave no token" if reply.response.is_success else _answered(reply)
        raise Unavailable(f"the login failed: {url} {outcome}{self._quoted(reply)}.", fix=fix)

    def _post_login(self, url: str, encoding: str) -> Reply:
        fields = {"grant_type": "password", "username": self._credentials.username}
        fields["password"] = self._credentials.password
        # BMS answers an unexpected exception with 500, and repeating a wrong password can lock an account.
        try:
            return self._send(
                "POST", url, lambda reply: reply.status in TRANSIENT - {500}, {encoding: fields}
            )
        except InputError as error:
            raise Unavailable(error.message, fix=error.fix) from None

    def _send(
        self, method: str, url: str, is_transient: Callable[[Reply], bool], request: dict[str, Any]
    ) -> Reply:
        """Return the first reply that is not a transient error, or else the last reply."""
        attempt = 0
        while True:
            wait, is_last = min(FIRST_WAIT * 2**attempt, MAX_WAIT), attempt == self._server.retries
            try:
                reply = self._fetch(method, url, request)
            except (httpx.HTTPError, httpx.InvalidURL) as cause:
                if is_last:
                    raise self._failure(url, cause) from None
            else:
                wait = max(wait, replies.retry_after(reply.response))
                if is_last or wait > MAX_WAIT or not is_transient(reply):
                    return reply
            sleep(wait)
            attempt += 1

    def _fetch(self, method: str, url: str, request: dict[str, Any]) -> Reply:
        """httpx limits the time of each read only, so a very slow reply needs a deadline too."""
        deadline, body = monotonic() + self._server.timeout, bytearray()
        with self._http.stream(method, url, **request) as response:
            for chunk in response.iter_bytes():
                if monotonic() > deadline:
                    raise httpx.ReadTimeout("too slow")
                if len(body) + len(chunk) > MAX_REPLY_BYTES:
                    raise past_limit(url, "the reply", in_units(MAX_REPLY_BYTES), "Lower page_size.")
                body += chunk
        return Reply(response, replies.parse(body))

    def _failure(self, url: str, cause: Exception) -> InputError:
        reason = self._credentials.redact(str(cause)).rstrip(".")
        if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL):
            return Unavailable(f"{url} cannot be reached ({reason}).", fix=CHECK_ADDRESS)
        if isinstance(cause, httpx.TimeoutException):
            return InputError(f"{url} did not answer within {self._server.timeout:g} s.", fix=TRY_LATER)
        return InputError(f"{url} failed ({reason}).", fix=TRY_LATER)

    def _refusal(self, url: str, reply: Reply) -> InputError:
        if reply.response.is_success:
            expected = "JSON" if reply.body is None else "a BrAPI list"
            fix = f"{CHECK_ADDRESS} A login page means that credentials are needed."
            return InputError(f"{url} did not answer with {expected}{self._quoted(reply)}.", fix=fix)
        fix = CHECK_ADDRESS if reply.status in NOT_OFFERED else TRY_LATER
        if reply.status in (401, 403):
            fix = self._access_fix(reply)
        error = Refused(f"{url} {_answered(reply)}{self._quoted(reply)}.", fix=fix)
        error.status = reply.status
        return error

    def _access_fix(self, reply: Reply) -> str:
        if not self._credentials.token:
            return LOGIN_FIX
        if "Authorization" not in reply.response.request.headers:
            return "The request was redirected to another site, which gets no token. Give its address."
        if self._credentials.password:
            return f"Check that the user in {self._server.username_env} may read this."
        return f"Check that the token in {self._server.token_env} is current and may read this. {LOGIN_FIX}"

    def _quoted(self, reply: Reply) -> str:
        """Return the server's error message, formatted to end a sentence."""
        message = self._credentials.redact(replies.error_text(reply.body))
        return f": {message[:200].rstrip('.')}" if message else ""


def _answered(reply: Reply) -> str:
    return f"answered {reply.status} {httpx.codes.get_reason_phrase(reply.status)}"

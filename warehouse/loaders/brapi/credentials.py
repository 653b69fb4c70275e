"""Holds one server's credentials, which come from the environment and go only to that server."""

import ipaddress
import json
import os
import re
from urllib.parse import quote, quote_plus

import httpx

from warehouse.errors import InputError
from warehouse.schema.server import Server

TOKEN_PATTERN = r"[!-~]+"


class Credentials:
    def __init__(self, server: Server) -> None:
        self._address = httpx.URL(server.brapi)
        self.is_local = _is_loopback(self._address.host)
        has_secret = server.token_env or server.password_env
        if has_secret and self._address.scheme != "https" and not self.is_local:
            raise InputError(
                f"a token or password is not sent to {self._address.host} without encryption.",
                fix="Use the server's https address, or an SSH tunnel to localhost.",
            )
        self.username, self.password = (
            _read_environment(server.username_env),
            _read_environment(server.password_env),
        )
        self._secrets = {self.username, self.password}
        self.token = ""
        if server.token_env:
            token = _read_environment(server.token_env).strip().removeprefix("Bearer ")
            if not re.fullmatch(TOKEN_PATTERN, token):
                problem = (
                    f"the environment variable {server.token_env} holds characters that are not valid in a "
                    "token."
                )
                raise InputError(problem, fix="Set it to the token alone, without spaces.")
            self.use_token(token)

    def use_token(self, token: str) -> None:
        self.token = token
        self._secrets.add(token)

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def withhold_from_others(self, request: httpx.Request) -> None:
        """Remove the credentials from a request that is redirected to another scheme, host or port.

        httpx would pass the token from http to https, and cookies to any port of the host. Breedbase's
        session cookie is the token.
        """
        url, address = request.url, self._address
        if (url.scheme, url.host, url.port) != (address.scheme, address.host, address.port):
            request.headers.pop("Authorization", None)
            request.headers.pop("Cookie", None)

    def redact(self, message: str) -> str:
        """Remove the credentials from a message, as a server may repeat what it was sent."""
        forms = set()
        for secret in self._secrets - {""}:
            forms |= {secret, quote(secret, safe=""), quote_plus(secret)}
            forms |= {json.dumps(secret, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)}
        pattern = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
        return re.sub(pattern, "[hidden]", message) if pattern else message


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read_environment(name: str | None) -> str:
    if not name:
        return ""
    # A file of variables that was written on Windows leaves a carriage return.
    value = os.environ.get(name, "").rstrip("\r\n")
    if not value.strip():
        fix = "Set it where the command runs. cron does not read your shell's profile."
        raise InputError(f"the environment variable {name} is not set.", fix=fix)
    if value.encode(errors="replace").decode() != value:
        raise InputError(f"the environment variable {name} is not UTF-8 text.", fix="Set it again.")
    return value

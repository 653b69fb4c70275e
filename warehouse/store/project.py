"""Finds a warehouse's folder, and reads its warehouse.toml."""

import dataclasses
import os
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from warehouse.analytics import CATALOGUE
from warehouse.errors import InputError, StoreError, UsageError, suggestion
from warehouse.execution.resources import Limits, read_limits
from warehouse.schema.options import build
from warehouse.schema.server import LOGIN_FIX, PASSPORTS, STUDIES, TRAITS, Server
from warehouse.schema.settings import Filters, IngestOptions, LoadOptions, Resources
from warehouse.schema.study_values import Query, filled, read_values
from warehouse.store.server_prefixes import with_id_prefixes

T = TypeVar("T")
SETTINGS = "warehouse.toml"
CREDENTIAL_VARIABLES = ("token_env", "username_env", "password_env")
SECRET_KEY = re.compile(r".*(token|password|secret|api_?key|authorization).*|user(name)?", re.IGNORECASE)
CREDENTIALS_FIX = f'{LOGIN_FIX} For a token: token_env = "BRAPI_TOKEN".'


@dataclass(frozen=True)
class Source:
    pattern: str
    options: dict[str, Any]
    is_optional: bool = False  # if so, there is no warning when it matches no file


@dataclass(frozen=True)
class Entry:
    """An [[analyses]] section. Its options are checked only when used, as that imports the analysis."""

    analysis: str
    options: dict[str, Any]
    queries: dict[str, Query]  # the options whose values are queried from earlier results
    where: str  # for errors
    is_optional: bool = False  # if so, it is skipped when its data is not loaded


@dataclass(frozen=True)
class Project:
    root: Path
    sources: list[Source]
    filters: Filters
    analyses: dict[str, dict[str, Any]]  # options that warehouse.toml sets
    servers: list[Server]
    ingest: IngestOptions
    entries: list[Entry]
    limits: Limits


def find_root(path: str | os.PathLike[str] | None) -> Path:
    """Return the given folder, or that in WAREHOUSE_DIR, or the nearest parent with a warehouse.toml."""
    given = path or os.environ.get("WAREHOUSE_DIR")
    start = Path(given or ".").expanduser().resolve()
    for folder in [start] if given else [start, *start.parents]:
        if os.path.isfile(folder / SETTINGS):  # noqa: PTH113 (Path.is_file raises without permission)
            return folder
    fix = "Make a warehouse with `warehouse init FOLDER`, or name one with -C FOLDER."
    raise StoreError(f"There is no {SETTINGS} in {start}{'' if given else ' or above it'}.", fix=fix)


def read_project(root: Path) -> Project:
    path = root / SETTINGS
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        fix = "Correct it, and save it as UTF-8. Text needs quotes; use single quotes around backslashes."
        raise InputError(f"{path}: {error}.", fix=fix) from None
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror}.", fix="Check the file and its permissions.") from None
    sources = settings.pop("sources", [])
    if not isinstance(sources, list) or not all(
        isinstance(source, dict) and isinstance(source.get("path", source.get("brapi")), str)
        for source in sources
    ):
        problem = 'each source needs a line [[sources]] and a line path = "FILE" or brapi = "URL"'
        raise InputError(f"{path}: {problem}.")
    values = read_values(settings.pop("values", {}), f"{path}, [values]")
    entries = _read_entries(settings.pop("analyses", []), values, path)
    sections = ["filters", "ingest", "resources", *CATALOGUE]
    for section, table in settings.items():
        if section in vars(Filters()):
            raise InputError(f"{path}: {section} is outside its section.", fix="Put it under [filters].")
        if section not in sections:
            fix = suggestion(section, ["sources", "analyses", "values", *sections], "sections")
            raise InputError(f"{path}: there is no section [{section}].", fix=fix)
        if not isinstance(table, dict):
            raise InputError(f"{path}: {section} must be a section, written [{section}].")
    listed = [Source(source.pop("path"), source) for source in sources if "brapi" not in source]
    servers: list[Server] = []
    for entry in (source for source in sources if "brapi" in source):
        server, snapshots = _read_server(entry, f"{path}, BrAPI source {len(servers) + 1}")
        if server.name.lower() in (other.name.lower() for other in servers):
            fix = 'Give each a different name: name = "NAME".'
            raise InputError(f"{path}: two BrAPI sources are named {server.name}.", fix=fix)
        _check_secrets_apart(server, servers, path)
        servers.append(server)
        listed += snapshots
    servers = with_id_prefixes(servers, root)
    for source in listed:
        checked(LoadOptions, source.options, f"{path}, source {source.pattern}")
    filters = checked(Filters, settings.pop("filters", {}), f"{path}, [filters]")
    ingest = checked(IngestOptions, settings.pop("ingest", {}), f"{path}, [ingest]")
    where = f"{path}, [resources]"
    caps = checked(Resources, settings.pop("resources", {}), where)
    limits = read_limits(caps.memory, caps.threads, where)
    return Project(root, listed, filters, settings, servers, ingest, entries, limits)


def _read_entries(tables: Any, values: dict[str, Any], path: Path) -> list[Entry]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{path}: each analysis of a study needs a line [[analyses]], in double brackets.")
    entries = []
    for number, table in enumerate(tables, 1):
        where = f"{path}, [[analyses]] {number}"
        analysis, is_optional = table.pop("analysis", None), table.pop("optional", False)
        if not isinstance(analysis, str):
            raise InputError(f"{where} names no analysis.", fix='Give it a line such as analysis = "gwas".')
        if analysis not in CATALOGUE:
            fix = suggestion(analysis, CATALOGUE, "analyses")
            raise InputError(f"{where}: there is no analysis {analysis!r}.", fix=fix)
        if not isinstance(is_optional, bool):
            raise InputError(f"{where}: optional is {is_optional!r}, but must be true or false.")
        where += f" ({analysis})"
        options = filled(table, values, where)
        queries = {name: options.pop(name) for name in list(options) if isinstance(options[name], Query)}
        entries.append(Entry(analysis, options, queries, where, is_optional))
    return entries


def _read_server(entry: dict[str, Any], where: str) -> tuple[Server, list[Source]]:
    """Return a server, and its snapshots as sources. No error message repeats a possible secret."""
    if "path" in entry:
        raise InputError(f"{where} also has a path.", fix="Move the path to a separate [[sources]].")
    if secrets := [key for key in entry if key not in CREDENTIAL_VARIABLES and SECRET_KEY.fullmatch(key)]:
        raise InputError(f"{where}: {secrets[0]} must not be written in this file.", fix=CREDENTIALS_FIX)
    for key in CREDENTIAL_VARIABLES:
        # Messages show the variable's name, so reject anything that might be the password itself.
        pattern = r"[A-Z_][A-Z_0-9]*" + ("|[a-z_]+" if key == "token_env" else "")
        if not re.fullmatch(pattern, str(entry.get(key, "_"))):
            problem = f"{where}: {key} must be the name of a variable, in capitals."
            raise InputError(problem, fix=CREDENTIALS_FIX)
    if ("username_env" in entry) != ("password_env" in entry):
        raise InputError(f"{where}: a login needs both username_env and password_env.", fix=LOGIN_FIX)
    host = _host(str(entry["brapi"]), where)
    server = checked(Server, {"name": re.sub(r"[^\w.-]", "_", host).lstrip(".")} | entry, where)
    if not re.fullmatch(r"\w[\w.-]*", server.name):
        fix = "Use letters, digits, dots, hyphens and underscores: it names a folder."
        raise InputError(f"{where}: {server.name!r} cannot be its name.", fix=fix)
    options = {key: entry[key] for key in ("missing", "decimal") if key in entry}
    kinds: dict[str, dict[str, Any]] = {
        TRAITS: {"format": "traits"},
        STUDIES: {"format": "phenotypes"} | options,
        PASSPORTS: {"format": "passports"} | ({"synonyms": ["synonyms"]} if server.synonyms else {}),
    }
    snapshots = [Source(f"{server.folder}/{kind}/*.csv", given, True) for kind, given in kinds.items()]
    return dataclasses.replace(server, brapi=server.brapi.strip().rstrip("/")), snapshots


def _check_secrets_apart(server: Server, others: list[Server], path: Path) -> None:
    """Refuse to give one site's secret to another, as a copied [[sources]] section would."""
    for other in others:
        shared = {server.token_env, server.password_env} & {other.token_env, other.password_env} - {None}
        if shared and _origin(server.brapi) != _origin(other.brapi):
            problem = f"{path}: {shared.pop()} would go to two sites, {other.name} and {server.name}."
            raise InputError(problem, fix="Use a separate environment variable for each site.")


def _origin(address: str) -> tuple[str, str | None, int]:
    url = urlsplit(address)
    return url.scheme, url.hostname, url.port or (443 if url.scheme == "https" else 80)


def _host(address: str, where: str) -> str:
    if set("@?#") & set(address):
        raise InputError(f"{where}: the address must hold no user, password or query.", fix=CREDENTIALS_FIX)
    with suppress(ValueError):
        url = urlsplit(address.strip())
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url.hostname
    raise InputError(f"{where}: this is not a web address.", fix='Write brapi = "https://HOST/brapi/v2".')


def checked(cls: type[T], values: dict[str, Any], where: str) -> T:
    """Build options from the settings file. A wrong option there is an InputError, not a UsageError."""
    try:
        return build(cls, values, where)
    except UsageError as error:
        raise InputError(error.message, fix=error.fix) from None

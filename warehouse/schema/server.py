"""A BrAPI server among the sources in warehouse.toml, and where its snapshots are stored."""

from dataclasses import dataclass
from typing import Annotated, Literal

from warehouse.schema.analysis import Between

SNAPSHOTS = "brapi"
TRAITS, PASSPORTS, STUDIES = "traits", "passports", "studies"  # subfolders of a server's snapshots
LOGIN_FIX = (
    'Keep the login in environment variables, and name those: username_env = "BRAPI_USER" and '
    'password_env = "BRAPI_PASSWORD".'
)


@dataclass(frozen=True, kw_only=True)
class Server:
    brapi: Annotated[str, "The address of the API, such as https://host/brapi/v2."] = ""
    name: Annotated[str, "Names the folder of snapshots. Default: the host."] = ""
    token_env: Annotated[str | None, "The environment variable that holds the access token."] = None
    username_env: Annotated[str | None, "The environment variable that holds the name to log in with."] = None
    password_env: Annotated[str | None, "The environment variable that holds that user's password."] = None
    studies: Annotated[tuple[str, ...], "Ids or names of the studies to pull. Default: all."] = ()
    programs: Annotated[tuple[str, ...], "Ids or names of the programmes whose studies to pull."] = ()
    trials: Annotated[tuple[str, ...], "Ids or names of the BrAPI trials whose studies to pull."] = ()
    synonyms: Annotated[bool, "Join the server's synonyms under their germplasm's name."] = False
    id_prefix: Annotated[str | None, "Prefix that keeps this server's plot ids unique."] = None
    page_size: Annotated[int, "Records to ask for at a time.", Between(1, 1_000_000)] = 1000
    timeout: Annotated[float, "Seconds to wait for a reply.", Between(0.01, 86_400)] = 120.0
    retries: Annotated[int, "How often to retry a failed request.", Between(0, 20)] = 3
    numeric: Annotated[tuple[str, ...], "A variable to read as numeric, whatever the server says."] = ()
    categorical: Annotated[tuple[str, ...], "A variable to read as categorical."] = ()
    missing: Annotated[tuple[str, ...], "An additional code for a missing value, such as -9."] = ()
    decimal: Annotated[Literal[".", ","] | None, "The decimal mark, where numbers are ambiguous."] = None

    @property
    def folder(self) -> str:
        """The folder of snapshots, relative to the warehouse."""
        return f"{SNAPSHOTS}/{self.name}"

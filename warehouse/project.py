"""Finds a warehouse's folder, reads its warehouse.toml, and lays out a new one."""

import os
import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from warehouse.analytics import CATALOGUE
from warehouse.errors import InputError, StoreError, UsageError, suggestion
from warehouse.schema.options import build, options_of
from warehouse.schema.settings import Filters, LoadOptions

T = TypeVar("T")
SETTINGS = "warehouse.toml"
EXAMPLE = Path(__file__).parent / "example"
EXAMPLE_FILES = ("simulated_genotypes.vcf.gz", "simulated_trials.csv")
SOURCE_HINT = """
# Files to load before each run, if new or changed. Paths are relative to this file and may hold wildcards.
# [[sources]]
# path = "trials/*.csv"
# column = { accession = "Variety_ID" }
"""
ANALYSIS_HINT = """
# Defaults for an analysis; see `warehouse run gwas --help`.
# [gwas]
# pcs = 3
"""


@dataclass(frozen=True)
class Source:
    pattern: str
    options: dict[str, Any]


@dataclass(frozen=True)
class Project:
    root: Path
    sources: list[Source]
    filters: Filters
    analyses: dict[str, dict[str, Any]]  # options that warehouse.toml sets


def find_root(path: str | os.PathLike[str] | None) -> Path:
    """Return the given folder, else that in WAREHOUSE_DIR, else the nearest one upwards with settings."""
    given = path or os.environ.get("WAREHOUSE_DIR")
    start = Path(given or ".").expanduser().resolve()
    for folder in [start] if given else [start, *start.parents]:
        if os.path.isfile(folder / SETTINGS):  # noqa: PTH113 (Path.is_file raises without permission)
            return folder
    raise StoreError(
        f"There is no {SETTINGS} in {start}{'' if given else ' or above it'}.",
        fix="Make a warehouse with `warehouse init FOLDER`, or name one with -C FOLDER.",
    )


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
        isinstance(source, dict) and isinstance(source.get("path"), str) for source in sources
    ):
        raise InputError(f'{path}: each source needs a line [[sources]] and a line path = "FILE".')
    sections = ["filters", *CATALOGUE]
    for section, table in settings.items():
        if section in vars(Filters()):
            raise InputError(f"{path}: {section} is outside its section.", fix="Put it under [filters].")
        if section not in sections:
            fix = suggestion(section, ["sources", *sections], "sections")
            raise InputError(f"{path}: there is no section [{section}].", fix=fix)
        if not isinstance(table, dict):
            raise InputError(f"{path}: {section} must be a section, written [{section}].")
    listed = [Source(source.pop("path"), source) for source in sources]
    for source in listed:
        checked(LoadOptions, source.options, f"{path}, source {source.pattern}")
    filters = checked(Filters, settings.pop("filters", {}), f"{path}, [filters]")
    return Project(root, listed, filters, settings)


def checked(cls: type[T], values: dict[str, Any], where: str) -> T:
    """Build options from the settings file, where a wrong one is bad input and no wrong call."""
    try:
        return build(cls, values, where)
    except UsageError as error:
        raise InputError(error.message, fix=error.fix) from None


def lay_out(root: Path, *, example: bool) -> None:
    """Write a new warehouse's settings, and the example's files if wanted."""
    names = [SETTINGS, "store", "warehouse.duckdb", *(EXAMPLE_FILES if example else ())]
    if taken := [name for name in names if (root / name).exists()]:
        raise StoreError(f"{root / taken[0]} exists already.", fix="Use that warehouse, or another folder.")
    root.mkdir(parents=True, exist_ok=True)
    text = SOURCE_HINT
    if example:
        text = "\n# The built-in example. Its data is simulated.\n"
        text += "\n".join(f'[[sources]]\npath = "{name}"\n' for name in EXAMPLE_FILES)
        for name in EXAMPLE_FILES:
            shutil.copyfile(EXAMPLE / name, root / name)
    text += (
        "\n# Thresholds of filtered_snps and of analyses. They are inclusive; 0 turns one off.\n[filters]\n"
    )
    for option in options_of(Filters):
        text += f"{f'{option.name} = {str(option.default).lower()}':24} # {option.help}\n"
    (root / SETTINGS).write_text(text.lstrip() + ANALYSIS_HINT, encoding="utf-8")

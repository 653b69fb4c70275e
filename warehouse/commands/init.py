"""Makes a new warehouse, with plain settings, the example or a recipe."""

import shutil
from pathlib import Path

from warehouse.errors import StoreError, UsageError, suggestion
from warehouse.execution.progress import Listener
from warehouse.schema.options import options_of
from warehouse.schema.settings import Filters
from warehouse.store.project import SETTINGS, read_project
from warehouse.store.session import file_errors, writing

EXAMPLE = Path(__file__).parents[1] / "example"
RECIPES = EXAMPLE / "recipes"
EXAMPLE_FILES = (
    "simulated_genotypes.vcf.gz",
    "simulated_trials.csv",
    "simulated_pedigree.csv",
    "simulated_map.csv.gz",
    "simulated_traits.csv",
)
SOURCE_HINT = """
# Files to load before each run, if new or changed. Paths are relative to this file and may use wildcards.
# [[sources]]
# path = "trials/*.csv"
# column = { accession = "Variety_ID" }

# A BrAPI v2 server, which `warehouse ingest` pulls from.
# [[sources]]
# brapi = "https://breedbase.example.org/brapi/v2"
# username_env = "BRAPI_USER"
# password_env = "BRAPI_PASSWORD"
"""
ANALYSIS_HINT = """
# Defaults for an analysis; see `warehouse run gwas --help`.
# [gwas]
# pcs = 3

# Limits. By default, those of the machine or its container apply.
# [resources]
# memory = "4GB"
# threads = 2

# A study, which `warehouse run all` runs. Without entries, it runs the analyses that suit the data.
# [[analyses]]
# analysis = "gwas"
# name = "dominant"
# coding = "dominant"
"""


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def lay_out(root: Path, *, example: bool, recipe: str | None = None) -> None:
    """Write a new warehouse's settings, from a recipe if one is named, and the example's files if wanted."""
    if recipe is not None and recipe not in recipe_names():
        raise UsageError(f"There is no recipe {recipe!r}.", fix=suggestion(recipe, recipe_names(), "recipes"))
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
    if recipe is None:
        text += _default_settings()
    else:
        text = (RECIPES / f"{recipe}.toml").read_text(encoding="utf-8") + text
    (root / SETTINGS).write_text(text.lstrip(), encoding="utf-8")


def _default_settings() -> str:
    text = "\n# Inclusive thresholds of filtered_snps and of analyses. 0 turns one off.\n[filters]\n"
    for option in options_of(Filters):
        text += f"{f'{option.name} = {str(option.default).lower()}':24} # {option.help}\n"
    return text + ANALYSIS_HINT


def init_warehouse(path: Path, example: bool, recipe: str | None = None) -> Path:
    root = path.expanduser().resolve()
    with file_errors():
        lay_out(root, example=example, recipe=recipe)
    with writing(read_project(root), Listener()):
        return root

"""The catalogue of analyses. Each lies in the folder FIELD/NAME, and is imported only when it is used."""

import importlib
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from warehouse.errors import UsageError, suggestion
from warehouse.schema.declaration import Declaration

if TYPE_CHECKING:
    from warehouse.schema.analysis import Analysis

# Each field's folder, and its title in the help, the report and the manual.
FIELDS = {
    "trials": "Trials",
    "environments": "Environments and years",
    "markers": "Markers and samples",
    "diversity": "Diversity and structure",
    "association": "Association",
    "genes": "Genes and assays",
    "selection": "Selection",
}
# Each analysis and its field. An analysis comes after those whose results it can read.
CATALOGUE = {
    "spatial": "trials",
    "describe": "trials",
    "anova": "trials",
    "blue": "trials",
    "blup": "trials",
    "compare": "trials",
    "correlation": "trials",
    "stability": "environments",
    "ammi": "environments",
    "gge": "environments",
    "gain": "environments",
    "impute": "markers",
    "prune": "markers",
    "gwas": "association",
    "permute": "association",
    "farmcpu": "association",
    "meta": "association",
    "replicate": "association",
    "partition": "association",
    "epistasis": "association",
    "ld": "markers",
    "locus": "association",
    "effects": "genes",
    "candidates": "genes",
    "sequences": "genes",
    "phylogeny": "genes",
    "protein": "genes",
    "kasp": "genes",
    "assay": "genes",
    "predict": "selection",
    "advance": "selection",
    "select": "selection",
    "kinship": "diversity",
    "distance": "diversity",
    "cluster": "diversity",
    "tree": "diversity",
    "mantel": "diversity",
    "pca": "diversity",
    "ancestry": "diversity",
    "markers": "markers",
    "diversity": "diversity",
    "fst": "diversity",
    "sweeps": "diversity",
    "duplicates": "markers",
    "core": "diversity",
    "parentage": "markers",
    "map": "diversity",
}
FOLDER = Path(__file__).parent


def folder_of(name: str) -> Path:
    return FOLDER / CATALOGUE[name] / name


def import_part(name: str, *part: str) -> ModuleType:
    """Import an analysis's package or, if `part` names one, a module in it."""
    if name not in CATALOGUE:
        raise UsageError(f"There is no analysis {name!r}.", fix=suggestion(name, CATALOGUE, "analyses"))
    return importlib.import_module(".".join([__name__, CATALOGUE[name], name, *part]))


def find_analysis(name: str) -> "Analysis":
    analysis: Analysis = import_part(name, "analysis").ANALYSIS
    return analysis


def declaration_of(name: str) -> Declaration:
    declaration: Declaration = import_part(name).DECLARATION
    return declaration


def declarations() -> dict[str, Declaration]:
    return {name: declaration_of(name) for name in CATALOGUE}


def analyses_of(field: str) -> list[str]:
    return [name for name in CATALOGUE if CATALOGUE[name] == field]

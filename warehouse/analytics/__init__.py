"""One module per analysis. The catalogue holds strings, so that listing analyses imports none of them."""

import importlib

from warehouse.errors import UsageError, suggestion
from warehouse.schema.analysis import Analysis

CATALOGUE = {
    "blup": ("trials.blup", "Predict each accession's genetic value from its plots."),
    "gwas": ("association.gwas", "Test each SNP against a trait."),
}
# The analysis whose results each view shows, for those that other analyses read.
MADE_BY = {"blups": "blup"}


def find_analysis(name: str) -> Analysis:
    if name not in CATALOGUE:
        raise UsageError(f"There is no analysis {name!r}.", fix=suggestion(name, CATALOGUE, "analyses"))
    analysis: Analysis = importlib.import_module(f"{__name__}.{CATALOGUE[name][0]}").ANALYSIS
    return analysis

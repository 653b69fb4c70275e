"""Summary and methods text for genomic relationships."""

import numpy as np

from warehouse.analytics.shared.text import Methods, Run, Tables
from warehouse.analytics.shared.text.distances import extremes
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.analytics.shared.text.references import KINSHIP, VANRADEN
from warehouse.errors import count

TITLES = {"vanraden": "VanRaden relationship", "standardized": "Standardized relationship"}
SOURCES = {
    "vanraden": ("centred dosages (VanRaden 2008)", VANRADEN),
    "standardized": ("standardized dosages (Yang et al. 2011)", KINSHIP),
}


def summary(tables: Tables) -> str:
    rows = tables("kinship_matrices")
    figures, pairs = extremes(rows, "kinships", 1, "kinship")
    diagonal = np.mean(rows["kinships"].list.first().to_numpy())
    return (
        f"{TITLES[rows['metric'][0]]}, {figures}; with themselves, {diagonal:.4g} on average.\n"
        f"The least and the most related:\n{pairs}\n\n"
        f"Every pair is in the view kinships, in both orders, under the name {rows['name'][0]}."
    )


def methods(run: Run, tables: Tables) -> Methods:
    words, reference = SOURCES[run.options["metric"]]
    accessions = count(len(tables("kinship_matrices")), "accession")
    text = (
        f"{marker_methods(run)} The genomic relationship matrix of {accessions} was computed from {words}, "
        f"with allele frequencies among these accessions and missing calls set to the marker's mean."
    )
    return text, [reference]

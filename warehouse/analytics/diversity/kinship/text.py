"""Summary and methods text for relationships."""

import numpy as np

from warehouse.analytics.shared.text import Methods, Run, Tables
from warehouse.analytics.shared.text.distances import extremes
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.analytics.shared.text.references import KINSHIP, VANRADEN
from warehouse.analytics.shared.text.relationships import pedigree_methods
from warehouse.errors import count

TITLES = {
    "vanraden": "VanRaden relationship",
    "standardized": "Standardized relationship",
    "pedigree": "Pedigree relationship",
    "single-step": "Single-step relationship",
}
SOURCES = {
    "vanraden": ("centred dosages (VanRaden 2008)", VANRADEN),
    "standardized": ("standardized dosages (Yang et al. 2011)", KINSHIP),
}


def summary(tables: Tables) -> str:
    rows = tables("kinship_matrices")
    figures, pairs = extremes(rows, "kinships", 1, "kinship")
    diagonal = np.mean(rows["kinships"].list.first().to_numpy())
    known, inbreeding = tables("inbreeding").drop_nulls("inbreeding"), ""
    if len(known):
        highest = known.sort("inbreeding", "accession", descending=[True, False]).row(0, named=True)
        inbreeding = (
            f"Inbreeding (view inbreeding): mean {known['inbreeding'].to_numpy().mean():.3f}, "
            f"highest {highest['inbreeding']:.3f} in {highest['accession']}.\n"
        )
    return (
        f"{TITLES[rows['metric'][0]]}, {figures}; with themselves, {diagonal:.4g} on average.\n"
        f"{inbreeding}The least and the most related:\n{pairs}\n\n"
        f"Every pair is in the view kinships, in both orders, under the name {rows['name'][0]}."
    )


def methods(run: Run, tables: Tables) -> Methods:
    accessions = count(len(tables("kinship_matrices")), "accession")
    if (relationship := run.options.get("relationship")) in ("pedigree", "both"):
        text, references = pedigree_methods(run, relationship, tables("inbreeding")["ploidy"][0])
        return f"The relationships of {accessions} were computed. {text}", references
    words, reference = SOURCES[run.options["metric"]]
    text = (
        f"{marker_methods(run)} The genomic relationship matrix of {accessions} was computed from {words}, "
        f"with allele frequencies among these accessions and missing calls set to the marker's mean."
    )
    return text, [reference]

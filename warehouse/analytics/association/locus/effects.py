"""The effects of a lead SNP, alone and together with another, and its favourable allele."""

from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.association.locus.model import Fitted
from warehouse.genetics.arrays import Matrix
from warehouse.genetics.genotypes import MISSING, Calls
from warehouse.stats.scan.codings import DIRECTED, FACTORS, Coding
from warehouse.stats.scan.fine_mapping import SIGNIFICANT
from warehouse.stats.scan.local_model import Estimate

MIN_CLASS_SIZE = 3  # accessions needed to estimate a genotype's mean
COLLINEAR = "constant, or collinear with the covariates"


def lead_effects(
    fitted: Fitted, lead: pl.DataFrame, better: str | None, reasons: list[str]
) -> dict[str, Any]:
    """Return the columns of `loci` on effects. `lead` has the scan's `coding`, `z_score` and `threshold`."""
    row = lead.row(0, named=True)
    if "," in str(row["alt"]):
        reasons.append("it has several ALT alleles, whose effects cannot be told apart")
        return {}
    if not (estimates := fitted.estimates(fitted.rotate(fitted.coded(lead)))):
        reasons.append(f"it is {COLLINEAR}")
        return {}
    found = estimates[0]
    numbers: dict[str, Any] = {"effect": found.effect, "effect_se": found.se}
    numbers |= gene_action(fitted, lead, reasons)
    if doubt := why_no_favourable_allele(fitted, lead, found, better):
        reasons.append(f"no favourable allele, as {doubt}")
        return numbers
    counts = fitted.calls(lead).counts()
    share, allele = counts.alt_count[0] / max(counts.allele_count[0], 1), favourable(row, found, better)
    frequency = share if allele == row["alt"] else 1 - share
    return numbers | {"favourable_allele": allele, "favourable_frequency": frequency}


def favourable(variant: dict[str, Any], found: Estimate, better: str | None) -> str:
    return str(variant["alt" if (found.effect > 0) == (better == "higher") else "ref"])


def why_no_favourable_allele(
    fitted: Fitted, snp: pl.DataFrame, found: Estimate, better: str | None
) -> str | None:
    """`snp` has a `coding`. If the scan's test is to count, it also has `z_score` and `threshold`."""
    row = snp.row(0, named=True)
    z = row.get("z_score") if row["coding"] in DIRECTED else None
    if better is None:
        return "the better direction is not known"
    if z is not None and z * found.effect < 0:
        return "the effect has another sign than in the scan"
    if found.p > SIGNIFICANT and (z is None or row["threshold"] is None):
        return f"the effect is not significant at {SIGNIFICANT}"
    if row["coding"] in FACTORS and _reverses(fitted, snp, row["coding"], found):
        return "the trait rises with some doses and falls with others"
    return None


def _reverses(fitted: Fitted, snp: pl.DataFrame, coding: Coding, slope: Estimate) -> bool:
    steps = fitted.estimates(fitted.rotate(fitted.coded(snp, coding))) or []
    return any(step.p <= SIGNIFICANT and step.effect * slope.effect < 0 for step in steps)


def gene_action(fitted: Fitted, lead: pl.DataFrame, reasons: list[str]) -> dict[str, float]:
    """Return the additive and dominance effects, where the called genotypes allow estimating them."""
    calls = fitted.calls(lead)
    if ((calls.dosage != MISSING) & (calls.call_ploidy != 2)).any():
        reasons.append("additive and dominance effects need diploid calls")
        return {}
    n_ref, n_mixed, n_alt = np.bincount(calls.dosage[0], minlength=3)[:3]
    if min(n_ref, n_alt) < MIN_CLASS_SIZE:
        reasons.append(f"additive and dominance effects need {MIN_CLASS_SIZE} of each homozygote")
        return {}

    def columns(of_scan: Calls) -> Matrix:
        dosage = of_scan.dosage
        return np.where(dosage != MISSING, np.vstack([dosage, dosage == 1]), np.nan)[: 2 if n_mixed else 1]

    if (found := fitted.estimates(fitted.rotate(fitted.terms(lead, columns)))) is None:
        reasons.append("the genotypes are collinear with the covariates")
        return {}
    numbers = {"additive": found[0].effect, "additive_se": found[0].se}
    if n_mixed < MIN_CLASS_SIZE:
        reasons.append(f"dominance needs {MIN_CLASS_SIZE} heterozygotes")
        return numbers
    return numbers | dict(zip(("dominance", "dominance_se", "dominance_p"), found[1], strict=True))


def joint_effects(fitted: Fitted, leads: pl.DataFrame) -> list[dict[str, Any]]:
    x, r2, rows = fitted.coded(leads), fitted.r2(leads, leads), []
    rotated = fitted.rotate(x)
    for i, j in combinations(range(len(leads)), 2):
        row = {"lead_1": leads["variant"][i], "lead_2": leads["variant"][j], "r2": r2[i, j]}
        if both := fitted.estimates(rotated[[i, j]]):
            for number, estimate in enumerate(both, 1):
                row |= dict(zip((f"effect_{number}", f"se_{number}", f"p_{number}"), estimate, strict=True))
            product = x[[i]] * x[[j]]
            terms = np.vstack([rotated[[i, j]], fitted.rotate(product - product.mean())])
            if _are_crossed(fitted, leads[[i, j]]) and (three := fitted.estimates(terms)):
                row |= dict(zip(("interaction", "interaction_se", "interaction_p"), three[2], strict=True))
            else:
                row["null_reason"] = "too few accessions combine the alleles to fit an interaction"
        else:
            row["null_reason"] = "the two cannot be told apart, or one is " + COLLINEAR
        rows.append(row)
    return rows


def _are_crossed(fitted: Fitted, pair: pl.DataFrame) -> bool:
    """Return whether the genotype classes are large enough to separate interaction from additive effects."""
    dosage = fitted.calls(pair).dosage
    classes, sizes = np.unique(dosage[:, (dosage != MISSING).all(axis=0)], axis=1, return_counts=True)
    a, b = classes[:, sizes >= MIN_CLASS_SIZE].astype(np.float64)
    return len(a) >= 4 and bool(np.linalg.matrix_rank(np.array([np.ones(len(a)), a, b, a * b])) == 4)

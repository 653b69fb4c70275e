"""The scan's model at a few loci: their effects alone and in pairs, and their credible sets."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.panel import BLOCK_CELLS, Panel
from warehouse.analytics.shared.genotypes.regions import called
from warehouse.analytics.shared.scans.follow_up import FollowedScan
from warehouse.analytics.shared.scans.null_model import kinship_sum
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats
from warehouse.genetics.genotypes import MISSING, Genotypes
from warehouse.stats.ld import r2 as ld
from warehouse.stats.population.kinship import centre
from warehouse.stats.scan import fine_mapping
from warehouse.stats.scan.local_model import Basis, Estimate, Model, basis_of, fit, model_of
from warehouse.stats.scan.scanner import Coding, code

MIN_CLASS_SIZE = 3  # accessions needed to estimate a genotype's mean
MIN_R2 = 0.1  # with a lead, for a SNP to share its signal
SIGNIFICANT = 0.05
COLLINEAR = "constant, or collinear with the covariates"


@dataclass(frozen=True)
class Fitted:
    model: Model  # of the values that the scan tested, which may be normal scores
    in_units: Model  # of the trait's values, in the same basis
    genotypes: Genotypes  # of the scan's accessions
    with_ds: bool
    coding: Coding

    def coded(self, snps: pl.DataFrame, coding: Coding = "additive") -> Floats:
        """Return centred (SNPs, accessions) genotypes."""
        calls = self.genotypes.calls(snps["variant_id"].to_numpy(), with_ds=self.with_ds)
        x = np.asarray(code(calls.values(np.float64), calls.ploidy, coding), np.float64)
        centre(x)
        return x

    def estimates(self, terms: Floats) -> list[Estimate] | None:
        """Fit rotated terms together. Effects are in trait units, and p-values are those of `model`."""
        found = fit(self.in_units, terms)
        if found is None or self.in_units is self.model or (tests := fit(self.model, terms)) is None:
            return found
        return [estimate._replace(p=test.p) for estimate, test in zip(found, tests, strict=True)]

    def tested(self, snps: pl.DataFrame) -> list[Floats]:
        """Return the rotated terms that the scan fitted for these SNPs. The first is the tested term."""
        codings: list[Coding] = [self.coding, "additive"] if self.coding == "dominance" else [self.coding]
        return [self.model.rotate(self.coded(snps, coding)) for coding in codings]


def in_blocks(snps: pl.DataFrame, genotypes: Genotypes) -> Iterator[pl.DataFrame]:
    return snps.iter_slices(max(1, 4 * BLOCK_CELLS // len(genotypes.samples)))


class Fitter:
    """Fits scans in turn, and reuses the kinship while the accessions, weights and options stay the same."""

    def __init__(self) -> None:
        self._key: object = None
        self._shared: tuple[Panel, Floats, Basis]

    def fit(self, scan: FollowedScan) -> Fitted:
        weights = np.ones(len(scan.y)) if scan.weights is None else scan.weights
        key = (scan.options, scan.accessions, weights.tolist())
        if key != self._key:
            self._key, self._shared = key, _structure(scan, weights)
        panel, components, basis = self._shared
        covariates = scan.covariates(panel)
        scores, covariates = scan.calibration(covariates).scores, np.vstack([covariates, components])
        in_units = model_of(scan.y, covariates, basis)
        model = in_units if scores is None else model_of(scores, covariates, basis)
        return Fitted(model, in_units, panel.genotypes, panel.with_ds, scan.method.coding)


def _structure(scan: FollowedScan, weights: Floats) -> tuple[Panel, Floats, Basis]:
    """Return the panel, PCs and basis. The kinship uses all SNPs, since LOCO would bias a locus's effects."""
    panel, method, kinship, components = scan.panel(), scan.method, None, np.empty((0, len(weights)))
    if method.mixed or method.pcs:
        check_memory(52 * len(weights) ** 2, f"A kinship of {len(weights):,} accessions", "Scan fewer")
        kinship = kinship_sum(panel, np.arange(len(panel.snps)), np.float32) / len(panel.snps)
        if method.pcs:
            components = np.linalg.eigh(kinship)[1][:, -method.pcs :].T
    return panel, components, basis_of(kinship if method.mixed else None, weights)


def r2_with(genotypes: Genotypes, lead: pl.DataFrame, snps: pl.DataFrame) -> Floats:
    lead_calls = called(genotypes, lead)
    parts = [ld.r_squared(lead_calls, called(genotypes, block))[0][0] for block in in_blocks(snps, genotypes)]
    return np.concatenate([np.empty(0), *parts])


def effect(fitted: Fitted, lead: pl.DataFrame) -> Estimate | None:
    found = fitted.estimates(fitted.model.rotate(fitted.coded(lead)))
    return found[0] if found else None


def gene_action(fitted: Fitted, lead: pl.DataFrame, reasons: list[str]) -> dict[str, float]:
    """Return the additive and dominance effects, where the called genotypes allow estimating them."""
    calls = fitted.genotypes.calls(lead["variant_id"].to_numpy())
    is_called = calls.dosage != MISSING
    if (is_called & (calls.call_ploidy != 2)).any():
        reasons.append("additive and dominance effects need diploid calls")
        return {}
    n_ref, n_mixed, n_alt = np.bincount(calls.dosage[0], minlength=3)[:3]
    if min(n_ref, n_alt) < MIN_CLASS_SIZE:
        reasons.append(f"additive and dominance effects need {MIN_CLASS_SIZE} of each homozygote")
        return {}
    terms = np.where(is_called, np.vstack([calls.dosage, calls.dosage == 1]), np.nan)[: 2 if n_mixed else 1]
    centre(terms)
    if (found := fitted.estimates(fitted.model.rotate(terms))) is None:
        reasons.append("the genotypes are collinear with the covariates")
        return {}
    numbers = {"additive": found[0].effect, "additive_se": found[0].se}
    if n_mixed < MIN_CLASS_SIZE:
        reasons.append(f"dominance needs {MIN_CLASS_SIZE} heterozygotes")
        return numbers
    return numbers | dict(zip(("dominance", "dominance_se", "dominance_p"), found[1], strict=True))


def fine_map(
    fitted: Fitted, lead: pl.DataFrame, snps: pl.DataFrame, signals: pl.DataFrame, threshold: float
) -> tuple[Floats, bool] | None:
    """Return the probability that each of `snps` causes the lead's signal, and whether a second remains.

    The scan's other leads, from `signals`, are covariates. For a variant that is not itself a lead, those
    in LD with it are left out. Return None if the covariates leave no signal.
    """
    others = signals.join(lead, "variant_id", "anti", maintain_order="left")
    if len(others) == len(signals):
        others = signals.filter(r2_with(fitted.genotypes, lead, signals) < MIN_R2)
    model = fitted.model.given(np.vstack(fitted.tested(others))) if len(others) else fitted.model
    terms = np.vstack(fitted.tested(lead))
    found = fit(model.given(terms[1:]), terms[:1])
    if not found or found[0].p > SIGNIFICANT:
        return None
    weights = model.given(terms).weights()

    def evidence(model: Model) -> Floats:
        blocks = in_blocks(snps, fitted.genotypes)
        factors = [fine_mapping.log_bayes_factors(model, weights, *fitted.tested(block)) for block in blocks]
        return np.concatenate(factors)

    first = evidence(model)
    if not np.isfinite(first).any():
        return None
    model = model.given(np.vstack(fitted.tested(snps[int(first.argmax())])))
    second = np.vstack(fitted.tested(snps[int(evidence(model).argmax())]))
    found = fit(model.given(second[1:]), second[:1])
    return fine_mapping.posterior(first), bool(found and found[0].p <= threshold)


def joint_effects(fitted: Fitted, leads: pl.DataFrame) -> list[dict[str, Any]]:
    x, block, model, rows = fitted.coded(leads), called(fitted.genotypes, leads), fitted.model, []
    rotated, r2 = model.rotate(x), ld.r_squared(block, block)[0]
    for i, j in combinations(range(len(leads)), 2):
        row = {"lead_1": leads["variant"][i], "lead_2": leads["variant"][j], "r2": r2[i, j]}
        if both := fitted.estimates(rotated[[i, j]]):
            for number, estimate in enumerate(both, 1):
                row |= dict(zip((f"effect_{number}", f"se_{number}", f"p_{number}"), estimate, strict=True))
            product = x[i] * x[j]
            terms = np.vstack([rotated[[i, j]], model.rotate(product - product.mean())])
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
    dosage = fitted.genotypes.calls(pair["variant_id"].to_numpy()).dosage
    classes, sizes = np.unique(dosage[:, (dosage != MISSING).all(axis=0)], axis=1, return_counts=True)
    a, b = classes[:, sizes >= MIN_CLASS_SIZE].astype(np.float64)
    return len(a) >= 4 and bool(np.linalg.matrix_rank(np.array([np.ones(len(a)), a, b, a * b])) == 4)

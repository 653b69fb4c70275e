"""The model of a scan, fitted with the kinship of all SNPs, and the genotypes that can enter it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.panel import BLOCK_CELLS, Panel
from warehouse.analytics.shared.scans.any_scan import ScanModels
from warehouse.analytics.shared.scans.follow_up import FollowedScan
from warehouse.analytics.shared.scans.null_model import kinship_sum
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats, Matrix
from warehouse.genetics.genotypes import Calls, Genotypes
from warehouse.stats.ld import r2 as ld
from warehouse.stats.population.kinship import centre
from warehouse.stats.scan.codings import Coding, coding_columns
from warehouse.stats.scan.local_model import Basis, Estimate, Model, Pool, basis_of, model_of


@dataclass(frozen=True)
class Fitted:
    """A term of this model has the accessions of each scan in turn. Only `meta` has several scans."""

    tests: Pool  # of the values that the scans tested, which may be normal scores
    in_units: Pool  # of the trait's values, in the same bases
    scanned: list[Genotypes]  # the accessions of each scan
    with_ds: list[bool]
    coding: Coding
    min_count: int  # of a genotype class, for a coding that is not additive

    @property
    def n_values(self) -> int:
        return sum(len(genotypes.samples) for genotypes in self.scanned)

    @property
    def populations(self) -> list[Genotypes]:
        """The scanned accessions of each dataset, each of them once."""
        merged: dict[str, Genotypes] = {}
        for genotypes in self.scanned:
            samples = pl.concat([merged.get(genotypes.dataset, genotypes).samples, genotypes.samples])
            merged[genotypes.dataset] = replace(genotypes, samples=samples.unique(maintain_order=True))
        return list(merged.values())

    def calls(self, snps: pl.DataFrame) -> Calls:
        """Return the calls of `populations`, side by side."""
        parts = [genotypes.calls(snps["variant_id"].to_numpy()) for genotypes in self.populations]
        if len(parts) == 1:
            return parts[0]
        ploidies = np.hstack([np.broadcast_to(part.call_ploidy, part.dosage.shape) for part in parts])
        return Calls(np.hstack([part.dosage for part in parts]), ploidies.max(axis=1), ploidies)

    def terms(self, snps: pl.DataFrame, of_calls: Callable[[Calls], Matrix]) -> Floats:
        """Return the centred terms that `of_calls` makes of each scan's calls, not yet rotated."""
        ids, parts = snps["variant_id"].to_numpy(), []
        for genotypes, with_ds in zip(self.scanned, self.with_ds, strict=True):
            parts.append(np.array(of_calls(genotypes.calls(ids, with_ds=with_ds)), np.float64))
            centre(parts[-1])
        return np.hstack(parts)

    def coded(self, snps: pl.DataFrame, coding: Coding = "additive") -> Floats:
        """Return the SNPs' first terms, then their second terms, and so on. Most codings have one."""

        def columns(calls: Calls) -> Matrix:
            values = calls.values(np.float64)
            terms = coding_columns(values, calls.ploidy, coding, self.min_count)
            return np.vstack([values, *terms] if coding == "dominance" else [*terms])

        return self.terms(snps, columns)

    def rotate(self, terms: Floats) -> Floats:
        return self.tests.rotate(terms)

    def given(self, terms: Floats) -> "Fitted":
        """Add rotated terms to the covariates."""
        tests = self.tests.given(terms)
        in_units = tests if self.in_units is self.tests else self.in_units.given(terms)
        return replace(self, tests=tests, in_units=in_units)

    def estimates(self, terms: Floats) -> list[Estimate] | None:
        """Fit rotated terms together. Effects are in trait units, and p-values are those of `tests`."""
        found = self.in_units.fit(terms)
        if found is None or self.in_units is self.tests or (tests := self.tests.fit(terms)) is None:
            return found
        return [estimate._replace(p=test.p) for estimate, test in zip(found, tests, strict=True)]

    def in_blocks(self, snps: pl.DataFrame) -> Iterator[pl.DataFrame]:
        return snps.iter_slices(max(1, BLOCK_CELLS // self.n_values))

    def r2(self, leads: pl.DataFrame, snps: pl.DataFrame) -> Floats:
        """Return the (leads, SNPs) squared correlations of the calls."""

        def called(rows: pl.DataFrame) -> ld.Block:
            return ld.block_of(self.calls(rows).values(np.float32))

        first = called(leads)
        parts = [ld.r_squared(first, called(block))[0] for block in self.in_blocks(snps)]
        return np.hstack([np.empty((len(leads), 0)), *parts])


class Fitter:
    """Fits scans in turn. It reuses the last kinship and basis while their inputs stay the same."""

    def __init__(self) -> None:
        self._key: object = None
        self._structure: tuple[Panel, Floats | None, Floats]
        self._basis: tuple[list[float], Basis] | None = None

    def fit(self, models: ScanModels) -> Fitted:
        scans, method = models.scans, models.scans[0].method
        if cells := [len(scan.y) ** 2 for scan in scans if scan.method.mixed or scan.method.pcs]:
            largest = max(len(scan.y) for scan in scans)
            check_memory(
                52 * max(cells) + 8 * sum(cells), f"A kinship of {largest:,} accessions", "Scan fewer"
            )
        tests, in_units, with_ds = zip(*map(self._models, scans), strict=True)
        pool = Pool(in_units, models.correlation)
        is_ranked = any(one is not other for one, other in zip(tests, in_units, strict=True))
        scanned = [models.aligned[s.inputs.genotypes.dataset].of_accessions(s.accessions) for s in scans]
        # `meta` combines the additive tests of scans that tried several codings.
        coding: Coding = "additive" if len(scans) > 1 and method.coding == "auto" else method.coding
        tested = Pool(tests, models.correlation) if is_ranked else pool
        return Fitted(tested, pool, scanned, list(with_ds), coding, method.min_count)

    def _models(self, scan: FollowedScan) -> tuple[Model, Model, bool]:
        """Return the models of the tested values and of the trait's values, and whether DS is used."""
        weights = np.ones(len(scan.y)) if scan.weights is None else scan.weights
        if (key := (scan.options, scan.accessions)) != self._key:
            self._key, self._structure, self._basis = key, _structure(scan), None
        panel, kinship, components = self._structure
        if self._basis is None or self._basis[0] != weights.tolist():
            self._basis = weights.tolist(), basis_of(kinship, weights)
        covariates, basis = scan.covariates(panel), self._basis[1]
        scores, covariates = scan.calibration(covariates).scores, np.vstack([covariates, components])
        in_units = model_of(scan.y, covariates, basis)
        if scores is None:
            return in_units, in_units, panel.with_ds
        # On the trait's scale, the scores can be pooled with the values of other scans.
        return model_of(scores * scan.y.std() / scores.std(), covariates, basis), in_units, panel.with_ds


def _structure(scan: FollowedScan) -> tuple[Panel, Floats | None, Floats]:
    """Return the panel, any kinship and the PCs. LOCO would bias a locus's effects, so all SNPs count."""
    panel, method, kinship, components = scan.panel(), scan.method, None, np.empty((0, len(scan.y)))
    if method.mixed or method.pcs:
        kinship = kinship_sum(panel, np.arange(len(panel.snps)), np.float32) / len(panel.snps)
        if method.pcs:
            components = np.linalg.eigh(kinship)[1][:, -method.pcs :].T
    return panel, kinship if method.mixed else None, components

"""Finds the stored scans that an analysis builds on, and rebuilds the model that each one fitted.

A scan's options are read from `gwas_options`. The view `runs` changes with every run, so a result that read
it would always be stale.
"""

import json
from dataclasses import dataclass, replace
from typing import Annotated, Any

import polars as pl

from warehouse.analytics.shared.genotypes.panel import Panel
from warehouse.analytics.shared.scans.inputs import Inputs, covariates_of, gather, panel_of
from warehouse.analytics.shared.scans.options import Options
from warehouse.analytics.shared.scans.targets import (
    CLASS_SIGN,
    ENVIRONMENT_SIGN,
    known_target,
    result_names,
    target_of,
)
from warehouse.analytics.shared.traits import find_trait
from warehouse.errors import DataError, UsageError, suggestion
from warehouse.genetics.arrays import Floats
from warehouse.schema.analysis import Read, Reader, ResultOf, limited
from warehouse.schema.options import build
from warehouse.schema.plot_choice import choice_of
from warehouse.stats.scan import calibration
from warehouse.stats.scan.association import null_model_of, summed_scanner
from warehouse.stats.scan.calibration import Calibration
from warehouse.stats.scan.conditional import TraitModel
from warehouse.stats.scan.scanner import Method
from warehouse.text.spelling import match_name


@dataclass(frozen=True, kw_only=True)
class FollowOptions:
    """There is no --accessions or --dataset, because the scan has already set them."""

    name: Annotated[str, "Name of the result, to keep it beside others of the same analysis."] = "default"
    trait: Annotated[
        tuple[str, ...],
        "Trait of the scan, also as TRAIT@ENVIRONMENT or TRAIT=CLASS; repeat for several. Default: all that "
        "the scan has.",
    ] = ()
    gwas_name: Annotated[str, "The result of `gwas` to follow.", ResultOf("gwas")] = "default"


@dataclass(frozen=True)
class FollowedScan:
    """All arrays have the accessions in the order of `inputs.rows`."""

    options: Options
    inputs: Inputs
    summary: dict[str, Any]  # its row of gwas_summary
    weights: Floats | None  # 1 / residual variance, if the scan was weighted

    @property
    def accessions(self) -> list[str]:
        return self.inputs.rows["accession"].to_list()

    @property
    def y(self) -> Floats:
        return self.inputs.y

    @property
    def method(self) -> Method:
        """The method with the coding and LOCO that the scan used, and not those that were requested."""
        return self.options.method(self.summary["coding"], loco=self.summary["loco"])

    def panel(self) -> Panel:
        """Return the scan's accessions and SNPs. This reads every call, so do not call it in `gather`."""
        return panel_of(self.options, self.inputs)

    def covariates(self, panel: Panel) -> Floats:
        """Return (covariates, accessions), without the intercept and the scan's `options.pcs` PCs."""
        return covariates_of(self.options, self.inputs, panel)

    def calibration(self, covariates: Floats) -> Calibration:
        return calibration.named(self.summary["calibration"], self.y, covariates)

    def null_model(self, panel: Panel) -> TraitModel:
        """Fit the scan's model with the kinship of all SNPs."""
        covariates, method = self.covariates(panel), replace(self.method, loco=False, exact=False)
        scanner = summed_scanner(panel.dosages, panel.groups, (1, len(self.y)), method)
        variances = None if self.weights is None else 1 / self.weights
        fixed = scanner.fixed_effects(covariates)
        return null_model_of(scanner, self.y, self.calibration(covariates), fixed, variances)


def scanned_traits(options: FollowOptions, read: Reader) -> list[str]:
    return traits_of_scan("gwas", options.gwas_name, options.trait, read)


def traits_of_scan(analysis: str, name: str, wanted: tuple[str, ...], read: Reader) -> list[str]:
    """Resolve trait names. A trait with no overall scan selects those of its environments or classes."""
    if not name.strip():
        raise UsageError("The name of the scan is empty.", fix=f"Name a result of {analysis}.")
    scans = read(Read(f"{analysis}_options"))
    stored = sorted(scans.filter(name=name)["trait"])
    if not stored and name != "default":
        fix = f"Make it first: warehouse run {analysis} --name {name}"
        if len(scans):
            fix = f"{suggestion(name, sorted(set(scans['name'])), 'names')} {fix}"
        raise DataError(f"There is no result of {analysis} named {name!r}.", fix=fix)
    found = [trait for typed in wanted for trait in _matching_scans(typed, stored, read)]
    return list(dict.fromkeys(found or stored or result_names(Options(), read)))


def _matching_scans(wanted: str, stored: list[str], read: Reader) -> list[str]:
    """If no stored scan matches, return the names that `gwas` would use, so that the runner computes them."""
    target = target_of(wanted, read) or known_target(find_trait(wanted, read), read)
    sign = CLASS_SIGN if target.is_categorical else ENVIRONMENT_SIGN
    if found := match_name(target.trait + ("" if target.part is None else sign + target.part), stored):
        return [found]
    if target.part is None:
        parts = [name for name in stored if (other := target_of(name, read)) and other.trait == target.trait]
        if parts:
            return parts
    return result_names(Options(trait=(wanted,)), read)


def read_recorded(analysis: str, name: str, trait: str, read: Reader) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Bring a scan up to date, and return its summary and its options."""
    summary = read(Read(f"{analysis}_summary", trait=trait, name=name))  # first, as this may run the scan
    recorded = read(Read(f"{analysis}_options", trait=trait, name=name))
    if summary.is_empty():
        fix = f"Make it first: warehouse run {analysis} --name {name}"
        raise DataError(f"{trait} has no result of {analysis} named {name!r}.", fix=fix)
    return summary, json.loads(recorded["options"][0])


def read_scan(name: str, trait: str, read: Reader, analysis: str = "gwas") -> FollowedScan:
    """Read a scan, but no genotype calls. One of `farmcpu` is followed by an additive mixed model."""
    summaries, recorded = read_recorded(analysis, name, trait, read)
    summary = summaries.row(0, named=True)
    if analysis == "farmcpu":
        model = {"coding": "additive", "loco": False}
        shared = {key: value for key, value in recorded.items() if hasattr(Options, key)}
        summary, recorded = summary | model, shared | model
    options = build(Options, recorded, analysis)
    inputs, weights = gather(options, trait, limited(read, choice_of(options))), None
    if summary["weighted"]:
        stored = read(Read(f"{analysis}_weights", trait=trait, name=name)).select("accession", "weight")
        weights = inputs.rows.join(stored, "accession", "left", maintain_order="left")["weight"].to_numpy()
    return FollowedScan(options, inputs, summary, weights)

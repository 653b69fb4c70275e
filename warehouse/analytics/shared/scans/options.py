"""The options of `gwas`, and those that other scans share with it."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from warehouse.analytics.shared.common import CommonOptions
from warehouse.analytics.shared.genotypes.panel import PanelOptions
from warehouse.analytics.shared.values import ValueOptions
from warehouse.schema.analysis import Between, LimitsPlots, Needs
from warehouse.stats.scan.calibration import Transform
from warehouse.stats.scan.codings import Coding
from warehouse.stats.scan.scanner import Method


def bare_name(covariate: str) -> str:
    """Return a covariate's name without any `factor(...)` around it."""
    return re.sub(r"^factor\((.+)\)$", r"\1", covariate)


@dataclass(frozen=True, kw_only=True)
class ModelOptions(PanelOptions, ValueOptions, CommonOptions):
    """The phenotype, weights and covariates of a trait's model."""

    weighted: Annotated[
        bool | None, "Weight accessions by the precision of their values. Default: whenever it is known."
    ] = None
    trial_groups: Annotated[
        bool, "Fit a mean for each group of trials that shares no accession with others."
    ] = True
    pcs: Annotated[int, "Principal components of the genotypes to fit as covariates.", Between(0, 100)] = 0
    covariate: Annotated[
        tuple[str, ...], "Trait or attribute to fit as a covariate, or factor(NAME); repeatable."
    ] = ()
    condition: Annotated[tuple[str, ...], "Variant whose dosage is fitted as a covariate; repeatable."] = ()

    @property
    def spared_traits(self) -> tuple[str, ...]:
        return tuple(bare_name(name) for name in self.covariate)


@dataclass(frozen=True, kw_only=True)
class CalibratedOptions(ModelOptions):
    """The options of a model that gives p-values for SNPs."""

    transform: Annotated[
        Transform,
        "auto takes p-values from ranks if the trait is skewed, and from the saddlepoint approximation if "
        "most values are tied. rank always uses ranks. Effects are always in trait units.",
    ] = "auto"


@dataclass(frozen=True, kw_only=True)
class LocusOptions:
    """What counts as a locus."""

    alpha: Annotated[float, "Level of the Bonferroni and FDR thresholds.", Between(1e-12, 1)] = 0.05
    clump_r2: Annotated[float, "Minimum r² with a lead SNP for a SNP to join its clump.", Between(0, 1)] = 0.1
    clump_kb: Annotated[float, "Maximum kilobases from a lead SNP to its clump.", Between(0)] = 10_000.0


@dataclass(frozen=True, kw_only=True)
class ScanOptions(LocusOptions, CalibratedOptions):
    """The options of a scan of any kind."""

    trait: Annotated[
        tuple[str, ...],
        "Trait to scan; repeat for several. A categorical one is scanned class by class, and TRAIT=CLASS "
        "scans one class. Default: all numeric ones.",
    ] = ()
    each_environment: Annotated[
        bool,
        "Scan each environment separately, as TRAIT@ENVIRONMENT.",
        Needs("two trials"),
        LimitsPlots(20, advice="To draw another, give --environment NAME."),
    ] = False
    min_class_size: Annotated[
        int, "Minimum accessions in a scanned class of a categorical trait, and outside it.", Between(2)
    ] = 10


@dataclass(frozen=True, kw_only=True)
class Options(ScanOptions):
    model: Annotated[
        Literal["mixed", "linear", "gwaspoly"],
        "mixed fits kinship; linear is plain regression. gwaspoly is GWASpoly's mixed model: missing calls "
        "take the commonest dose, the kinship is not standardized, and the test is an F test.",
    ] = "mixed"
    loco: Annotated[bool, "Leave the tested chromosome out of the kinship."] = True
    exact: Annotated[bool, "Estimate the variances again for every SNP, as GEMMA does."] = False
    coding: Annotated[
        Coding,
        "The gene action to test. auto is additive for diploids; for polyploids it tries every coding at "
        "each SNP, and allows for that. general fits each dose its own mean. With simplex-alt one copy of "
        "ALT gives the full effect, with duplex-ref two of REF, and so on. diplo- codings pool the "
        "heterozygotes. dominance tests heterozygotes with the additive effect fitted too, heterozygote "
        "without it; dominant and recessive refer to the ALT allele.",
    ] = "auto"
    min_genotype_count: Annotated[
        int,
        "Accessions that a genotype class needs, for a coding other than additive. A rarer class is pooled "
        "with its neighbour, or leaves the SNP without that test.",
        Between(1),
    ] = 10
    effective_tests: Annotated[
        bool | None,
        "Divide --alpha by the effective number of tests, which allows for linkage disequilibrium, instead "
        "of by the number of SNPs. Default: for polyploids.",
    ] = None

    def method(self, coding: Coding, *, loco: bool) -> Method:
        """Return the method of a scan that used this coding and LOCO. The data decide both."""
        return Method(
            mixed=self.model != "linear",
            loco=loco,
            exact=self.exact,
            pcs=self.pcs,
            coding=coding,
            min_count=self.min_genotype_count,
            standardized=self.model != "gwaspoly",
            rescaled=self.model == "gwaspoly",
        )

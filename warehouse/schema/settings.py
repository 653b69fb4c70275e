"""The options under [filters], [ingest], [resources] and [[sources]] in warehouse.toml."""

from dataclasses import dataclass
from typing import Annotated

from warehouse.schema.analysis import Between
from warehouse.schema.annotation_options import AnnotationOptions
from warehouse.schema.genotype_options import GenotypeOptions
from warehouse.schema.reference_options import ReferenceOptions


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Thresholds are inclusive. A call or variant that lacks a score passes the threshold on that score."""

    biallelic: Annotated[bool, "Keep only variants with exactly one ALT allele."] = True
    snps_only: Annotated[bool, "Drop indels and other alleles that are not one base."] = True
    pass_only: Annotated[bool, "Drop variants whose FILTER is neither PASS nor a dot."] = False
    min_maf: Annotated[float, "Lowest minor allele frequency.", Between(0, 0.5)] = 0.05
    min_call_rate: Annotated[float, "Lowest fraction of samples with a call.", Between(0, 1)] = 0.8
    min_dp: Annotated[int, "Mask calls with fewer reads.", Between(0, 65534)] = 0
    min_gq: Annotated[int, "Mask calls of lower genotype quality.", Between(0, 254)] = 0
    min_mean_depth: Annotated[float, "Lowest mean read depth of a variant.", Between(0, 65534)] = 0.0
    min_hwe_p: Annotated[float, "Lowest p-value of the exact Hardy-Weinberg test.", Between(0, 1)] = 0.0
    min_imputation_r2: Annotated[float, "Lowest AR2, or DR2 where there is no AR2.", Between(0, 1)] = 0.0
    min_reproducibility: Annotated[float, "Lowest reproducibility of a DArT marker.", Between(0, 1)] = 0.0
    mapped_only: Annotated[bool, "Drop unplaced variants and those on scaffolds."] = False


@dataclass(frozen=True, kw_only=True)
class LoadOptions(ReferenceOptions, AnnotationOptions, GenotypeOptions):
    """Each file takes the options that apply to its kind."""


@dataclass(frozen=True, kw_only=True)
class IngestOptions:
    settle_seconds: Annotated[float, "A file is complete once unchanged for this long.", Between(0)] = 2.0


@dataclass(frozen=True, kw_only=True)
class Resources:
    memory: Annotated[str | None, "Maximum memory, such as 4GB."] = None
    threads: Annotated[int | None, "Maximum number of threads.", Between(1)] = None

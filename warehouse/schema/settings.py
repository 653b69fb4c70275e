"""The options under [filters] and [[sources]] in warehouse.toml."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from warehouse.schema.analysis import Between


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Thresholds are inclusive, and one on a score that a call or variant lacks lets it pass."""

    biallelic: Annotated[bool, "Keep only variants with exactly one ALT allele."] = True
    snps_only: Annotated[bool, "Drop indels and other alleles that are not one base."] = True
    pass_only: Annotated[bool, "Drop variants whose FILTER is neither PASS nor a dot."] = False
    min_maf: Annotated[float, "Lowest minor allele frequency.", Between(0, 0.5)] = 0.05
    min_call_rate: Annotated[float, "Lowest share of samples with a call.", Between(0, 1)] = 0.8
    min_dp: Annotated[int, "Mask calls with fewer reads.", Between(0, 65534)] = 0
    min_gq: Annotated[int, "Mask calls of lower genotype quality.", Between(0, 254)] = 0
    min_mean_depth: Annotated[float, "Lowest mean read depth of a variant.", Between(0, 65534)] = 0.0
    min_hwe_p: Annotated[float, "Lowest p-value of the exact Hardy-Weinberg test.", Between(0, 1)] = 0.0
    min_imputation_r2: Annotated[float, "Lowest AR2, or DR2 where there is no AR2.", Between(0, 1)] = 0.0


@dataclass(frozen=True, kw_only=True)
class GenotypeOptions:
    dataset: Annotated[str | None, "Name of the dataset. Default: the file's name without endings."] = None
    assembly: Annotated[str | None, "Genome assembly. Default: the file's ##reference line."] = None
    sample_pattern: Annotated[
        str | None, "Regular expression whose first group, in a sample's name, is its accession."
    ] = None
    sample_map: Annotated[str | None, "Table with a sample column and an accession column."] = None
    ignore_ds: Annotated[bool, "Load GT without the imputed dosages (DS)."] = False


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    column: Annotated[
        dict[str, str], "ROLE=NAME: the column that plays a role, such as accession=Variety_ID."
    ] = field(default_factory=dict)
    numeric: Annotated[tuple[str, ...], "A column to read as a numeric trait, whatever it looks like."] = ()
    categorical: Annotated[tuple[str, ...], "A column or trait to read as a categorical trait."] = ()
    attribute: Annotated[tuple[str, ...], "A column to keep as text, neither design nor trait."] = ()
    missing: Annotated[tuple[str, ...], "A further code for a missing value, such as -9."] = ()
    decimal: Annotated[Literal[".", ","] | None, "The decimal mark, where numbers are ambiguous."] = None
    date_format: Annotated[str | None, "Format of dates where they are ambiguous, such as %d/%m/%Y."] = None


@dataclass(frozen=True, kw_only=True)
class LoadOptions(TableOptions, GenotypeOptions):
    """Each file takes the options that apply to its kind."""

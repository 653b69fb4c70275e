"""Lets an analysis follow a result of `gwas`, `farmcpu` or `meta` in the same way."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes import matching
from warehouse.analytics.shared.scans import follow_up, stored
from warehouse.analytics.shared.scans.follow_up import FollowedScan, FollowOptions
from warehouse.errors import DataError, UsageError
from warehouse.genetics.arrays import Floats, Integers
from warehouse.genetics.genotypes import DS_SCALE, MISSING, MISSING_WORD, Calls, Genotypes
from warehouse.schema.analysis import Read, Reader, ResultOf

ANALYSES = ("gwas", "farmcpu", "meta")
ScanOption = Annotated[
    str | None,
    "Follow the result of farmcpu or of meta instead of gwas. Write one that has a name as meta:NAME.",
    ResultOf("gwas", is_prefixed=True),
    ResultOf("farmcpu", is_prefixed=True),
    ResultOf("meta", is_prefixed=True),
]


class ScanName(NamedTuple):
    analysis: str
    name: str

    @property
    def follower(self) -> str:
        """The name under which a result that follows this scan is looked for."""
        if self.analysis == "gwas":
            return self.name
        return f"{self.analysis}-{'scan' if self.name == 'default' else self.name}"

    @property
    def value(self) -> str:
        """The scan, as a value of --scan."""
        return self.analysis if self.name == "default" else f"{self.analysis}:{self.name}"


def scan_name(scan: str | None, gwas_name: str) -> ScanName:
    """Return the scan that the values of --scan and --gwas-name choose."""
    analysis, _, name = ("gwas" if scan is None else scan).partition(":")
    if analysis not in ANALYSES:
        fix = "Use gwas, farmcpu or meta. Write a result that has a name as meta:NAME."
        raise UsageError(f"--scan {scan} is not a kind of scan.", fix=fix)
    if gwas_name != "default" and (analysis != "gwas" or name not in ("", gwas_name)):
        fix = f"Leave out --gwas-name. To follow a named result, use --scan {analysis}:NAME."
        raise UsageError("--scan and --gwas-name name different scans.", fix=fix)
    return ScanName(analysis, name or gwas_name)


# The followers of the default scans are made on demand.
IMPLIED: dict[str, dict[str, str]] = {"default": {}}
IMPLIED |= {ScanName(of, "default").follower: {"scan": of} for of in ANALYSES[1:]}


@dataclass(frozen=True, kw_only=True)
class AnyScanOptions(FollowOptions):
    """A result that follows `farmcpu` or `meta` is named after it, so it never replaces that of `gwas`."""

    scan: ScanOption = None

    def __post_init__(self) -> None:
        followed = self.followed
        if IMPLIED.get(self.name, {}).get("scan", followed.value) != followed.value:
            problem = f"The name {self.name} is reserved for --scan {IMPLIED[self.name]['scan']}."
            raise UsageError(problem, fix="Leave out --name, or choose another.")
        if followed.analysis == "gwas":
            object.__setattr__(self, "gwas_name", followed.name)
            object.__setattr__(self, "scan", None)
        elif self.name == "default":
            object.__setattr__(self, "name", followed.follower)

    @property
    def followed(self) -> ScanName:
        return scan_name(self.scan, self.gwas_name)


def scanned_traits(options: AnyScanOptions, read: Reader) -> list[str]:
    return follow_up.traits_of_scan(*options.followed, options.trait, read)


def read_results(scan: ScanName, trait: str, read: Reader) -> pl.DataFrame:
    """Return a scan's tests of its SNPs. Those of `meta` are the tests of the fixed effect."""
    results: pl.DataFrame = read(Read(f"{scan.analysis}_results", trait=trait, name=scan.name))
    return (
        results.with_columns(z_score=pl.col("effect") / pl.col("se")) if scan.analysis == "meta" else results
    )


def read_leads(scan: ScanName, trait: str, read: Reader) -> pl.DataFrame:
    """Return a scan's leads in the order of their choice. Those of `meta` are the fixed effect's."""
    leads: pl.DataFrame = read(Read(f"{scan.analysis}_leads", trait=trait, name=scan.name)).sort("step")
    return leads.filter(test="fixed") if scan.analysis == "meta" else leads


def read_loci(
    scan: ScanName, name: str, trait: str, results: pl.DataFrame, read: Reader
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the loci of a result of `locus`, and those of their credible sets that do not hold the lead."""
    flag = f"--gwas-name {scan.name}" if scan.analysis == "gwas" else f"--scan {scan.value}"
    fix = f"Make it from this scan: warehouse run locus --name {name} {flag}"
    try:
        loci = read(Read("loci", trait=trait, name=name))
    except DataError as error:
        raise DataError(error.message, fix=error.fix if name in IMPLIED else fix) from None
    if len(loci.drop_nulls("neg_log10_p").join(results, ["dataset", "variant_id", "neg_log10_p"], "anti")):
        label = scan.name if scan.analysis == "gwas" else scan.value
        raise DataError(f"The result {name!r} of locus is not based on the scan {label!r}.", fix=fix)
    sets = read(Read("locus_sets", trait=trait, name=name)).sort("credible_set", "lead")
    return loci, sets.filter(~pl.col("has_lead"))


@dataclass(frozen=True)
class ScanModels:
    """The one model behind a scan or, for `meta`, the model of each scan that it combined."""

    scans: list[FollowedScan]
    correlation: Floats  # between the scans' estimates
    variants: pl.DataFrame  # the rows of `Genotypes.variants` that the results use, with `dataset`
    stored: dict[str, Genotypes]  # by dataset, with all its accessions
    aligned: dict[str, Genotypes]  # the same, but read by the ids and alleles of `variants`

    @property
    def first(self) -> Genotypes:
        """The dataset whose chromosome names the results use, with the variants of all datasets."""
        return replace(next(iter(self.aligned.values())), variants=self.variants)


def read_models(scan: ScanName, trait: str, read: Reader) -> ScanModels:
    if scan.analysis == "meta":
        return _read_combined(scan.name, trait, read)
    followed = follow_up.read_scan(scan.name, trait, read, scan.analysis)
    genotypes = followed.inputs.genotypes
    variants = genotypes.variants.with_columns(dataset=pl.lit(genotypes.dataset))
    datasets = {genotypes.dataset: genotypes}
    return ScanModels([followed], np.ones((1, 1)), variants, datasets, datasets)


def _read_combined(name: str, trait: str, read: Reader) -> ScanModels:
    _, options = follow_up.read_recorded("meta", name, trait, read)
    pairs = read(Read("meta_correlations", trait=trait, name=name))
    # The table has each pair in the order of the scans, so a scan is second in as many as precede it.
    labels = sorted({*pairs["scan_1"], *pairs["scan_2"]}, key=pairs["scan_2"].to_list().count)
    correlation, scans = np.eye(len(labels)), []
    for one, other, r in pairs.select("scan_1", "scan_2", "correlation").rows():
        i, j = labels.index(one), labels.index(other)
        correlation[i, j] = correlation[j, i] = r
    for label in labels:
        named = (given for given in options["gwas_name"] if label.endswith(f" ({given})"))
        gwas_name = max(named, key=len, default="default")
        scans.append(follow_up.read_scan(gwas_name, label.removesuffix(f" ({gwas_name})"), read))
    datasets = {scan.inputs.genotypes.dataset: scan.inputs.genotypes for scan in scans}
    sides = {dataset: matching.read_side(dataset, read) for dataset in datasets if len(datasets) > 1}
    variants = stored.common_variants(stored.Scans([], datasets, sides), options["same_strand"], [])
    aligned = {
        dataset: _aligned(genotypes, variants.filter(dataset=dataset)) if sides else genotypes
        for dataset, genotypes in datasets.items()
    }
    return ScanModels(scans, correlation, variants.filter(stored.IS_HOME), datasets, aligned)


def _aligned(genotypes: Genotypes, variants: pl.DataFrame) -> Genotypes:
    """Read a dataset's calls by `home_id`, counting that variant's ALT. A variant that it lacks has none."""

    def fetch(home_ids: Integers, with_ds: bool) -> Calls:
        found = pl.DataFrame({"home_id": home_ids}).cast(pl.Int64)
        found = found.join(variants.unique("home_id", keep="first"), "home_id", "left", maintain_order="left")
        is_absent = found["variant_id"].is_null().to_numpy()[:, None]
        is_swapped = found["is_swapped"].fill_null(False).to_numpy()[:, None]
        own_ids = found["variant_id"].fill_null(variants["variant_id"][0]).to_numpy()
        ids, rows = np.unique(own_ids, return_inverse=True)
        calls = genotypes.fetch(ids, with_ds).of_variants(rows)
        is_missing = is_absent | (calls.dosage == MISSING)
        dosage = np.where(is_swapped, calls.call_ploidy - calls.dosage, calls.dosage)
        ds = calls.ds
        if ds is not None:
            swapped = np.where(is_swapped, calls.call_ploidy * np.uint16(DS_SCALE) - ds, ds)
            ds = np.where(is_absent | (ds == MISSING_WORD), np.uint16(MISSING_WORD), swapped)
        return Calls(np.where(is_missing, np.uint8(MISSING), dosage), calls.ploidy, calls.ploidies, ds=ds)

    return replace(genotypes, fetch=fetch)

"""Reads several stored scans, and puts their effects on the same variants and alleles."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import polars as pl

from warehouse.analytics.shared.genotypes import matching
from warehouse.analytics.shared.scans.targets import CLASS_SIGN, ENVIRONMENT_SIGN, known_target, target_of
from warehouse.analytics.shared.traits import chosen_traits, find_trait
from warehouse.errors import DataError, count, listing, suggestion
from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, scope, warning
from warehouse.schema.analysis import Between, Read, Reader, ResultOf
from warehouse.text.spelling import match_name

Threshold = Literal["bonferroni", "fdr", "suggestive"]
MAX_SCANS = 200
SIGNS_AFTER_SWAP = {"dominance": 1.0, "heterozygote": 1.0}  # of an effect, where REF and ALT change places
SIGNS_AFTER_SWAP |= dict.fromkeys(("auto", "additive", "diplo-additive", "general", "diplo-general"), -1.0)
IS_HOME = pl.col("home_id") == pl.col("variant_id")


@dataclass(frozen=True, kw_only=True)
class ScansOptions:
    name: Annotated[str, "Name of the result, to keep it beside others of the same analysis."] = "default"
    trait: Annotated[
        tuple[str, ...], "Trait, as `gwas` names it; repeatable. Default: all numeric ones."
    ] = ()
    environment: Annotated[tuple[str, ...], "Take the scan of this environment; repeatable."] = ()
    blue_name: Annotated[
        str, "The --name of the BLUEs whose environments were scanned.", ResultOf("blue")
    ] = "default"
    min_accessions: Annotated[int, "Skip environments with fewer analysed accessions.", Between(4)] = 30
    same_strand: Annotated[bool, matching.SAME_STRAND] = False
    alpha: Annotated[float, "Significance level, before multiple-test correction.", Between(1e-12, 1)] = 0.05


@dataclass(frozen=True)
class StoredScan:
    trait: str
    name: str
    options: dict[str, Any]
    summary: dict[str, Any]
    results: pl.DataFrame  # of the tested SNPs
    phenotypes: pl.DataFrame

    @property
    def dataset(self) -> str:
        return str(self.summary["dataset"])

    @property
    def coding(self) -> str:
        """The coding of its effects. They are additive where each SNP was tested under several."""
        return "additive" if self.summary["coding"] == "auto" else str(self.summary["coding"])

    @property
    def label(self) -> str:
        return self.trait if self.name == "default" else f"{self.trait} ({self.name})"

    def shared_with(self, other: "StoredScan") -> pl.DataFrame:
        """Return the accessions of both scans, with `value` and `value_right`."""
        return self.phenotypes.join(other.phenotypes, "accession", maintain_order="left")


@dataclass(frozen=True)
class Scans:
    scans: list[StoredScan]
    genotypes: dict[str, Genotypes]
    sides: dict[str, matching.Side]  # only if there are several datasets


def scanned_traits(options: ScansOptions, read: Reader) -> list[str]:
    return list(dict.fromkeys(stored_trait_name(name, read) for name in options.trait)) or chosen_traits(
        (), (), read
    )


def stored_trait_name(name: str, read: Reader) -> str:
    """Return the stored spelling of a scan's trait, ignoring the letter case that was typed."""
    target = target_of(name, read) or known_target(find_trait(name, read), read)
    if target.part is None:
        if target.is_categorical:
            raise DataError(
                f"{target.trait} is categorical.", fix=f"Name a class: {target.trait}{CLASS_SIGN}CLASS"
            )
        return target.trait
    sign = CLASS_SIGN if target.is_categorical else ENVIRONMENT_SIGN
    view, column = ("observations", "category") if target.is_categorical else ("plot_values", "trial")
    parts = read(Read(view, trait=target.trait))[column].drop_nulls().unique().to_list()
    return target.trait + sign + (match_name(target.part, parts) or target.part)


def passing(leads: pl.DataFrame, threshold: Threshold) -> pl.DataFrame:
    """Keep the leads that pass `threshold` or a stricter one."""
    levels = get_args(Threshold)
    return leads.filter(pl.col("threshold").is_in(levels[: levels.index(threshold) + 1]))


def read_scan(trait: str, name: str, read: Reader) -> StoredScan:
    views = ("gwas_summary", "gwas_results", "gwas_phenotypes")
    summary, results, phenotypes = (read(Read(view, trait=trait, name=name)) for view in views)
    if summary.is_empty():  # possible only in a staleness check, which runs no analysis
        raise DataError(f"{trait} has not been scanned.", fix="Run: warehouse refresh")
    options = json.loads(read(Read("gwas_options", trait=trait, name=name))["options"][0])
    tested, values = results.drop_nulls("neg_log10_p").sort("variant_id"), phenotypes["accession", "value"]
    return StoredScan(trait, name, options, summary.row(0, named=True), tested, values)


def read_environments(
    options: ScansOptions, trait: str, name: str, read: Reader, notes: list[Note]
) -> list[StoredScan]:
    """Return the scans of a trait's environments. Missing scans are run if their name is `default`."""
    sizes = _environment_sizes(options, trait, read)
    chosen = [match_name(env, list(sizes)) or env for env in options.environment] or list(sizes)
    if unknown := [env for env in chosen if env not in sizes]:
        fix = suggestion(unknown[0], sizes, "environments")
        raise DataError(f"{trait} has no environment {unknown[0]!r}.", fix=fix)
    small = {env for env in chosen if sizes[env] < options.min_accessions}
    large = sorted(set(chosen) - small)
    if len(large) > MAX_SCANS:
        fix = "Choose with --environment, raise --min-accessions, or group trials: blue --environment-by."
        raise DataError(f"{len(large):,} environments exceed the limit of {MAX_SCANS} scans.", fix=fix)
    scans, failures = [], {}
    for environment in large:
        try:
            scan = read_scan(trait + ENVIRONMENT_SIGN + environment, name, read)
        except DataError as error:
            failures[environment] = error
            continue
        if len(scan.phenotypes) < options.min_accessions:
            small.add(environment)
        else:
            scans.append(scan)
    if failures:
        first = next(iter(failures.values()))
        if options.environment or not scans:
            fix = f"Scan them first: warehouse run gwas --trait {trait} --each-environment --name {name}"
            raise DataError(first.message, fix=fix)
        notes.append(warning("scans_missing", f"There is no scan of {listing(failures, 3)}. {first.message}"))
    if small:
        text = (
            f"Left out {count(len(small), 'environment')} with fewer than {options.min_accessions} "
            f"accessions (--min-accessions): {listing(sorted(small), 3)}."
        )
        notes.append(scope("small_environments", text))
    return scans


def _environment_sizes(options: ScansOptions, trait: str, read: Reader) -> dict[str, int]:
    target = known_target(trait, read)
    if target.part is not None or not read(Read("plot_values", trait=trait))["trial"].count():
        raise DataError(f"{trait} has no environments.", fix="Name the scans to compare; see --help.")
    blues = read(Read("blues", trait=trait, name=options.blue_name)).drop_nulls("environment")
    return dict(blues["environment"].value_counts().sort("environment").rows())


def with_genotypes(scans: Sequence[StoredScan], read: Reader) -> Scans:
    datasets = list(dict.fromkeys(scan.dataset for scan in scans))
    genotypes = {name: read(Read("genotypes", dataset=name)) for name in datasets}
    sides = {name: matching.read_side(name, read) for name in datasets} if len(datasets) > 1 else {}
    return Scans(list(scans), genotypes, sides)


def common_variants(found: Scans, same_strand: bool, notes: list[Note]) -> pl.DataFrame:
    """Return every dataset's variants, each with its `home_id` and `is_swapped`.

    A variant that several datasets have takes its id (`home_id`), name and alleles from the first of them.
    Chromosomes are named as in the first dataset.
    """
    parts: dict[str, pl.DataFrame] = {}
    for dataset, genotypes in found.genotypes.items():
        variants = genotypes.variants.with_columns(dataset=pl.lit(dataset), home_id="variant_id")
        variants = variants.with_columns(is_swapped=False)
        for earlier, known in parts.items():
            sides = found.sides[earlier], found.sides[dataset]
            pairs = matching.match_variants(*sides, same_strand=same_strand)
            notes.append(matching.describe_matches(earlier, dataset, pairs))
            matched = (
                pairs.filter(pl.col("refusal").is_null())
                .join(variants.filter(IS_HOME), "variant_id", "semi")
                .join(known.filter(IS_HOME), left_on="known_id", right_on="variant_id", how="semi")
            )
            homes = matched.select("variant_id", "is_swapped", home_id="known_id")
            variants = variants.update(homes, "variant_id")
        spellings = {name for known in parts.values() for name in known["chrom"].unique()}
        renamed = match_chromosomes(variants["chrom"].unique(), spellings)
        parts[dataset] = variants.with_columns(pl.col("chrom").replace(renamed))
    return pl.concat(parts.values())


def aligned(scan: StoredScan, variants: pl.DataFrame) -> pl.DataFrame:
    """Return a scan's results with `home_id`, and with effects and frequencies of that variant's ALT.

    A dominant or recessive effect of one allele is not that of the other, so it is null after a swap.
    """
    swapped, frequency = pl.col("is_swapped"), pl.col("effect_allele_frequency")
    sign = SIGNS_AFTER_SWAP.get(scan.summary["coding"])
    places = variants.select("variant_id", "chrom", "home_id", "is_swapped")
    rows = scan.results.drop("chrom").join(places, "variant_id", maintain_order="left")
    return rows.with_columns(
        pl.col("effect", "z_score") * pl.when(swapped).then(pl.lit(sign, pl.Float64)).otherwise(1.0),
        effect_allele_frequency=pl.when(swapped).then(1 - frequency).otherwise(frequency),
    )

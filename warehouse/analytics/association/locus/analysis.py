"""Describes a scan's hits: their LD intervals, effects, credible sets, haplotypes and carriers."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from warehouse.analytics.association.locus import effects
from warehouse.analytics.association.locus.causes import Causes, Search, map_chromosome
from warehouse.analytics.association.locus.haplotypes import describe_haplotypes
from warehouse.analytics.association.locus.model import Fitted, Fitter
from warehouse.analytics.association.locus.tables import TABLES, CredibleSet, Haplotype, Locus, LocusPair
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genes.reference import read_features
from warehouse.analytics.shared.genotypes.call_labels import labelled_calls
from warehouse.analytics.shared.genotypes.genetic_maps import MapOptions, read_map, recombination
from warehouse.analytics.shared.genotypes.phase import read_phase
from warehouse.analytics.shared.genotypes.regions import Region, around, named_variants, placed
from warehouse.analytics.shared.rows import table_of
from warehouse.analytics.shared.scans import any_scan
from warehouse.analytics.shared.scans.any_scan import AnyScanOptions, ScanModels
from warehouse.analytics.shared.scans.stored import Threshold, passing
from warehouse.analytics.shared.scans.targets import known_target
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.notes import Note, info, scope, warning
from warehouse.schema.analysis import Analysis, Between, Outcomes, Read, Reader, Result
from warehouse.stats.scan.fine_mapping import MAX_EFFECTS

MAX_PAIRED = 10  # loci; all their pairs are fitted
VARIANT = ("variant_id", "variant", "chrom", "pos", "ref", "alt", "dataset")
SNP_COLUMNS = ("variant", "pos", "neg_log10_p", "r2", "pip", "is_credible", "region_pip", "credible_set")


@dataclass(frozen=True, kw_only=True)
class Options(MapOptions, AnyScanOptions):
    variant: Annotated[tuple[str, ...], "Examine this variant instead of the leads; repeatable."] = ()
    threshold: Annotated[Threshold, "Take the leads that pass this or a stricter threshold."] = "bonferroni"
    max_loci: Annotated[int, "Maximum loci per trait; the strongest are kept.", Between(1, 1000)] = 50
    better: Annotated[
        Literal["auto", "higher", "lower"],
        "Which values are favourable. auto: as the view traits says, or else no allele is called favourable.",
    ] = "auto"
    min_r2: Annotated[float, "The interval spans the SNPs with this r² to the lead.", Between(0, 1)] = 0.8
    window_kb: Annotated[
        float,
        "Kilobases on each side of the lead in which LD and further causes are reported.",
        Between(0, 1e7),
    ] = 10_000.0
    flank_kb: Annotated[float, "Kilobases that the regional plot adds on each side.", Between(0, 1e7)] = 500.0
    coverage: Annotated[
        float, "Probability that a credible set has the causal SNP.", Between(0.5, 0.9999)
    ] = 0.95
    max_causes: Annotated[int, "Maximum number of causes on a chromosome.", Between(1, 50)] = MAX_EFFECTS


@dataclass(frozen=True)
class Inputs:
    models: ScanModels
    results: pl.DataFrame
    leads: pl.DataFrame  # of the scan, in the order of their choice
    chosen: pl.DataFrame  # rows of `ScanModels.variants`
    better: str | None
    genes: pl.DataFrame | None
    genetic_map: pl.DataFrame
    notes: list[Note]


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    notes: list[Note] = []
    models = any_scan.read_models(options.followed, trait, read)
    genotypes = models.first
    results = any_scan.read_results(options.followed, trait, read)
    leads = any_scan.read_leads(options.followed, trait, read)
    for dataset in models.stored.values():
        read_phase(dataset, read)
    target, better = known_target(trait, read), None if options.better == "auto" else options.better
    if better is None and not target.is_categorical:
        better = read(Read("traits", trait=target.trait))["better"][0]
    try:
        genes = read_features(next(iter(models.stored.values())), read).filter(feature="gene")
    except DataError:
        genes = None
    chosen = named_variants(genotypes, options.variant or _hits(options, leads, notes))
    if len(chosen) > options.max_loci:
        raise UsageError(f"{len(chosen):,} variants exceed --max-loci.", fix="Raise it, or name fewer.")
    return Inputs(models, results, leads, chosen, better, genes, read_map(options, read, notes), notes)


def _hits(options: Options, leads: pl.DataFrame, notes: list[Note]) -> list[str]:
    hits = passing(leads, options.threshold)
    if hits.is_empty():
        notes.append(warning("no_hits", f"The scan has no hit at the {options.threshold} threshold."))
    if weaker := len(leads) - len(hits):
        notes.append(info("weaker_leads", f"--threshold suggestive would add {count(weaker, 'lead')}."))
    if len(hits) > options.max_loci:
        text = f"Limited to the strongest {options.max_loci:,} of {len(hits):,} loci by --max-loci."
        notes.append(scope("limited_to_loci", text))
    return hits["variant"].head(options.max_loci).to_list()


def compute(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    return common.each_trait(partial(_compute_trait, Fitter()))(options, inputs)


def _compute_trait(fitter: Fitter, options: Options, trait: str, inputs: Inputs) -> Result:
    models, notes = inputs.models, list(inputs.notes)
    if inputs.chosen.is_empty():
        return Result({}, notes)
    if inputs.better is None:
        text = f"No allele is marked favourable, because the better direction of {trait} is not known."
        notes.append(warning("direction_unknown", f"{text} Give --better, or load a trait dictionary."))
    if not all(scan.method.mixed for scan in models.scans):
        notes.append(warning("no_kinship", "Like the scan, these effects and credible sets ignore kinship."))
    fitted, values = fitter.fit(models), _values(models)
    chosen = _as_scanned(inputs.chosen, inputs, fitted)
    causes = _causes(options, inputs, fitted, chosen, notes)
    rates = recombination(options, inputs.genetic_map, models.first, notes)
    loci, parts = [], defaultdict(list)
    for lead in chosen.iter_slices(1):
        row: dict[str, Any] = lead.row(0, named=True) | {"better": inputs.better}
        reasons = [] if row["neg_log10_p"] is not None else ["the scan did not test it"]
        row |= effects.lead_effects(fitted, lead, inputs.better, reasons)
        frames = {"locus_carriers": _carriers(models, row)}
        if found := causes.get(row["variant"]):
            row |= _spans(options, row, found)
            if row["n_credible"] is None:
                reasons.append(
                    "no credible set, as no signal is left with kinship and the other causes fitted"
                )
            frames |= _region(options, inputs, fitted, row, found, rates)
        else:
            reasons.append("an unplaced SNP has no interval and no credible set")
        loci.append(row | {"null_reason": "; ".join(reasons) or None})
        for table, rows in frames.items():
            if "accession" in rows.columns:
                rows = rows.join(values, "accession", "left", maintain_order="left")
            parts[table].append(rows.with_columns(lead=pl.lit(row["variant"])))
    if len(loci) > MAX_PAIRED:
        notes.append(info("pairs_limited", f"Joint effects were fitted for the first {MAX_PAIRED} loci."))
    pairs = effects.joint_effects(fitted, chosen.head(MAX_PAIRED))
    tables = {table: pl.concat(frames, how="vertical_relaxed") for table, frames in parts.items()}
    return Result({"loci": table_of(Locus, loci), "locus_pairs": table_of(LocusPair, pairs), **tables}, notes)


def _as_scanned(variants: pl.DataFrame, inputs: Inputs, fitted: Fitted) -> pl.DataFrame:
    """Add the scan's test of each variant, its coding and, for a lead, its threshold."""
    tests = inputs.results.select("variant_id", "neg_log10_p", "z_score", pl.col("^coding$"))
    rows = variants.select(VARIANT)
    for columns in (tests, inputs.leads.select("variant_id", "threshold")):
        rows = rows.join(columns, "variant_id", "left", maintain_order="left")
    usual = "additive" if fitted.coding == "auto" else fitted.coding
    return rows.with_columns(coding=pl.coalesce(pl.col("^coding$"), pl.lit(usual)))


def _values(models: ScanModels) -> pl.DataFrame:
    """Return each accession's phenotype. Of several scans, it is the mean after aligning their means."""
    parts = [scan.inputs.rows.select("accession", pl.col("value").cast(pl.Float64)) for scan in models.scans]
    if len(parts) == 1:
        return parts[0]
    overall = np.mean([scan.y.mean() for scan in models.scans])
    aligned = pl.concat(part.with_columns(pl.col("value") - pl.mean("value") + overall) for part in parts)
    return aligned.group_by("accession").agg(pl.mean("value"))


def _causes(
    options: Options, inputs: Inputs, fitted: Fitted, chosen: pl.DataFrame, notes: list[Note]
) -> dict[str, Causes]:
    """Fine-map each chromosome that has a chosen variant."""
    variants, tested = inputs.models.variants, inputs.results
    if options.followed.analysis != "farmcpu":  # which leaves the SNPs in complete LD with a lead untested
        tested = tested.drop_nulls("neg_log10_p")
    snps = variants.filter(pl.col("variant_id").is_in([*tested["variant_id"], *chosen["variant_id"]]))
    snps = snps.select(VARIANT).join(tested.select("variant_id", "neg_log10_p"), "variant_id", "left")
    significant = passing(inputs.leads, "fdr").select("variant_id")
    leads = _as_scanned(significant.join(variants, "variant_id", maintain_order="left"), inputs, fitted)
    search = Search(1000 * options.window_kb, options.coverage, options.max_causes, inputs.better)
    located = chosen.join(placed(chosen), "variant_id", "semi", maintain_order="left")
    mapped = {
        chrom: map_chromosome(fitted, placed(snps.filter(chrom=chrom)), of_chrom, leads, search)
        for (chrom,), of_chrom in located.group_by("chrom", maintain_order=True)
    }
    if sharing := [name for found in mapped.values() for name in found.sharing]:
        notes.append(info("shared_cause", f"The cause of an earlier locus also explains {listing(sharing)}."))
    if distant := [name for found in mapped.values() for name in found.distant]:
        text = f"Causes beyond --window-kb were fitted but are not listed: {listing(distant)}."
        notes.append(info("distant_causes", f"{text} Examine them with --variant."))
    if full := [chrom for chrom, found in mapped.items() if found.is_full]:
        text = f"Chromosome {listing(full)} may have more causes than --max-causes allows."
        notes.append(warning("causes_limited", f"{text} A credible set may then miss its cause."))
    return {lead: causes for found in mapped.values() for lead, causes in found.by_lead.items()}


def _carriers(models: ScanModels, locus: dict[str, Any]) -> pl.DataFrame:
    parts = []
    for genotypes in models.aligned.values():
        calls = labelled_calls(genotypes.calls(np.array([locus["variant_id"]])), locus["ref"], locus["alt"])
        parts.append(genotypes.samples.select("accession").hstack(calls).drop_nulls())
    copies = {locus["alt"]: pl.col("dosage"), locus["ref"]: pl.col("ploidy") - pl.col("dosage")}
    favourable = locus.get("favourable_allele")
    favourable_copies = copies[favourable] if favourable else pl.lit(None, pl.Int64)
    rows = pl.concat(parts).unique("accession", keep="first", maintain_order=True)
    return rows.select("accession", "dosage", "genotype", favourable_copies=favourable_copies)


def _spans(options: Options, locus: dict[str, Any], found: Causes) -> dict[str, Any]:
    near = around(locus["chrom"], locus["pos"], options.window_kb).of(found.snps)
    linked = near.filter(pl.col("r2") >= options.min_r2 - 1e-12)["pos"]  # allow for rounding at the limit
    credible = found.snps.filter("is_credible")["pos"]
    return {
        "start_pos": linked.min(),
        "end_pos": linked.max(),
        "n_linked": len(linked),
        "n_credible": len(credible) or None,
        "credible_start_pos": credible.min(),
        "credible_end_pos": credible.max(),
        "n_sets": len(found.sets),
    }


def _region(
    options: Options,
    inputs: Inputs,
    fitted: Fitted,
    locus: dict[str, Any],
    found: Causes,
    rates: pl.DataFrame,
) -> dict[str, pl.DataFrame]:
    """Return a placed locus's rows of the tables on its SNPs, sets, genes and haplotypes."""
    ends = [row[end] for row in (locus, *found.sets) for end in ("start_pos", "end_pos")]
    flank = round(1000 * options.flank_kb)
    shown = Region(locus["chrom"], (min(ends) - flank, max(ends) + flank))
    frames, snps = {"locus_sets": table_of(CredibleSet, found.sets)}, shown.of(found.snps)
    if inputs.genes is not None:
        frames["locus_genes"] = _genes(inputs.genes, shown)
    near = Region(locus["chrom"], (locus["start_pos"] - flank, locus["end_pos"] + flank)).of(snps)
    by_priority = near.filter(dataset=locus["dataset"]).sort(
        pl.col("variant") != locus["variant"],
        ~pl.col("variant").is_in([row["variant"] for row in found.sets]),
        (pl.col("pos") - locus["pos"]).abs(),
        maintain_order=True,
    )
    haplotypes = describe_haplotypes(fitted, inputs.models.stored[locus["dataset"]], by_priority)
    if haplotypes:
        frames["locus_haplotypes"] = table_of(Haplotype, haplotypes.rows)
        frames["locus_haplotype_carriers"] = haplotypes.carriers
    rate: Any = np.full(len(snps), np.nan)
    if len(rates) and len(mapped := rates.filter(chrom=locus["chrom"]).drop_nulls("cm_per_mb")):
        rate = np.interp(snps["pos"], mapped["pos"], mapped["cm_per_mb"], np.nan, np.nan)
    frames["locus_snps"] = snps.select(
        *SNP_COLUMNS,
        cm_per_mb=pl.Series(rate, nan_to_null=True),
        in_haplotypes=pl.col("variant").is_in(haplotypes.snps if haplotypes else []),
    )
    return frames


def _genes(genes: pl.DataFrame, shown: Region) -> pl.DataFrame:
    start, end = shown.span or (0, 0)
    inside = genes.filter(pl.col("end_pos") >= start, pl.col("start_pos") <= end, chrom=shown.chrom)
    return inside.select("gene", "start_pos", "end_pos", "strand").sort("start_pos", "gene")


ANALYSIS = Analysis(
    Options,
    gather,
    compute,
    writes=tuple(TABLES),
    revision=4,
    revision_reason="it fine-maps several causes, and finds haplotypes",
    traits=any_scan.scanned_traits,
    implied=any_scan.IMPLIED,
)

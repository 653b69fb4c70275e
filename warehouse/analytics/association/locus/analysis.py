"""Describes a scan's hits: their LD intervals, effects, credible sets and the carriers of their alleles."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from warehouse.analytics.association.locus import model
from warehouse.analytics.association.locus.model import MIN_R2, SIGNIFICANT, Fitted
from warehouse.analytics.association.locus.tables import TABLES, Locus, LocusPair
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genes.reference import read_features
from warehouse.analytics.shared.genotypes.call_labels import labelled_calls
from warehouse.analytics.shared.genotypes.genetic_maps import MapOptions, read_map, recombination
from warehouse.analytics.shared.genotypes.regions import Region, around, named_variants, placed
from warehouse.analytics.shared.rows import table_of
from warehouse.analytics.shared.scans.follow_up import FollowedScan, FollowOptions, read_scan, scanned_traits
from warehouse.analytics.shared.scans.stored import Threshold, passing
from warehouse.analytics.shared.scans.targets import known_target
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, scope, warning
from warehouse.schema.analysis import Analysis, Between, Outcomes, Read, Reader, Result
from warehouse.stats.scan.fine_mapping import credible_set
from warehouse.stats.scan.local_model import Estimate

MAX_PAIRED = 10  # loci; all their pairs are fitted
MAX_SIGNALS = 20  # other leads that fine-mapping fits as covariates
DIRECTED = ("additive", "dominant", "recessive")  # codings whose effect has the sign of ALT's
LEAD = ("variant_id", "variant", "chrom", "pos", "ref", "alt")


@dataclass(frozen=True, kw_only=True)
class Options(MapOptions, FollowOptions):
    variant: Annotated[tuple[str, ...], "Examine this variant instead of the leads; repeatable."] = ()
    threshold: Annotated[Threshold, "Take the leads that pass this or a stricter threshold."] = "bonferroni"
    max_loci: Annotated[int, "Maximum loci per trait; the strongest are kept.", Between(1, 1000)] = 50
    better: Annotated[
        Literal["auto", "higher", "lower"],
        "Which values are favourable. auto: as the view traits says, or else no allele is called favourable.",
    ] = "auto"
    min_r2: Annotated[float, "The interval spans the SNPs with this r² to the lead.", Between(0, 1)] = 0.8
    window_kb: Annotated[
        float, "Kilobases on each side of the lead in which LD and causes are sought.", Between(0, 1e7)
    ] = 10_000.0
    flank_kb: Annotated[float, "Kilobases that the regional plot adds on each side.", Between(0, 1e7)] = 500.0
    coverage: Annotated[
        float, "Probability that a credible set has the causal SNP.", Between(0.5, 0.9999)
    ] = 0.95


@dataclass(frozen=True)
class Inputs:
    scan: FollowedScan
    results: pl.DataFrame
    leads: pl.DataFrame  # of the scan, in the order of their choice
    chosen: pl.DataFrame  # rows of `Genotypes.variants`
    better: str | None
    genes: pl.DataFrame | None
    genetic_map: pl.DataFrame
    notes: list[Note]


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    notes: list[Note] = []
    scan = read_scan(options.gwas_name, trait, read)
    genotypes = scan.inputs.genotypes
    results = read(Read("gwas_results", trait=trait, name=options.gwas_name))
    leads = read(Read("gwas_leads", trait=trait, name=options.gwas_name)).sort("step")
    target, better = known_target(trait, read), None if options.better == "auto" else options.better
    if better is None and not target.is_categorical:
        better = read(Read("traits", trait=target.trait))["better"][0]
    try:
        genes = read_features(genotypes, read).filter(feature="gene")
    except DataError:
        genes = None
    chosen = named_variants(genotypes, options.variant or _hits(options, leads, notes))
    if len(chosen) > options.max_loci:
        raise UsageError(f"{len(chosen):,} variants exceed --max-loci.", fix="Raise it, or name fewer.")
    return Inputs(scan, results, leads, chosen, better, genes, read_map(options, read, notes), notes)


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
    return common.each_trait(partial(_compute_trait, model.Fitter()))(options, inputs)


def _compute_trait(fitter: model.Fitter, options: Options, trait: str, inputs: Inputs) -> Result:
    scan, notes = inputs.scan, list(inputs.notes)
    if inputs.chosen.is_empty():
        return Result({}, notes)
    if inputs.better is None:
        text = f"No allele is marked favourable, because the better direction of {trait} is not known."
        notes.append(warning("direction_unknown", f"{text} Give --better, or load a trait dictionary."))
    if not scan.method.mixed:
        notes.append(warning("no_kinship", "Like the scan, these effects and credible sets ignore kinship."))
    fitted, genotypes = fitter.fit(scan), scan.inputs.genotypes
    signals = inputs.leads.head(MAX_SIGNALS)
    rates = recombination(options, inputs.genetic_map, genotypes, notes)
    tested = placed(inputs.results.drop_nulls("neg_log10_p"))
    loci, unresolved = [], []
    parts: dict[str, list[pl.DataFrame]] = {"locus_snps": [], "locus_carriers": [], "locus_genes": []}
    for lead in inputs.chosen.iter_slices(1):
        reasons: list[str] = []
        row = _effects(inputs, fitted, lead, reasons)
        frames = {"locus_carriers": _carriers(genotypes, scan.inputs.rows, row)}
        if placed(lead).is_empty():
            reasons.append("an unplaced SNP has no interval and no credible set")
        else:
            snps = _neighbours(options, fitted, lead, tested)
            snps, has_second_signal = _with_credible_set(options, scan, fitted, lead, snps, signals, reasons)
            if has_second_signal:
                unresolved.append(row["variant"])
            row |= _spans(options, snps)
            shown = _plotted_region(options, row)
            frames["locus_snps"] = _with_rates(shown.of(snps), rates)
            if inputs.genes is not None:
                frames["locus_genes"] = _genes(inputs.genes, shown)
        loci.append(row | {"null_reason": "; ".join(reasons) or None})
        for table, rows in frames.items():
            parts[table].append(rows.with_columns(lead=pl.lit(row["variant"])))
    if unresolved:
        text = f"No single SNP explains the signal at {listing(unresolved)}, so a credible set may miss it."
        notes.append(warning("second_signal", f"{text} Scan again with --condition."))
    if len(loci) > MAX_PAIRED:
        notes.append(info("pairs_limited", f"Joint effects were fitted for the first {MAX_PAIRED} loci."))
    pairs = model.joint_effects(fitted, inputs.chosen.head(MAX_PAIRED))
    tables = {table: pl.concat(frames, how="vertical_relaxed") for table, frames in parts.items() if frames}
    return Result({"loci": table_of(Locus, loci), "locus_pairs": table_of(LocusPair, pairs), **tables}, notes)


def _effects(inputs: Inputs, fitted: Fitted, lead: pl.DataFrame, reasons: list[str]) -> dict[str, Any]:
    row = lead.select(LEAD).row(0, named=True)
    row |= {"dataset": fitted.genotypes.dataset, "better": inputs.better}
    in_scan, as_lead = (rows.filter(variant_id=row["variant_id"]) for rows in (inputs.results, inputs.leads))
    row |= {"neg_log10_p": in_scan["neg_log10_p"].first(), "threshold": as_lead["threshold"].first()}
    if row["neg_log10_p"] is None:
        reasons.append("the scan did not test it")
    if "," in str(row["alt"]):
        reasons.append("it has several ALT alleles, whose effects cannot be told apart")
        return row
    if (found := model.effect(fitted, lead)) is None:
        reasons.append(f"it is {model.COLLINEAR}")
        return row
    row |= {"effect": found.effect, "effect_se": found.se} | model.gene_action(fitted, lead, reasons)
    scanned = in_scan["z_score"].drop_nulls().to_list() if fitted.coding in DIRECTED else []
    if doubt := _why_no_favourable_allele(inputs.better, found, scanned, is_lead=len(as_lead) > 0):
        reasons.append(f"no favourable allele, as {doubt}")
        return row
    counts = fitted.genotypes.calls(lead["variant_id"].to_numpy()).counts()
    share = counts.alt_count[0] / max(counts.allele_count[0], 1)
    is_alt = (found.effect > 0) == (inputs.better == "higher")
    allele, share = (row["alt"], share) if is_alt else (row["ref"], 1 - share)
    return row | {"favourable_allele": allele, "favourable_frequency": share}


def _why_no_favourable_allele(
    better: str | None, found: Estimate, scanned: list[float], *, is_lead: bool
) -> str | None:
    """Say why no allele can be called favourable. `scanned` holds the scan's z-score of ALT, if any."""
    if better is None:
        return "the better direction is not known"
    if any(z * found.effect < 0 for z in scanned):
        return "the effect has another sign than in the scan"
    if found.p > SIGNIFICANT and not (is_lead and scanned):
        return f"the effect is not significant at {SIGNIFICANT}"
    return None


def _carriers(genotypes: Genotypes, values: pl.DataFrame, locus: dict[str, Any]) -> pl.DataFrame:
    calls = labelled_calls(genotypes.calls(np.array([locus["variant_id"]])), locus["ref"], locus["alt"])
    copies = {locus["alt"]: pl.col("dosage"), locus["ref"]: pl.col("ploidy") - pl.col("dosage")}
    favourable = locus.get("favourable_allele")
    favourable_copies = copies[favourable] if favourable else pl.lit(None, pl.Int64)
    rows = genotypes.samples.select("accession").hstack(calls).drop_nulls()
    rows = rows.select("accession", "dosage", "genotype", favourable_copies=favourable_copies)
    return rows.join(values.select("accession", "value"), "accession", "left", maintain_order="left")


def _neighbours(options: Options, fitted: Fitted, lead: pl.DataFrame, tested: pl.DataFrame) -> pl.DataFrame:
    """Return the lead and the tested SNPs in its window, with their r² to it."""
    snps = around(lead["chrom"][0], lead["pos"][0], options.window_kb).of(tested)
    snps = snps.select(*LEAD[:4], "neg_log10_p")
    snps = pl.concat([snps, lead.select(LEAD[:4]).join(snps, "variant_id", "anti")], how="diagonal")
    r2 = pl.Series(model.r2_with(fitted.genotypes, lead, snps), nan_to_null=True)
    is_lead = pl.col("variant_id") == lead["variant_id"][0]
    return snps.with_columns(r2=pl.when(is_lead).then(1.0).otherwise(r2)).sort("pos", "variant")


def _with_credible_set(
    options: Options,
    scan: FollowedScan,
    fitted: Fitted,
    lead: pl.DataFrame,
    snps: pl.DataFrame,
    signals: pl.DataFrame,
    reasons: list[str],
) -> tuple[pl.DataFrame, bool]:
    """Add `pip` and `is_credible`, and return whether a second signal remains among the lead's SNPs."""
    linked = snps.filter(pl.col("r2") >= MIN_R2)
    found = model.fine_map(fitted, lead, linked, signals, scan.summary["bonferroni_p"])
    if found is None:
        reasons.append("no credible set, as no signal is left with all kinship and the other loci fitted")
        return snps.with_columns(pip=pl.lit(None, pl.Float64), is_credible=False), False
    pip, has_second_signal = found
    causes = linked.select("variant_id", pip=pip, is_credible=credible_set(pip, options.coverage))
    snps = snps.join(causes, "variant_id", "left", maintain_order="left")
    return snps.with_columns(pl.col("is_credible").fill_null(False)), has_second_signal


def _spans(options: Options, snps: pl.DataFrame) -> dict[str, Any]:
    linked = snps.filter(pl.col("r2") >= options.min_r2 - 1e-12)["pos"]  # allow for rounding at the limit
    credible = snps.filter("is_credible")["pos"]
    return {
        "start_pos": linked.min(),
        "end_pos": linked.max(),
        "n_linked": len(linked),
        "n_credible": len(credible) or None,
        "credible_start_pos": credible.min(),
        "credible_end_pos": credible.max(),
    }


def _plotted_region(options: Options, locus: dict[str, Any]) -> Region:
    ends = [locus[f"{of}{end}_pos"] for of in ("", "credible_") for end in ("start", "end")]
    ends, flank = [end for end in ends if end is not None], round(1000 * options.flank_kb)
    return Region(locus["chrom"], (min(ends) - flank, max(ends) + flank))


def _with_rates(snps: pl.DataFrame, rates: pl.DataFrame) -> pl.DataFrame:
    rate: Any = np.full(len(snps), np.nan)
    if len(rates) and len(mapped := rates.filter(chrom=snps["chrom"][0]).drop_nulls("cm_per_mb")):
        rate = np.interp(snps["pos"], mapped["pos"], mapped["cm_per_mb"], np.nan, np.nan)
    return snps.drop("variant_id", "chrom").with_columns(cm_per_mb=pl.Series(rate, nan_to_null=True))


def _genes(genes: pl.DataFrame, shown: Region) -> pl.DataFrame:
    start, end = shown.span or (0, 0)
    inside = genes.filter(pl.col("end_pos") >= start, pl.col("start_pos") <= end, chrom=shown.chrom)
    return inside.select("gene", "start_pos", "end_pos", "strand").sort("start_pos", "gene")


ANALYSIS = Analysis(
    Options,
    gather,
    compute,
    writes=tuple(TABLES),
    revision=3,
    revision_reason="it follows the scan's independent leads and its calibration",
    traits=scanned_traits,
)

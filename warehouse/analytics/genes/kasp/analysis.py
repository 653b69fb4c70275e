"""Writes the sequences for an order of KASP assays, for lead SNPs or named variants."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from warehouse.analytics.genes.kasp.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genes import flanks
from warehouse.analytics.shared.genes.flanks import Design, Site, Stretch, marker_name, non_reference_share
from warehouse.analytics.shared.genes.orientation import is_on_either_strand, may_be_reversed
from warehouse.analytics.shared.genes.reference import read_genome
from warehouse.analytics.shared.genotypes.regions import named_variants
from warehouse.analytics.shared.scans import any_scan
from warehouse.analytics.shared.scans.stored import Threshold, passing, stored_trait_name
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.genetics.genome import Genome
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, Result, ResultOf

MAX_ASSAYS = 5000


@dataclass(frozen=True, kw_only=True)
class Options(common.ResultOptions):
    trait: Annotated[tuple[str, ...], "Take the lead SNPs of this trait's scan; repeatable."] = ()
    gwas_name: Annotated[str, "The --name of those scans.", ResultOf("gwas")] = "default"
    scan: any_scan.ScanOption = None
    credible_sets: Annotated[
        bool, "Also take the best SNP of each credible set of `locus` that does not hold its lead."
    ] = True
    threshold: Annotated[Threshold, "The weakest threshold that a lead SNP must pass."] = "fdr"
    variant: Annotated[tuple[str, ...], "Take this variant; repeatable."] = ()
    dataset: Annotated[
        str | None, "Genotype dataset. Default: that of the scans, or the only one.", ResultOf("impute")
    ] = None
    flank: Annotated[int, "Bases on each side.", Between(flanks.MIN_FLANK, 1000)] = 100
    mask: Annotated[Literal["iupac", "n"], "How neighbouring SNPs are written."] = "iupac"
    mask_frequency: Annotated[
        float, "Mask a neighbour if over this share of its alleles differ from the genome.", Between(0, 1)
    ] = 0.0


@dataclass(frozen=True)
class Inputs:
    genotypes: Genotypes
    dataset: dict[str, Any]  # its row of `datasets`
    genome: Genome
    wanted: dict[str, list[str]]  # each variant's traits
    leads: dict[str, str]  # of the variants that are taken for a credible set
    notes: list[Note]
    raw: Genotypes | None = None  # the source of an imputed dataset; it can have more neighbours


def gather(options: Options, _: str, read: Reader) -> Inputs:
    if not options.trait and not options.variant:
        raise UsageError("No markers are named.", fix="Give --trait for a scan's leads, or --variant.")
    wanted: dict[str, list[str]] = {}
    datasets, notes = {options.dataset} - {None}, list[Note]()
    scan, set_leads = any_scan.scan_name(options.scan, options.gwas_name), dict[str, str]()
    for trait in dict.fromkeys(stored_trait_name(name, read) for name in options.trait):
        leads, sources = _leads(options, scan, trait, read, notes)
        further = (
            _further_causes(scan, trait, leads, read, notes) if options.credible_sets and len(leads) else {}
        )
        datasets |= sources
        set_leads |= {variant: lead for variant, lead in further.items() if variant not in leads["variant"]}
        for variant in dict.fromkeys([*leads["variant"], *further]):
            wanted.setdefault(variant, []).append(trait)
    if len(datasets) > 1:
        problem = f"An order must come from one dataset, not from {listing(sorted(map(str, datasets)))}."
        fix = "Leave out --dataset, or make an order for each with its own --name."
        raise DataError(problem, fix="Choose one with --dataset." if scan.analysis == "meta" else fix)
    if set_leads:
        text = f"Added {count(len(set_leads), 'SNP')} for credible sets without a lead: {listing(set_leads)}."
        notes.append(info("credible_sets_added", text))
    genotypes = read(Read("genotypes", dataset=next(iter(datasets), None)))
    for variant in named_variants(genotypes, options.variant)["variant"]:
        wanted.setdefault(variant, [])
    dataset = read(Read("datasets", dataset=genotypes.dataset)).row(0, named=True)
    raw = None
    if dataset["is_imputed"]:
        raw_name = read(Read("imputations", name=genotypes.dataset))["raw_dataset"][0]
        raw = read(Read("genotypes", dataset=raw_name))
    return Inputs(genotypes, dataset, read_genome(genotypes, read), wanted, set_leads, notes, raw)


def _leads(
    options: Options, scan: any_scan.ScanName, trait: str, read: Reader, notes: list[Note]
) -> tuple[pl.DataFrame, set[str]]:
    """Return the leads that pass the threshold, and the datasets that they must be ordered from."""
    leads = passing(any_scan.read_leads(scan, trait, read), options.threshold)
    if leads.is_empty():
        notes.append(info("no_leads", f"No lead SNP of {trait} passes --threshold {options.threshold}."))
    if scan.analysis != "meta":
        return leads, set(read(Read(f"{scan.analysis}_summary", trait=trait, name=scan.name))["dataset"])
    if options.dataset and len(others := leads.filter(pl.col("dataset") != options.dataset)):
        text = f"Left out the leads of {trait} from another dataset: {listing(others['variant'])}."
        notes.append(warning("leads_of_other_datasets", text))
        leads = leads.filter(dataset=options.dataset)
    return leads, set(leads["dataset"])


def _further_causes(
    scan: any_scan.ScanName, trait: str, leads: pl.DataFrame, read: Reader, notes: list[Note]
) -> dict[str, str]:
    """Return the best SNP of each credible set that does not hold its lead, with that lead."""
    results = any_scan.read_results(scan, trait, read)
    try:
        _, sets = any_scan.read_loci(scan, scan.follower, trait, results, read)
    except DataError as error:
        notes.append(info("no_credible_sets", f"Took only the leads. {error.message} {error.fix}"))
        return {}
    known = results.join(leads, "dataset", "semi")
    sets = sets.join(leads, left_on="lead", right_on="variant", how="semi").join(known, "variant", "semi")
    return dict(sets.select("variant", "lead").rows())


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes, genotypes = list(inputs.notes), inputs.genotypes
    if not inputs.wanted:
        problem = f"No lead SNP of {listing(options.trait)} passes --threshold {options.threshold}."
        raise DataError(problem, fix="Use --threshold suggestive, or name variants with --variant.")
    if (n_assays := len(inputs.wanted)) > MAX_ASSAYS:
        raise DataError(f"{n_assays:,} assays are over the limit of {MAX_ASSAYS:,}.", fix="Order fewer.")
    chosen = genotypes.variants.filter(pl.col("variant").is_in(list(inputs.wanted)))
    samples = common.chosen_accessions(genotypes.samples, options.accessions, notes)
    genotypes = genotypes.of_accessions(samples["accession"].to_list())
    markers = Counter(map(marker_name, chosen["variant"]))
    if clashes := [name for name, n in markers.items() if n > 1]:
        raise DataError(f"Several variants would be named {clashes[0]}.", fix="Put them in separate orders.")
    raw = inputs.raw
    if raw and options.accessions:
        raw = raw.of_accessions(sorted(set(raw.samples["accession"]) & set(genotypes.samples["accession"])))
    rows, is_either_strand = [], is_on_either_strand(genotypes.variants, inputs.genome, inputs.dataset)
    for variant in chosen.to_dicts():
        assay = _design(options, variant, replace(inputs, genotypes=genotypes, raw=raw), is_either_strand)
        row = {key: variant[key] for key in ("variant_id", "variant", "chrom", "pos")} | asdict(assay)
        row |= {"marker": marker_name(variant["variant"]), "dataset": genotypes.dataset}
        row |= {"lead": inputs.leads.get(variant["variant"])}
        traits = ", ".join(inputs.wanted[variant["variant"]])
        rows.append(row | {"warnings": "; ".join(assay.warnings) or None, "traits": traits or None})
    sheet = pl.DataFrame(rows, infer_schema_length=None)
    if not sheet["sequence"].count():
        problem = f"No assay can be written. For {rows[0]['variant']}, {rows[0]['warnings']}."
        raise DataError(problem, fix="Choose other variants, or check the genome's assembly.")
    if failed := sheet.filter(pl.col("sequence").is_null())["variant"].to_list():
        text = f"No sequence could be written for {count(len(failed), 'variant')}: {listing(failed)}."
        notes.append(warning("no_sequence", text))
    return Result({"kasp_order": sheet}, notes)


def _design(options: Options, variant: dict[str, Any], inputs: Inputs, is_either_strand: bool) -> Design:
    genotypes, genome = inputs.genotypes, inputs.genome
    chrom, pos = variant["chrom"], variant["pos"]
    if pos is None or chrom not in genome.lengths:
        return Design(["it has no position in the genome"])
    first, last = max(1, pos - options.flank), pos + max(map(len, _site(variant).alleles)) + options.flank
    stretch = Stretch(first, genome.bases(chrom, first, last))
    start, end = pl.col("pos"), pl.col("pos") + pl.col("ref").str.len_chars()
    is_near = (pl.col("chrom") == chrom) & (start <= last) & (end > first)
    target, near = _site(variant), _frequencies(genotypes, is_near)
    doubts = [] if 0 < near[target] < 1 else ["it does not vary among the accessions"]
    raw_near = _frequencies(inputs.raw, is_near) if inputs.raw else {}
    neighbours = [
        site
        for site, frequency in [*raw_near.items(), *near.items()]
        if site != target and not non_reference_share(site, frequency, stretch) <= options.mask_frequency
    ]
    alleles = {"may_be_swapped": may_be_reversed(inputs.dataset), "is_either_strand": is_either_strand}
    assay = flanks.design(target, neighbours, stretch, options.flank, as_n=options.mask == "n", **alleles)
    return replace(assay, warnings=assay.warnings + doubts)


def _frequencies(genotypes: Genotypes, is_near: pl.Expr) -> dict[Site, float]:
    """Return the ALT frequency of each nearby site, or NaN if it has no calls."""
    near = genotypes.variants.filter(is_near)
    counts = genotypes.calls(near["variant_id"].to_numpy()).counts()
    frequencies = counts.alt_count / np.where(counts.allele_count, counts.allele_count, np.nan)
    return dict(zip(map(_site, near.to_dicts()), frequencies, strict=True))


def _site(variant: dict[str, Any]) -> Site:
    return Site(variant["pos"], (variant["ref"], *filter(None, (variant["alt"] or "").split(","))))


REASON = "it also takes the best SNP of each further credible set"
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=5, reason=REASON)

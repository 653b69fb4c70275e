"""Lists the genes around each hit of a scan, with their functions, variants and expression."""

from dataclasses import dataclass
from typing import Annotated, Literal

import polars as pl

from warehouse.analytics.genes.candidates.expression import Matrix, by_tissue, read_matrix
from warehouse.analytics.genes.candidates.intervals import GENE_SPAN, genes_around, inside
from warehouse.analytics.genes.candidates.tables import TABLES
from warehouse.analytics.genes.candidates.variants import annotated_alleles, per_gene
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genes.reference import read_features, read_genome
from warehouse.analytics.shared.scans.any_scan import AnyScanOptions, read_loci, read_results, scanned_traits
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.genetics.chromosomes import BIN
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, Result, ResultOf

FUNCTIONS = ("symbol", "description", "best_hit", "pfam", "go")
SPAN = ("start_pos", "end_pos")


@dataclass(frozen=True, kw_only=True)
class Options(AnyScanOptions):
    interval: Annotated[
        Literal["ld", "decay"],
        "ld: the interval in LD with the lead, and the span of each further credible set, from `locus`. "
        "decay: the LD decay distance on each side.",
    ] = "ld"
    window_kb: Annotated[
        float | None, "Search this many kilobases on each side of the lead instead.", Between(0, 1e7)
    ] = None
    locus_name: Annotated[
        str | None, "The result of `locus` to use. Default: the scan's name.", ResultOf("locus")
    ] = None
    ld_name: Annotated[str, "The result of `ld` that has the decay distance.", ResultOf("ld")] = "default"
    effects_name: Annotated[str, "The result of `effects` to use.", ResultOf("effects")] = "default"
    expression: Annotated[str | None, "The expression matrix to use, where several are loaded."] = None


@dataclass(frozen=True)
class Inputs:
    hits: pl.DataFrame  # lead, chrom, lead_pos, lead_neg_log10_p, credible_set, centre, interval_start, ...
    causes: pl.DataFrame  # variant, chrom, pos, region_pip
    results: pl.DataFrame
    genotypes: Genotypes
    features: pl.DataFrame
    functions: pl.DataFrame
    effects: pl.DataFrame | None
    predictions: pl.DataFrame
    matrix: Matrix | None
    notes: list[Note]


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    if options.window_kb is not None and options.interval == "decay":
        raise UsageError("--window-kb and --interval decay cannot be used together.")
    notes: list[Note] = []
    scan = options.followed
    results = read_results(scan, trait, read)
    if results.is_empty():
        raise DataError(f"{trait} has no scan.", fix=f"Make it first: warehouse run {scan.analysis}")
    genotypes = read(Read("genotypes", dataset=results["dataset"][0]))
    features = read_features(genotypes, read)
    locus_name = options.locus_name or scan.follower
    loci, sets = read_loci(scan, locus_name, trait, results, read)
    hits = _hits(options, loci, sets, genotypes.dataset, read, notes)
    snps = read(Read("locus_snps", trait=trait, name=locus_name)).join(hits.select("lead", "chrom"), "lead")
    causes = snps.select("variant", "chrom", "pos", "region_pip").drop_nulls().unique().sort("pos", "variant")
    functions = read(Read("gene_functions"))
    if functions.is_empty():
        notes.append(info("no_functions", "No functional annotation is loaded; only gene models are used."))
    effects = _effects(options, genotypes, read, notes) if len(hits) else None
    predictions, matrix = read(Read("variant_predictions")), read_matrix(options.expression, read, notes)
    return Inputs(hits, causes, results, genotypes, features, functions, effects, predictions, matrix, notes)


def _hits(
    options: Options, loci: pl.DataFrame, sets: pl.DataFrame, dataset: str, read: Reader, notes: list[Note]
) -> pl.DataFrame:
    """Return an interval around each lead, and one for each of its credible sets that does not hold it."""
    bins = [name for name in loci["chrom"].drop_nulls().unique() if BIN.fullmatch(name)]
    is_placed = ((pl.col("pos") > 0) & ~pl.col("chrom").is_in(bins)).fill_null(False)
    if len(unplaced := loci.filter(~is_placed)["variant"]):
        notes.append(warning("unplaced_hits", f"Unplaced hits have no genes: {listing(unplaced)}."))
    lead, place = {"lead": "variant", "lead_pos": "pos", "lead_neg_log10_p": "neg_log10_p"}, ("pos", *SPAN)
    leads = loci.filter(is_placed).select("chrom", *place, **lead)
    of_sets = leads.drop(place).join(sets.select("lead", "credible_set", *place), "lead")
    hits, pos = pl.concat([leads, of_sets], how="diagonal"), pl.col("pos")
    start, end = pl.coalesce("start_pos", pos), pl.coalesce("end_pos", pos)
    if len(hits) and (options.window_kb is not None or options.interval == "decay"):
        is_given = options.window_kb is not None
        reach = round(1000 * (options.window_kb or 0)) if is_given else _decay(options, dataset, read, notes)
        start, end = (pos - reach).clip(1), pos + reach
    hits = hits.select("chrom", *lead, "credible_set", centre=pos, interval_start=start, interval_end=end)
    return hits.sort(-pl.col("lead_neg_log10_p").fill_null(-1), "lead", "credible_set")


def _decay(options: Options, dataset: str, read: Reader, notes: list[Note]) -> int:
    overall = read(Read("ld_decay", name=options.ld_name)).filter(pl.col("chrom").is_null(), dataset=dataset)
    if overall.is_empty():
        fix = f"Run ld with --dataset {dataset}, and name its result with --ld-name."
        raise DataError(f"The result {options.ld_name!r} of ld has no decay distance for {dataset}.", fix=fix)
    row = overall.row(0, named=True)
    if row["decay_distance"] is None:
        fix = "Give --window-kb, use --interval ld, or run ld with another --decay-r2."
        raise DataError(f"LD has no decay distance: {row['decay_reason']}.", fix=fix)
    notes.append(info("ld_decay", f"LD decays to r² = {row['decay_r2']:g} at {row['decay_distance']:,} bp."))
    return int(row["decay_distance"])


def _effects(options: Options, genotypes: Genotypes, read: Reader, notes: list[Note]) -> pl.DataFrame | None:
    hint = ""
    try:
        read_genome(genotypes, read)
        hint = f" Run effects with --dataset {genotypes.dataset}."
        effects: pl.DataFrame = read(Read("variant_effects", name=options.effects_name))
    except DataError as error:
        if options.effects_name != "default":
            raise
        reason = error.message + hint
    else:
        if genotypes.dataset in effects["dataset"].head(1):
            return effects
        reason = f"The result {options.effects_name!r} of effects is not for {genotypes.dataset}."
        reason += " Choose another with --effects-name."
    notes.append(info("no_effects", f"The consequences of variants are left empty. {reason}"))
    return None


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    notes = list(inputs.notes)
    models = inputs.features.filter(feature="gene").unique(GENE_SPAN, keep="first", maintain_order=True)
    rows = genes_around(inputs.hits, models.select(*GENE_SPAN, "strand", "symbol", "description"), notes)
    if rows.is_empty():
        return Result({}, notes)
    genes = rows.select(GENE_SPAN).unique(maintain_order=True)
    tested = inputs.results.drop_nulls("neg_log10_p")
    alleles = annotated_alleles(
        genes, inputs.features, inputs.genotypes, inputs.effects, inputs.predictions, notes
    ).join(tested.select("variant_id", "neg_log10_p"), "variant_id", "left", maintain_order="left")
    tests, expression = by_tissue(genes["gene"].unique().sort(), inputs.matrix, notes)
    rows = _with_functions(rows, inputs.functions, notes)
    rows = rows.join(_best_snps(genes, tested), GENE_SPAN, "left", maintain_order="left")
    shares = inside(genes, inputs.causes).group_by(GENE_SPAN).agg(pip=pl.sum("region_pip").clip(0, 1))
    rows = rows.join(shares, GENE_SPAN, "left", maintain_order="left")
    for part in (per_gene(genes, alleles, is_known=inputs.effects is not None), tests):
        rows = rows.join(part, "gene", "left", maintain_order="left")
    tables = {"candidate_genes": rows.with_columns(pl.col("n_snps").fill_null(0))}
    parts = inputs.features.filter(pl.col("feature").is_in(["exon", "cds"]), "is_primary")
    parts = parts.join(rows.filter(distance_rank=1), ["gene", "chrom"], "semi", maintain_order="left")
    tables["candidate_exons"] = parts.select("gene", "transcript", "feature", "start_pos", "end_pos")
    return Result(tables | {"candidate_variants": alleles.drop("variant_id")} | expression, notes)


def _with_functions(rows: pl.DataFrame, functions: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    folded = pl.col("gene").str.to_lowercase()
    known = functions.select(*FUNCTIONS, key=folded).unique("key", keep="first", maintain_order=True)
    rows = rows.with_columns(key=folded)
    if len(known) and (n_unknown := rows.join(known, "key", "anti")["gene"].n_unique()):
        notes.append(info("unannotated", f"The functional annotation lacks {count(n_unknown, 'gene')}."))
    rows = rows.join(known, "key", "left", suffix="_loaded", maintain_order="left")
    both = ("symbol", "description")
    merged = (pl.coalesce(f"{name}_loaded", name).alias(name) for name in both)
    return rows.with_columns(merged).drop("key", *(f"{name}_loaded" for name in both))


def _best_snps(genes: pl.DataFrame, tested: pl.DataFrame) -> pl.DataFrame:
    snps = inside(genes, tested.select("chrom", "pos", "variant", "neg_log10_p"))
    by_gene = snps.sort("neg_log10_p", "pos", "variant", descending=[True, False, False]).group_by(GENE_SPAN)
    best = {f"best_{column}": pl.first(column) for column in ("variant", "neg_log10_p")}
    return by_gene.agg(n_snps=pl.len(), **best)


REASON = "it also lists the genes of further credible sets"
ANALYSIS = common.trait_analysis(
    Options, gather, compute, TABLES, revision=4, reason=REASON, traits=scanned_traits
)

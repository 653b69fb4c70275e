"""Combines the results of `effects` with loaded predictions, for the alleles in candidate genes."""

import polars as pl

from warehouse.analytics.genes.candidates.intervals import inside
from warehouse.errors import count
from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info

SITE = ["chrom", "pos", "ref", "alt"]
ALLELE = ["gene", *SITE]
IMPACTS = ("high", "moderate", "low", "modifier")
BY_IMPACT = pl.col("impact").cast(pl.Enum(IMPACTS))
OUTSIDE_GENES = r"^(upstream_gene_variant|downstream_gene_variant|intergenic_region)$"
# SnpEff's terms of high or moderate impact.
CHANGES_PROTEIN = (
    r"missense|frameshift|stop_(gained|lost)|start_lost|inframe|splice_(acceptor|donor)|exon_loss|ablation"
    r"|rare_amino"
)
EFFECT_COLUMNS = dict.fromkeys([*ALLELE, "transcript", "consequence", "impact", "protein_change"], pl.String)


def annotated_alleles(
    genes: pl.DataFrame,
    features: pl.DataFrame,
    genotypes: Genotypes,
    effects: pl.DataFrame | None,
    predictions: pl.DataFrame,
    notes: list[Note],
) -> pl.DataFrame:
    """Return the rows of `candidate_variants`, with `variant_id` in the place of the p-value."""
    computed = _computed_effects(genes, effects)
    loaded = _with_model_genes(predictions, features)
    by_site = _by_site(genes, loaded, genotypes, notes)
    changes = pl.concat(part.select(*ALLELE, "transcript", "protein_change") for part in (computed, by_site))
    predicted = pl.concat([by_site, _by_substitution(changes, loaded).select(by_site.columns)])
    worst = computed.unique(ALLELE, keep="first", maintain_order=True).drop("transcript")
    rows = worst.join(_side_by_side(predicted), ALLELE, "full", coalesce=True, suffix="_loaded")
    rows = rows.join(_genotyped(genotypes, rows), SITE, "left", suffix="_loaded")
    merged = ("variant_id", "protein_change")
    rows = rows.with_columns(pl.coalesce(name, f"{name}_loaded") for name in merged)
    rows = rows.join(genotypes.variants.select("variant_id", "variant"), "variant_id", "left")
    _note_other_refs(rows, genotypes, notes)
    residues = pl.col("protein_change").str.extract_groups(r"^(\D)\d+(\D)$")
    is_changing = pl.coalesce(
        pl.col("impact").is_in(IMPACTS[:2]),
        pl.col("snpeff").str.contains(CHANGES_PROTEIN),
        residues.struct[0] != residues.struct[1],
    )
    return rows.with_columns(is_protein_changing=is_changing).drop(f"{n}_loaded" for n in merged).sort(ALLELE)


def per_gene(genes: pl.DataFrame, alleles: pl.DataFrame, *, is_known: bool) -> pl.DataFrame:
    """With `is_known`, a gene without annotated alleles gets a count of zero instead of null."""
    changing, verdict = pl.col("is_protein_changing"), pl.col("sift")
    by_gene = alleles.sort(BY_IMPACT, "pos", "alt", nulls_last=True).group_by("gene")
    counted = by_gene.agg(
        pl.first("consequence"),
        n_protein_changing=pl.when(changing.count() > 0).then(changing.sum()),
        n_deleterious=pl.when(verdict.count() > 0).then(verdict.str.starts_with("deleterious").sum()),
    )
    rows = genes.select("gene").unique().join(counted, "gene", "left")
    is_clean = ~pl.col("gene").is_in(alleles["gene"].implode()) & is_known
    return rows.with_columns(n_protein_changing=pl.when(is_clean).then(0).otherwise("n_protein_changing"))


def _computed_effects(genes: pl.DataFrame, effects: pl.DataFrame | None) -> pl.DataFrame:
    """Return a row per allele and transcript, the most severe first."""
    if effects is None:
        return pl.DataFrame(schema={**EFFECT_COLUMNS, "pos": pl.Int64, "variant_id": pl.Int64})
    rows = effects.filter(pl.col("distance").is_null()).join(genes, ["gene", "chrom"], "semi")
    order = (BY_IMPACT, ~pl.col("is_primary"), "transcript", "variant_id")
    return rows.sort(order, nulls_last=True).select(*EFFECT_COLUMNS, "variant_id")


def _with_model_genes(predictions: pl.DataFrame, features: pl.DataFrame) -> pl.DataFrame:
    """Use the gene models' names for genes and transcripts. An unknown name becomes null."""
    named = features.select("gene", "transcript").unique().sort(pl.all())

    def model_name(column: str, by: str, to: str) -> pl.Expr:
        pairs = named.select(key=pl.col(by).str.to_lowercase(), to=to).drop_nulls()
        pairs = pairs.unique("key", keep="first")
        name = pl.col(column).str.to_lowercase().str.strip_suffix(".p")  # Phytozome's name for a protein
        return name.replace_strict(pairs["key"], pairs["to"], default=None, return_dtype=pl.String)

    sources = [("gene", "gene"), ("transcript", "transcript"), ("gene", "transcript"), ("transcript", "gene")]
    gene = pl.coalesce(model_name(column, by, "gene") for column, by in sources)
    transcript = pl.coalesce(model_name(name, "transcript", "transcript") for name in ("transcript", "gene"))
    return predictions.with_columns(gene=gene, transcript=transcript)


def _by_site(
    genes: pl.DataFrame, loaded: pl.DataFrame, genotypes: Genotypes, notes: list[Note]
) -> pl.DataFrame:
    is_outside = pl.col("prediction").str.contains(OUTSIDE_GENES).fill_null(False)
    sites = loaded.drop_nulls("chrom").filter(~is_outside).rename({"gene": "named"})
    # Match each name separately, because each loaded file may name the chromosomes differently.
    foreign = set(sites["chrom"].unique()) - set(genotypes.variants["chrom"].unique())
    wanted = set(genes["chrom"])
    names = {old: new for name in foreign for old, new in match_chromosomes([name], wanted).items()}
    rows = inside(genes, sites.with_columns(pl.col("chrom").replace(names)))
    rows = rows.filter((pl.col("named") == pl.col("gene")).fill_null(True))
    if n_unnamed := rows["named"].null_count():
        text = f"Placed {count(n_unnamed, 'prediction')} by position alone, as no model has their gene."
        notes.append(info("placed_by_position", text))
    return rows.select(*ALLELE, "transcript", "protein_change", "method", "prediction", "score")


def _by_substitution(changes: pl.DataFrame, loaded: pl.DataFrame) -> pl.DataFrame:
    bare = loaded.filter(pl.col("chrom").is_null()).drop(SITE)
    rows = changes.join(bare, ["gene", "protein_change"], suffix="_bare")
    return rows.filter((pl.col("transcript") == pl.col("transcript_bare")).fill_null(True))


def _side_by_side(predicted: pl.DataFrame) -> pl.DataFrame:
    method, score, verdict = pl.col("method"), pl.col("score"), pl.col("prediction")
    others = pl.format("{}={}", method, pl.coalesce(score.cast(pl.String), verdict))
    ddg = score.filter(method == "ddg").drop_nulls()
    terms = verdict.filter(method == "snpeff").str.split("&").explode().drop_nulls()
    others = others.filter(~method.is_in(["snpeff", "sift", "ddg"]))
    ordered = predicted.sort("score", "method", "transcript", "prediction", "protein_change", nulls_last=True)
    rows = ordered.group_by(ALLELE).agg(
        pl.col("protein_change").drop_nulls().first(),
        snpeff=terms.unique().sort().str.join("&"),
        other_predictions=others.unique().sort().str.join("; "),
        sift_score=score.filter(method == "sift").first(),
        sift=verdict.filter(method == "sift").first(),
        ddg=pl.when(ddg.max() >= -ddg.min()).then(ddg.max()).otherwise(ddg.min()),
    )
    return rows.with_columns(pl.col("snpeff", "other_predictions").replace("", None))


def _genotyped(genotypes: Genotypes, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the variant of each pair of alleles, whichever of the two the dataset calls REF."""
    near = genotypes.variants.join(rows, ["chrom", "pos"], "semi").select("variant_id", *SITE)
    pairs = near.with_columns(pl.col("alt").str.split(",")).explode("alt")
    both = pl.concat([pairs, pairs.with_columns(ref="alt", alt="ref")])
    return both.unique(SITE, keep="first", maintain_order=True)


def _note_other_refs(rows: pl.DataFrame, genotypes: Genotypes, notes: list[Note]) -> None:
    unmatched = rows.filter(pl.col("variant").is_null()).select(SITE).unique()
    if n_other := len(unmatched.join(genotypes.variants, ["chrom", "pos"], "semi")):
        text = f"At {count(n_other, 'genotyped position')}, the loaded predictions are for other alleles."
        notes.append(info("other_alleles", text))

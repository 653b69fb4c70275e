"""The printed summary and methods paragraph of `locus`."""

import polars as pl

from warehouse.analytics.association.locus.tables import OTHER
from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count, listing

SUSIE = (
    "Wang G, Sarkar A, Carbonetto P, Stephens M (2020) Journal of the Royal Statistical Society B "
    "82:1273-1300."
)
VIEWS = (
    "The views are loci, locus_sets, locus_snps, locus_carriers, locus_haplotypes,\n"
    "locus_haplotype_carriers, locus_pairs and locus_genes."
)
BEST = 5


def strongest_first(tables: Tables, view: str = "loci") -> pl.DataFrame:
    """Return the rows of `loci` or `locus_pairs`, with the strongest first."""
    loci = tables("loci").sort("run_id", -pl.col("neg_log10_p"), "variant", nulls_last=True)
    if view == "loci":
        return loci
    pairs, ranks = tables(view), loci.select("run_id", "variant").with_row_index("rank")
    for lead in ("lead_1", "lead_2"):
        pairs = pairs.join(ranks.rename({"variant": lead, "rank": f"{lead}_rank"}), ["run_id", lead])
    return pairs.sort("lead_2_rank", "lead_1_rank")


def summary(tables: Tables) -> str:
    loci = strongest_first(tables)
    if loci.is_empty():
        return "There is no locus. Use --variant to examine any SNP."
    if loci["trait"].n_unique() > MAX_TRAITS_IN_FULL:
        each = loci.group_by("trait", maintain_order=True).agg(
            pl.first("variant", "neg_log10_p", "favourable_allele", "n_credible", "n_sets"), loci=pl.len()
        )
        return f"Each trait's strongest locus:\n{shown(each, *each.columns)}\n\n{VIEWS}"
    parts = []
    for (trait,), rows in loci.group_by("trait", maintain_order=True):
        parts += _of_trait(str(trait), rows, tables)
    return "\n\n".join([*parts, VIEWS])


def _of_trait(trait: str, loci: pl.DataFrame, tables: Tables) -> list[str]:
    top = loci.head(TOP_ROWS).with_columns(
        interval=pl.format("{}:{}-{}", "chrom", "start_pos", "end_pos"),
        alleles=pl.format("{}>{}", "ref", "alt"),
        favourable="favourable_allele",
    )
    places = shown(top, "variant", "neg_log10_p", "interval", "n_linked", "n_credible", "n_sets")
    effects = ["effect", "effect_se", "additive", "dominance", "dominance_p"]
    effects += ["coding"] if (top["coding"] != "additive").any() else []
    parts = [
        f"{trait}: {len(loci):,} {'locus' if len(loci) == 1 else 'loci'}\n{places}",
        f"Effects per copy of the second allele:\n{shown(top, 'variant', 'alleles', *effects, 'favourable')}",
    ]
    reasons = top.drop_nulls("null_reason").select("variant", reason=pl.col("null_reason").str.split("; "))
    if len(reasons):
        alike = reasons.explode("reason").group_by("reason", maintain_order=True).agg("variant")
        parts.append("\n".join(f"{listing(names, 3)}: {reason}." for reason, names in alike.rows()))
    parts += _sets(top, tables("locus_sets")) + _haplotypes(top, tables)
    if len(pairs := strongest_first(tables, "locus_pairs").filter(trait=trait).head(BEST)):
        table = shown(pairs, "lead_1", "lead_2", "r2", "effect_1", "effect_2", "interaction", "interaction_p")
        parts.append(f"Two loci in one model:\n{table}")
    carriers = tables("locus_carriers").filter(pl.col("favourable_copies") > 0, trait=trait)
    if len(carriers):
        each = carriers.group_by("accession").agg(
            pl.first("value"), loci=pl.len(), favourable_copies=pl.sum("favourable_copies")
        )
        order = [True, loci["better"][0] == "higher", False]
        best = each.sort("favourable_copies", "value", "accession", descending=order, nulls_last=True)
        table = shown(best.head(BEST), "accession", "loci", "favourable_copies", "value")
        parts.append(f"Favourable alleles are in {count(len(each), 'accession')}; most are in:\n{table}")
    return parts


def _sets(loci: pl.DataFrame, sets: pl.DataFrame) -> list[str]:
    sets = loci.select("run_id", lead="variant").join(
        sets.sort("credible_set"), ["run_id", "lead"], maintain_order="left_right"
    )
    if sets.is_empty():
        return []
    span_kb = ((pl.col("end_pos") - pl.col("start_pos")) / 1000).round().cast(pl.Int64)
    sets = sets.with_columns(set="credible_set", best="variant", favourable="favourable_allele", kb=span_kb)
    columns = ["lead", "set", "n_snps", "kb", "best", "pip", "effect", "favourable"]
    columns += ["coding"] if (sets["coding"] != "additive").any() else []
    return [f"Credible sets, one for each cause, with their most probable SNP:\n{shown(sets, *columns)}"]


def _haplotypes(loci: pl.DataFrame, tables: Tables) -> list[str]:
    """Show the haplotypes of the strongest locus that has any, and the carriers of the best of them."""
    haplotypes = tables("locus_haplotypes").sort("haplotype")
    for run_id, lead, better in loci.select("run_id", "variant", "better").rows():
        if (rows := haplotypes.filter(run_id=run_id, lead=lead)).is_empty():
            continue
        columns = ("haplotype", "alleles", "frequency", "n_carriers", "effect", "effect_se", "p_value")
        text = f"Haplotypes around {lead}; effects are per copy, against H1:\n{shown(rows, *columns)}"
        differing = rows.filter(pl.col("haplotype") != OTHER, pl.col("p_value") <= 0.05)
        if better is None or differing.is_empty():
            return [text]
        gains = differing.filter((pl.col("effect") > 0) == (better == "higher"))
        best = gains.sort(pl.col("effect").abs())["haplotype"][-1] if len(gains) else "H1"
        verdict = f"{best} is better than H1" if len(gains) else "None is clearly better than H1"
        carriers = tables("locus_haplotype_carriers").filter(run_id=run_id, lead=lead, haplotype=best)
        order = [True, better == "higher", False]
        carriers = carriers.sort("copies", "value", "accession", descending=order, nulls_last=True)
        return [f"{text}\n{verdict}. Carriers of {best}: {listing(carriers['accession'], BEST)}."]
    return []


def methods(run: Run, tables: Tables) -> Methods:
    options = run.options
    threshold = options["threshold"]
    which = "each chosen variant" if options["variant"] else f"each lead SNP ({threshold} threshold)"
    text = (
        f"The interval of {which} spanned the tested SNPs within {options['window_kb']:,g} kb whose r² with "
        f"it was at least {options['min_r2']:g}. Additive, dominance and joint effects were estimated by "
        "REML with the scan's covariates and weights and, unless the scan was plain regression, the kinship "
        "of all SNPs."
    )
    if str(options["scan"]).startswith("meta"):
        text += " The scans of the meta-analysis were pooled with one effect, allowing for their correlation."
    text += (
        f" Each chromosome with a locus was fine-mapped by SuSiE (Wang et al. 2020) with up to "
        f"{options['max_causes']} causes, on data whitened by that model, with the significant leads of "
        f"other chromosomes as covariates. Of the {100 * options['coverage']:g}% credible sets, a lead's "
        "own was taken among the SNPs with an r² of at least 0.1 to it, and further ones were kept if all "
        "their SNPs had an r² of at least 0.25 with each other."
    )
    if len(tables("locus_haplotypes")):
        text += " The copies of the haplotypes around each lead were fitted together in the same model."
    return text, [SUSIE]


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (dict(t("loci").select("variant", "favourable_allele").rows()) for t in (before, after))
    moved = {
        "New loci": [name for name in new if name not in old],
        "Loci that are gone": [name for name in old if name not in new],
        "The favourable allele changed at": [name for name in new if old.get(name, new[name]) != new[name]],
    }
    return [f"{what}: {listing(names)}." for what, names in moved.items() if names]

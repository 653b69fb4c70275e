"""The printed summary and methods paragraph of `locus`."""

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count, listing

SERVIN = "Servin B, Stephens M (2007) PLoS Genetics 3:e114."
MALLER = "Maller JB et al. (2012) Nature Genetics 44:1294-1301."
VIEWS = "The views are loci, locus_snps, locus_carriers, locus_pairs and locus_genes."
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
            pl.first("variant", "neg_log10_p", "favourable_allele", "n_credible"), loci=pl.len()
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
    places = shown(top, "variant", "neg_log10_p", "interval", "n_linked", "n_credible")
    effects = ("effect", "effect_se", "additive", "dominance", "dominance_p")
    parts = [
        f"{trait}: {len(loci):,} {'locus' if len(loci) == 1 else 'loci'}\n{places}",
        f"Effects of the second allele:\n{shown(top, 'variant', 'alleles', *effects, 'favourable')}",
    ]
    reasons = top.drop_nulls("null_reason").select("variant", reason=pl.col("null_reason").str.split("; "))
    if len(reasons):
        alike = reasons.explode("reason").group_by("reason", maintain_order=True).agg("variant")
        parts.append("\n".join(f"{listing(names, 3)}: {reason}." for reason, names in alike.rows()))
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


def methods(run: Run, tables: Tables) -> Methods:
    options = run.options
    threshold = options["threshold"]
    which = "each chosen variant" if options["variant"] else f"each lead SNP ({threshold} threshold)"
    return (
        f"The interval of {which} spanned the tested SNPs within {options['window_kb']:,g} kb whose r² with "
        f"it was at least {options['min_r2']:g}. Additive, dominance and joint effects were estimated by "
        "REML with the scan's covariates and weights and, if the scan was a mixed model, the kinship of all "
        f"SNPs. The {100 * options['coverage']:g}% credible sets (Maller et al. 2012) took one cause among "
        "the SNPs with an r² of at least 0.1 to the lead, and came from Bayes factors (Servin and Stephens "
        "2007) in that model, with the scan's other independent leads as covariates."
    ), [MALLER, SERVIN]


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (dict(t("loci").select("variant", "favourable_allele").rows()) for t in (before, after))
    moved = {
        "New loci": [name for name in new if name not in old],
        "Loci that are gone": [name for name in old if name not in new],
        "The favourable allele changed at": [name for name in new if old.get(name, new[name]) != new[name]],
    }
    return [f"{what}: {listing(names)}." for what, names in moved.items() if names]

"""Summary and methods text for admixture proportions."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.errors import count

PURE = 0.8
REFERENCES = [
    "Alexander DH, Novembre J, Lange K (2009) Genome Research 19:1655-1664.",
    "Varadhan R, Roland C (2008) Scandinavian Journal of Statistics 35:335-353.",
]


def main_ancestries(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep each accession's row of its largest proportion."""
    ranked = rows.sort("accession", "proportion", "population", descending=[False, True, False])
    return ranked.unique("accession", keep="first", maintain_order=True)


def size(tables: Tables) -> str:
    n, m = tables("ancestries")["accession"].n_unique(), tables("ancestry_fits")["n_snps"][0]
    return f"{count(n, 'accession')} and {count(m, 'SNP')}"


def summary(tables: Tables) -> str:
    rows, fits = tables("ancestries"), tables("ancestry_fits").sort("k")
    main, k = main_ancestries(rows), rows["population"].n_unique()
    how = "by cross-validation" if len(fits) > 1 else "as given"
    parts = [f"K = {k}, {how}, for {size(tables)}."]
    if len(fits) > 1:
        parts.append(shown(fits, "k", "cv_error", "cv_se", "is_chosen"))
    if k == 1:
        return "\n\n".join([*parts, "All accessions belong to one population."])
    counts = main.group_by("population").agg(main_in=pl.len(), pure=(pl.col("proportion") >= PURE).sum())
    populations = rows.group_by("population").agg(mean_proportion=pl.mean("proportion"))
    populations = populations.join(counts, "population", "left").fill_null(0).sort("population")
    parts.append(
        f"{shown(populations, *populations.columns)}\nmain_in counts the accessions mostly from a "
        f"population, and pure those with at least {PURE:.0%}."
    )
    if rows["group_name"].count():
        groups = rows.drop_nulls("group_name").with_columns(n=pl.n_unique("accession").over("group_name"))
        groups = groups.sort("population").select("group_name", "n", "population", "proportion")
        means = groups.pivot("population", values="proportion", aggregate_function="mean")
        means = means.sort("n", "group_name", descending=[True, False])
        means = means.with_columns(pl.col(pl.Float64).round(3))
        which = f"the {TOP_ROWS} largest groups" if len(means) > TOP_ROWS else "each group"
        parts.append(f"Mean proportions of {which}:\n{shown(means.head(TOP_ROWS), *means.columns)}")
    return "\n\n".join([*parts, "Each accession's proportions are in the view ancestries."])


def methods(run: Run, tables: Tables) -> Methods:
    fits = tables("ancestry_fits")
    k = fits.filter("is_chosen")["k"][0]
    text = (
        f"{marker_methods(run)} At most {run.options['max_snps']:,} were taken, evenly by rank along the "
        f"genome. Ancestry from {count(k, 'population')} was estimated with {size(tables)} by maximizing the "
        "binomial likelihood of the admixture model (Alexander et al. 2009) over the calls present, by EM "
        "with squared extrapolation (Varadhan and Roland 2008), from a constrained least-squares fit "
        f"(seed {run.options['seed']})."
    )
    if len(fits) > 1:
        text += (
            f" Least-squares fits of 1 to {len(fits)} populations were compared by their squared error on a "
            "masked tenth of the calls. The smallest number within a standard error of the lowest error was "
            "chosen or, if the error was still falling, a number that gained twice as much as any larger one."
        )
    return text, REFERENCES

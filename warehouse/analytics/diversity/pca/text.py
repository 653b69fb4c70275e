"""Summary and methods text for principal components."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.analytics.shared.text.references import KINSHIP
from warehouse.errors import count
from warehouse.text.quoting import quoted
from warehouse.text.table import printable

JOSSE = "Josse J, Husson F (2016) Journal of Statistical Software 70(1):1-31."
SHOWN_COMPONENTS, SHOWN_TRAITS = 5, 30


def size(tables: Tables) -> str:
    n = tables("pca_scores").drop_nulls("score")["accession"].n_unique()
    noun = "trait" if len(tables("pca_loadings")) else "SNP"
    return f"{count(n, 'accession')} and {count(tables('pca_components')['n_variables'][0], noun)}"


def discriminant(loadings: pl.DataFrame) -> list[str]:
    return loadings.filter("is_discriminant")["trait"].unique().sort().to_list()


def summary(tables: Tables) -> str:
    components, loadings = tables("pca_components").sort("component"), tables("pca_loadings")
    top = shown(components.head(TOP_ROWS), "component", "eigenvalue", "share", "cumulative_share")
    parts = [f"Principal components of {size(tables)}:\n{top}"]
    if len(loadings):
        first = loadings.filter(pl.col("component") <= SHOWN_COMPONENTS).sort("component", "trait")
        first = first.with_columns(pl.col("loading").round(2) + 0, pc=pl.format("PC{}", "component"))
        wide = first.pivot("pc", index=["trait", "is_discriminant"], values="loading")
        which = f"the first {SHOWN_TRAITS} traits" if len(wide) > SHOWN_TRAITS else "the traits"
        top = shown(wide.head(SHOWN_TRAITS), *wide.columns)
        parts.append(f"Loadings of {which}, from pca_loadings:\n{top}")
        chosen, important = discriminant(loadings), components.filter(pl.col("eigenvalue") > 1 + 1e-9)
        flags = " ".join(f"--trait {printable(quoted(trait))}" for trait in chosen)
        short = "--discriminant, or " if components["name"][0] == "traits" else ""
        usage = f" To use them in distance or cluster:\n  {short}{flags}" if chosen else ""
        parts.append(
            f"Eigenvalue over 1: {count(len(important), 'component')}, with {important['share'].sum():.1%} "
            f"of the variance. Discriminant: {len(chosen)} of {len(wide)} traits.{usage}"
        )
    parts.append(f"The scores are in the view pca_scores, under the name {components['name'][0]}.")
    return "\n\n".join(parts)


def methods(run: Run, tables: Tables) -> Methods:
    if run.options["of"] == "genotypes":
        is_rescaled = run.options["missing_calls"] == "rescale"
        rescaled = " Each accession's scores were divided by its call rate." if is_rescaled else ""
        return (
            f"{marker_methods(run)} Principal components of {size(tables)} were taken from the relationship "
            "matrix of standardized dosages (Yang et al. 2011), with each missing call set to its SNP's mean."
            f"{rescaled}"
        ), [KINSHIP]
    text = f"Principal components of {size(tables)} were taken with traits scaled to unit variance."
    references = []
    if tables("pca_scores")["share_missing"].sum():
        n, p = tables("pca_scores")["accession"].n_unique(), tables("pca_components")["n_variables"][0]
        if rank := min(run.options["impute_components"], p - 1, n - 2):
            how = f"regularized iterative PCA with {count(rank, 'component')} (Josse and Husson 2016)"
            references.append(JOSSE)
        else:
            how = "the traits' means"
        text += f" Missing values were imputed by {how}."
    text += (
        f" Traits with a correlation of at least {run.options['min_loading']:g}, of either sign, with any "
        f"component of eigenvalue over 1 were called discriminant; there were "
        f"{len(discriminant(tables('pca_loadings')))}."
    )
    return text, references

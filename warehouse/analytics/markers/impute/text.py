"""Summary and methods text for imputation."""

import polars as pl

from warehouse.analytics.shared.text import Methods, Run, Tables, shown
from warehouse.analytics.shared.text.filtering import filtering
from warehouse.errors import count

MONEY = "Money D et al. (2015) G3: Genes, Genomes, Genetics 5:2383-2390."
LI = "Li N, Stephens M (2003) Genetics 165:2213-2233."
BEAGLE = "Browning BL, Zhou Y, Browning SR (2018) American Journal of Human Genetics 103:338-348."
COLUMNS = ("hidden", "maf_class", "n_hidden", "concordance", "baseline_concordance", "dosage_r2")


def summary(tables: Tables) -> str:
    about, rows = tables("imputations").row(0, named=True), tables("imputation_accuracy")
    rows = rows.with_columns(rows["dosage_r2"].round(3))
    share = about["n_filled"] / (about["n_variants"] * about["n_accessions"])
    added = f", and added {count(about['n_added'], 'variant')} from the panel" if about["n_added"] else ""
    return (
        f"{about['program']} filled in {count(about['n_filled'], 'call')} ({share:.1%}) of "
        f"{about['raw_dataset']}{added}.\n"
        f"Accuracy on hidden calls; the baseline takes the commonest genotype:\n\n{shown(rows, *COLUMNS)}\n\n"
        f"Analyses use the new dataset when given --dataset {about['dataset']}."
    )


def methods(run: Run, tables: Tables) -> Methods:
    about, options = tables("imputations").row(0, named=True), run.options
    filters = {**run.filters, "min_maf": 0, "min_call_rate": options["min_call_rate"]}
    how, references = f"with {about['program']} (Browning et al. 2018)", [BEAGLE]
    if options["method"] == "knn":
        how = (
            "from their nearest neighbours at the SNPs in highest LD (after Money et al. 2015), with "
            "distances that included the predictions of a ridge regression and of a copying model "
            "(after Li and Stephens 2003)"
        )
        references = [MONEY, LI]
    if options["reference"]:
        how += f" and the reference panel {options['reference']}, which added {about['n_added']:,} variants"
    tests = "".join(
        f" Of {n:,} observed calls that were hidden{' as whole variants' if hidden == 'variants' else ''}, "
        f"{right:.1%} were recovered ({baseline:.1%} by the commonest genotype)"
        + ("." if r2 is None else f", with a dosage r² of {r2:.2f}.")
        for hidden, _, n, right, baseline, r2 in _overall(tables).rows()
    )
    return (
        f"{filtering(about['raw_dataset'], filters)} Their {about['n_filled']:,} missing calls in "
        f"{count(about['n_accessions'], 'accession')} were imputed {how}, to give {about['dataset']}.{tests}"
    ), references


def changes(before: Tables, after: Tables) -> list[str]:
    then, now = (dict(_overall(tables)["hidden", "concordance"].rows()) for tables in (before, after))
    both = (hidden for hidden in now if hidden in then)
    return [f"The concordance of hidden {k} was {then[k]:.3f}, and is {now[k]:.3f}." for k in both]


def _overall(tables: Tables) -> pl.DataFrame:
    return tables("imputation_accuracy").filter(maf_class="all").select(COLUMNS).sort("hidden")

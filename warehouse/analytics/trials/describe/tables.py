"""The tables of `describe`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfRun


class OfTrials(OfRun):
    trial: Annotated[str, "The trial; null for all together."]


class Descriptive(OfTrials):
    """One row per result and trial, and one for all. A categorical trait has only the counts."""

    type: Annotated[str, "The trait's type: numeric, ordinal or categorical."]
    unit: Annotated[str, "Unit of measurement, if known."]
    n_plots: Annotated[int, "Number of plots; in a table of one value per accession, of its values."]
    n_accessions: Annotated[int, "Number of accessions."]
    mean: Annotated[float, "Mean of the plot values."]
    sd: Annotated[float, "Standard deviation, with n - 1."]
    se: Annotated[float, "sd / sqrt(n_plots), as if the plots were independent."]
    cv: Annotated[float, "100 sd / mean, genetic differences included; null if any value is negative."]
    min: Annotated[float, "Lowest value."]
    q1: Annotated[float, "First quartile, as R's quantile() gives it."]
    median: Annotated[float, "Median."]
    q3: Annotated[float, "Third quartile."]
    max: Annotated[float, "Highest value."]
    skewness: Annotated[float, "Sample skewness G1, as SAS and Excel give it."]
    kurtosis: Annotated[float, "Sample excess kurtosis G2, as SAS and Excel give it."]
    n_flagged: Annotated[int, "Number of its rows in `outliers`; null if it was not tested."]
    reason: Annotated[str, "Why it was not tested for outliers."]


class Frequency(OfTrials):
    """One row per result, trial and class. A numeric trait has the bins of its histogram, over all trials."""

    category: Annotated[str, "The class; null for a bin, and for plots or accessions whose classes tie."]
    low: Annotated[float, "A bin's lower limit, which it includes; an ordinal class's value."]
    high: Annotated[float, "A bin's upper limit; an ordinal class's value."]
    n_plots: Annotated[int, "Number of plots in the bin, or whose commonest class this is."]
    plot_share: Annotated[float, "Their share of all plots."]
    n_accessions: Annotated[int, "Number of accessions with most plots in this class; null for a bin."]
    accession_share: Annotated[float, "Their share of all accessions."]


class Outlier(OfRun):
    """One row per result and flagged plot. It stays in every analysis until it is excluded."""

    trial: Annotated[str, "The trial; null in a table of one value per accession."]
    plot: Annotated[str, "The plot's id in the file, if it has one."]
    plot_id: Annotated[int, "The plot, as in `plots`."]
    accession: Annotated[str, "Name of the accession."]
    value: Annotated[float, "The plot's value, as in `plot_values`."]
    expected: Annotated[float, "What the trial's other plots predict for it."]
    score: Annotated[float, "value - expected, in standard errors estimated without the outliers."]
    verdict: Annotated[
        str,
        "outlier; undecided, if plots of the accession disagree and either may be wrong; or unreplicated, "
        "if the accession's only plot is extreme, which may be genetic.",
    ]


TABLES: dict[str, type] = {"descriptives": Descriptive, "frequencies": Frequency, "outliers": Outlier}

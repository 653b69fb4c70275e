"""Declares `warehouse run anova`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Test genotype, environment and their interaction; rate each trial.",
    examples=("--trait yield --environment-by location",),
    needs=("plots",),
    default_study_needs=("plots",),
    guide=Guide(
        heading="Heritability and analysis of variance",
        reading="Heritability is the share of the differences between accession means that is genetic; in a "
        "trial, two accessions differ if their means are further apart than the LSD.",
        open_tables=("anova_summary", "anova_trials"),
        titles={"anova_trials": "Trials", "anova_terms": "Analysis of variance"},
        sheets=("anova_trials",),
    ),
)

"""Declares `warehouse run impute`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Fill in missing calls, as a new dataset, and measure the accuracy.",
    examples=("--into imputed",),
    needs=("genotypes",),
    makes_dataset=True,
    guide=Guide(
        heading="Imputation",
        reading="Known calls were hidden and then filled in: imputation helps as far as its concordance "
        "beats the baseline, and it is least sure of rare alleles.",
    ),
)

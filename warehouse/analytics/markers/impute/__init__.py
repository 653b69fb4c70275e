"""Declares `warehouse run impute`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Fill in missing calls, as a new dataset, and measure the accuracy.",
    examples=("--into imputed", "--method beagle --into phased"),
    needs=("genotypes",),
    makes_dataset=True,
    guide=Guide(
        heading="Imputation",
        reading="Known calls were hidden and then imputed. Imputation is useful if its concordance is well "
        "above the baseline. It is least reliable for rare alleles.",
    ),
)

"""Declares `warehouse run assay`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Evaluate returned KASP calls: call rate, agreement and prediction.",
    examples=("--trait hcn --dataset kasp",),
    needs=("kasp",),
    guide=Guide(
        heading="KASP results",
        reading="A marker is fit for selection if nearly all samples are called, the calls agree with "
        "earlier genotypes, and its classes differ in the trait.",
    ),
)

"""Declares `warehouse run effects`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Predict each variant's consequence for genes and proteins.",
    examples=("",),
    needs=("genotypes", "genes", "genome"),
    default_study_needs=("mapped", "genes", "genome"),
    guide=Guide(
        heading="Effects of variants",
        reading="A variant of high impact probably breaks a protein, and one of moderate impact changes it; "
        "these are predictions from the gene models.",
    ),
)

"""Declares `warehouse run compare`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Compare stored models of a trait by AIC and likelihood ratio.",
    examples=("--trait hcn --blup-name default --blup-name sites",),
    needs=("plots",),
    has_plots=False,
    guide=Guide(
        heading="Comparison of models",
        reading="The model with the lowest AIC is preferred; a difference under 2 means little.",
    ),
)

"""Declares `warehouse run map`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Map accessions, and summarize them by country or another attribute.",
    examples=("--trait hcn --surface",),
    needs=("places",),
    default_study_needs=("places",),
    guide=Guide(
        heading="Maps",
        reading="Accessions are drawn where their passports place them; the mean of a group with few "
        "accessions says little about its region.",
        hidden_tables=("map_surfaces",),
    ),
)

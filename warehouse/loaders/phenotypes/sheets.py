"""Reads a workbook with a sheet per trial as one table."""

import dataclasses

import polars as pl

from warehouse.errors import InputError, listing
from warehouse.loaders.phenotypes.measurements import Known
from warehouse.loaders.phenotypes.parse import Phenotypes
from warehouse.loaders.shared.table.design import TRIAL
from warehouse.notes import info


def with_traits_of(known: Known, read: Phenotypes) -> Known:
    """Add a sheet's traits to the known ones, so that the next sheet gets the same spellings and types."""
    return dataclasses.replace(
        known,
        traits=known.traits | dict(read.traits.select("trait", "ontology_id").rows()),
        categorical=known.categorical | set(read.traits.filter(type="categorical")["trait"]),
    )


def joined_sheets(parts: list[Phenotypes]) -> Phenotypes:
    """Refuse sheets that hold the same measurement, or that disagree on a plot's accession."""
    whole = dataclasses.replace(parts[0], notes=[])
    for part in parts:
        if part is not parts[0]:
            whole = _joined(whole, part)
        suffix = f" (Sheet {part.sheet.name!r}.)"
        whole.notes.extend(dataclasses.replace(note, text=note.text + suffix) for note in part.notes)
    names = listing((repr(part.sheet.name) for part in parts), 40)
    whole.notes.insert(0, info("sheet_chosen", f"Read the sheets {names}."))
    return whole


def _joined(whole: Phenotypes, part: Phenotypes) -> Phenotypes:
    measurement = ["plot_id", "trait", "unit", "date"]
    repeated = part.observations.join(whole.observations, measurement, "semi", nulls_equal=True)
    others = part.plots.join(whole.plots, "plot_id").filter(pl.col("accession") != pl.col("accession_right"))
    if clashes := [*repeated["plot_id"][:1], *others["plot_id"][:1]]:
        raise InputError(
            f"{part.where(clashes[0])}: an earlier sheet has this plot too.",
            fix="Add a trial column to distinguish the sheets' trials, or load one sheet with --sheet NAME.",
        )

    def concatenated(name: str, *identity: str) -> pl.DataFrame:
        rows: pl.DataFrame = pl.concat([getattr(whole, name), getattr(part, name)], how="diagonal")
        return rows.unique(identity, keep="first", maintain_order=True) if identity else rows

    return dataclasses.replace(
        whole,
        plots=concatenated("plots", "plot_id"),
        attributes=concatenated("attributes", "plot_id", "attribute"),
        traits=concatenated("traits", "trait"),
        observations=concatenated("observations"),
        facts=concatenated("facts", *TRIAL, "attribute"),
        rows=concatenated("rows").select(pl.selectors.exclude("trait")),
        columns=whole.columns | part.columns,
        readings=whole.readings | part.readings,
        synonyms=whole.synonyms + part.synonyms,
        has_global_ids=whole.has_global_ids and part.has_global_ids,
        sheet=dataclasses.replace(whole.sheet, name="*"),
    )

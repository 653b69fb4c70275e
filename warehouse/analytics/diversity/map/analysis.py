"""Places accessions by their passports, and summarizes traits, alleles and ancestry by country or group."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.diversity.map import surfaces
from warehouse.analytics.diversity.map.layers import Layer, by_group, layer_of, snp_layers
from warehouse.analytics.diversity.map.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.countries import extent_of, framed
from warehouse.analytics.shared.genotypes.panel import DatasetOption
from warehouse.analytics.shared.groups import GroupOptions, read_groups
from warehouse.analytics.shared.locations import place, read_origins
from warehouse.analytics.shared.trait_units import trial_group_notes
from warehouse.analytics.shared.traits import PASSPORT, chosen_traits
from warehouse.analytics.shared.values import ValueOptions, read_values
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Needs, Read, Reader, Result, ResultOf
from warehouse.schema.plot_choice import PlotOptions

MAX_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class Options(ValueOptions, PlotOptions, GroupOptions, common.ResultOptions):
    trait: Annotated[tuple[str, ...], "Colour by this trait; repeat for several maps."] = ()
    phenotype: Annotated[
        Literal["auto", "deregressed", "blup", "blue", "mean", "value"],
        "Each accession's value. auto: BLUPs if the trait has replicated plots, else its values; BLUEs in "
        "one environment.",
    ] = "auto"
    snp: Annotated[
        tuple[str, ...],
        "Colour by this SNP, as a name or CHROM:POS. Two give the two-locus genotype too.",
        Needs("genotypes"),
    ] = ()
    dataset: DatasetOption = None
    ancestry: Annotated[bool, "Colour by the result of `run ancestry`.", Needs("genotypes")] = False
    ancestry_name: Annotated[
        str | None, "The --name of the ancestry to use; implies --ancestry.", ResultOf("ancestry")
    ] = None
    extent: Annotated[str, "auto, world, a country, a continent, or WEST,SOUTH,EAST,NORTH."] = "auto"
    surface: Annotated[bool, "Also draw a smoothed surface near the sites.", Needs("coordinates")] = False
    bandwidth: Annotated[
        float | None, "Width of the Gaussian kernel, in km. Default: cross-validated.", Between(0.1, 20000)
    ] = None
    reach: Annotated[
        float | None,
        "The surface ends this many km from a site. Default: a tenth of the map, up to 400.",
        Between(0.1, 20000),
    ] = None
    tolerance: Annotated[float, "Warn of points more than this many km from their country.", Between(0)] = 50

    def __post_init__(self) -> None:
        if max(len(self.trait), len(self.snp)) > MAX_NAMED:
            raise UsageError(f"A run maps up to {MAX_NAMED} traits and as many SNPs.", fix="Name fewer.")
        if (self.bandwidth or self.reach) and not self.surface:
            raise UsageError("--bandwidth and --reach apply only to a surface.", fix="Add --surface.")


@dataclass(frozen=True)
class Inputs:
    passports: pl.DataFrame  # accession, country, latitude, longitude
    groups: pl.DataFrame | None  # None stands for countries
    layers: list[Layer]
    genotypes: Genotypes | None
    notes: list[Note]


def gather(options: Options, _: str, read: Reader) -> Inputs:
    notes: list[Note] = []
    passports, groups = read_origins(read, notes), None
    if options.by is not None and options.by.lower().removeprefix(PASSPORT) != "country":
        groups = read_groups(options.by, read)
    layers = []
    for trait in chosen_traits(options.trait, (), read) if options.trait else ():
        values = read_values(options, trait, read, notes)
        if options.phenotype == "auto" and values.kind == "deregressed":
            values = read_values(replace(options, phenotype="blup"), trait, read, [])
        notes += [note for note in trial_group_notes(values) if note not in notes]
        layers.append(layer_of(trait, values.kind, values.rows))
    if options.ancestry or options.ancestry_name:
        name = options.ancestry_name or "default"
        rows = read(Read("ancestries", name=name)).rename({"population": "category", "proportion": "value"})
        layers.append(layer_of(name, "ancestry", rows))
    genotypes = read(Read("genotypes", dataset=options.dataset)) if options.snp else None
    return Inputs(passports, groups, layers, genotypes, notes)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes, layers = list(inputs.notes), list(inputs.layers)
    extent_of(options.extent, np.zeros(1), np.zeros(1))  # Refuse a wrong --extent before any work.
    if inputs.genotypes is not None:
        layers += snp_layers(inputs.genotypes, options.snp, notes)
    places = _places(options, inputs, layers, notes)
    if options.by is not None:
        groups = places.select("accession", category="group_name").drop_nulls()
        layers.append(layer_of(options.by, "group", groups))
    layers = [_located(layer, places, options) for layer in layers or [layer_of("origin", "origin", places)]]
    points = pl.concat([layer.rows.drop("weight").with_columns(**layer.labels) for layer in layers])
    tables = {"map_points": points, "map_groups": pl.concat([by_group(layer) for layer in layers])}
    if points["latitude"].count() == 0:
        notes.append(warning("no_map", "There is no map: no accession has coordinates or a known country."))
    elif options.surface:
        if layers[0].kind == "origin":
            raise UsageError("A surface needs values.", fix="Add --trait, --snp, --ancestry or --by.")
        grid = surfaces.land_grid(framed(options.extent, points))
        parts = [surfaces.smoothed(layer, grid, options.bandwidth, options.reach, notes) for layer in layers]
        tables["map_surfaces"] = pl.concat(parts)
    return Result(tables, notes)


def _places(options: Options, inputs: Inputs, layers: list[Layer], notes: list[Note]) -> pl.DataFrame:
    """Return the accessions of this run, each with its place and group if it has them."""
    sources = [layer.rows for layer in layers] if layers else (inputs.passports, inputs.groups)
    names = pl.concat([rows.select("accession") for rows in sources if rows is not None]).unique()
    if names.is_empty():
        fix = "Load a table of passports with a country, or latitude and longitude."
        raise DataError("There is no accession to map.", fix=fix)
    names = common.chosen_accessions(names.sort("accession"), options.accessions, notes)
    places = place(names.join(inputs.passports, "accession", "left"), options.tolerance, notes)
    groups = places.select("accession", group="country_name") if inputs.groups is None else inputs.groups
    places = places.join(groups.rename({"group": "group_name"}), "accession", "left").drop("country_name")
    by = options.by or "country"
    has_point, is_ungrouped = pl.col("latitude").is_not_null(), pl.col("group_name").is_null()
    for code, is_lacking, lack in (
        ("not_placed", ~has_point, "have neither coordinates nor a known country, and are not mapped"),
        ("placed_by_country", pl.col("placed_by") == "country", "have a country but no coordinates"),
        ("ungrouped_included", has_point & is_ungrouped, f"have a place but no {by}, and are in no group"),
    ):
        if number := len(places.filter(is_lacking)):
            notes.append(info(code, f"{number:,} of {count(len(places), 'accession')} {lack}."))
    return places


def _located(layer: Layer, places: pl.DataFrame, options: Options) -> Layer:
    usable = places.filter(pl.col("latitude").is_not_null() | pl.col("group_name").is_not_null())
    rows = layer.rows.join(usable, "accession").sort("accession", "category")
    if rows.is_empty():
        names = listing(layer.rows["accession"].unique().sort(), 3) or "none"
        problem = f"No accession with {layer.name} ({names}) has coordinates or a {options.by or 'country'}."
        raise DataError(problem, fix="Load their passports; `warehouse check` lists unmatched names.")
    return replace(layer, rows=rows)


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=1)

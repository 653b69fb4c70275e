"""Writes BLUPs with a row per accession and a column per trait, as GWAS programs read phenotypes."""

import dataclasses

import polars as pl

from warehouse.errors import DataError, count, listing
from warehouse.export import plink
from warehouse.export.choices import apply_options
from warehouse.export.options import ExportOptions
from warehouse.export.panel import choose_samples, replace_forbidden
from warehouse.notes import Note, info, warning
from warehouse.store.catalog import Connection
from warehouse.text.spelling import match_name

PROGRAMS = ("plink", "gemma", "tassel")
PLINK_MISSING = -9
GROUP_SUFFIX = " trial_group"


def choose_blups(connection: Connection, options: ExportOptions, notes: list[Note]) -> pl.DataFrame:
    if not len(connection.sql("from blup_summary")):
        raise DataError("There are no BLUPs.", fix="Make them: warehouse run blup")
    named = dataclasses.replace(options, name=options.name or "default")
    blups = pl.DataFrame(apply_options(connection.sql("from blups"), named, notes))
    if options.value == "adjusted_mean":
        empty = blups.filter(pl.col("adjusted_mean").is_null().all().over("trait"))
        if traits := sorted(set(empty["trait"])):
            problem = f"The stored BLUPs of {listing(traits)} have no adjusted means."
            raise DataError(problem, fix="Compute them with `warehouse refresh`.")
    return blups


def to_wide(blups: pl.DataFrame, options: ExportOptions) -> pl.DataFrame:
    """Pivot to a column per trait, in the order of --trait or else by name.

    A trait whose trials form unconnected groups is followed by a column of those groups.
    """
    traits = sorted(blups["trait"].unique())
    asked = (match_name(trait, traits) for trait in options.trait)
    traits = [trait for trait in dict.fromkeys(asked) if trait] or traits
    wide = blups.pivot("trait", index="accession", values=options.value or "blup").sort("accession")
    columns = ["accession"]
    for trait in traits:
        columns.append(trait)
        if (rows := blups.filter(trait=trait))["trial_group"].n_unique() > 1:
            columns.append(trait + GROUP_SUFFIX)
            groups = rows.select("accession", pl.col("trial_group").alias(columns[-1]))
            wide = wide.join(groups, "accession", "left", maintain_order="left")
    return wide.select(pl.selectors.by_name(*columns))


def _without_groups(wide: pl.DataFrame, options: ExportOptions, notes: list[Note]) -> pl.DataFrame:
    """Drop the group columns, which programs would read as traits, and means that cannot be compared."""
    for trait in [name for name in wide.columns if name + GROUP_SUFFIX in wide.columns]:
        groups = wide[trait + GROUP_SUFFIX]
        wide = wide.select(pl.selectors.all() - pl.selectors.by_name(groups.name))
        outcome = "Each value is a deviation within its group."
        if options.value == "adjusted_mean":
            wide = wide.with_columns(wide[trait].set((groups != groups.min()).fill_null(False), None))
            outcome = "Only the largest group has values."
        text = f"The trials of {trait} form groups that share no accession. {outcome}"
        notes.append(warning("trial_groups", text))
    return wide


def for_program(
    connection: Connection, wide: pl.DataFrame, form: str, options: ExportOptions, notes: list[Note]
) -> str:
    wide = _without_groups(wide, options, notes)
    traits = wide.columns[1:]
    if form == "gemma":
        # GEMMA matches phenotypes to genotypes by their order alone.
        _, samples = choose_samples(connection, options, [])
        wide = samples.select("accession").join(wide, "accession", "left", maintain_order="left")
        with_values = len(wide.filter(pl.any_horizontal(pl.nth(range(1, wide.width)).is_not_null())))
        if not with_values:
            raise DataError("No genotyped accession has a BLUP.", fix="See: warehouse check")
        text = f"The rows are the {count(len(wide), 'sample')} that `export genotypes` writes with the same "
        notes.append(info("gemma_rows", f"{text}options; {with_values:,} have BLUPs."))
        numbers = ", ".join(f"{number} is {trait}" for number, trait in enumerate(traits, 1))
        notes.append(info("gemma_columns", f"For GEMMA's -n: {numbers}."))
    missing = "NaN" if form == "tassel" else "NA"
    rows = [[missing if value is None else _format_value(value) for value in row[1:]] for row in wide.rows()]
    if form != "gemma":
        names = plink.ids(wide["accession"], notes) if form == "plink" else wide["accession"].to_list()
        starts = ["FID", "IID"] if form == "plink" else ["<Trait>"]
        rows = [[name] * len(starts) + row for name, row in zip(names, rows, strict=True)]
        rows.insert(0, starts + replace_forbidden(traits, r"\s", "trait", notes))
    return "".join("\t".join(row) + "\n" for row in rows)


def _format_value(value: float) -> str:
    """Format a value. PLINK and GEMMA read exactly -9 as missing, so that is shifted by a millionth."""
    return repr(PLINK_MISSING - 1e-6 if value == PLINK_MISSING else value)

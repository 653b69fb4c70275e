"""BLUPs as a row per accession and a column per trait, which programs for GWAS read as phenotypes."""

import dataclasses

import polars as pl

from warehouse.errors import DataError, count, listing
from warehouse.export import plink
from warehouse.export.choices import narrowed
from warehouse.export.options import ExportOptions
from warehouse.export.panel import choose_samples, respelt
from warehouse.store.catalog import Connection

PROGRAMS = ("plink", "gemma", "tassel")
PLINK_MISSING = -9
GROUP_SUFFIX = " trial_group"


def choose_blups(connection: Connection, options: ExportOptions, notes: list[str]) -> pl.DataFrame:
    if not len(connection.sql("from blup_summary")):
        raise DataError("There are no BLUPs.", fix="Make them: warehouse run blup")
    named = dataclasses.replace(options, name=options.name or "default")
    return pl.DataFrame(narrowed(connection.sql("from blups"), named, notes))


def widened(blups: pl.DataFrame, options: ExportOptions) -> pl.DataFrame:
    """Traits come in the order of --trait, else by name.

    A trait whose trials fall into unconnected groups is followed by a column of those groups.
    """
    asked = [trait.casefold() for trait in options.trait]
    traits = sorted(blups["trait"].unique(), key=lambda t: (asked.index(t.casefold()) if asked else 0, t))
    wide = blups.pivot("trait", index="accession", values=options.value or "blup").sort("accession")
    columns = ["accession"]
    for trait in traits:
        columns.append(trait)
        if (rows := blups.filter(trait=trait))["trial_group"].n_unique() > 1:
            columns.append(trait + GROUP_SUFFIX)
            groups = rows.select("accession", pl.col("trial_group").alias(columns[-1]))
            wide = wide.join(groups, "accession", "left", maintain_order="left")
    return wide.select(pl.selectors.by_name(*columns))


def _without_groups(wide: pl.DataFrame, options: ExportOptions, notes: list[str]) -> pl.DataFrame:
    """Programs read every column as a trait. BLUPs are deviations within a group, but means are not."""
    for trait in [name for name in wide.columns if name + GROUP_SUFFIX in wide.columns]:
        groups = wide[trait + GROUP_SUFFIX]
        wide = wide.select(pl.selectors.all() - pl.selectors.by_name(groups.name))
        outcome = "Each value is a deviation within its group."
        if options.value == "adjusted_mean":
            wide = wide.with_columns(wide[trait].set((groups != groups.min()).fill_null(False), None))
            outcome = "Only the largest group has values."
        notes.append(f"The trials of {trait} fall into groups that share no accession. {outcome}")
    return wide


def for_program(
    connection: Connection, wide: pl.DataFrame, form: str, options: ExportOptions, notes: list[str]
) -> str:
    wide = _without_groups(wide, options, notes)
    traits = wide.columns[1:]
    if form == "gemma":
        # GEMMA matches phenotypes to genotypes by their order alone.
        _, samples = choose_samples(connection, options, [])
        wide = samples.select("accession").join(wide, "accession", "left", maintain_order="left")
        if not (
            with_values := len(wide.filter(pl.any_horizontal(pl.nth(range(1, wide.width)).is_not_null())))
        ):
            raise DataError("No genotyped accession has a BLUP.", fix="See: warehouse check")
        notes.append(
            f"The rows are the {count(len(wide), 'sample')} that `export genotypes` writes with the same "
            f"options; {with_values:,} have BLUPs."
        )
        notes.append(
            f"For GEMMA's -n: {listing((f'{i} is {t}' for i, t in enumerate(traits, 1)), len(traits))}."
        )
    missing = "NaN" if form == "tassel" else "NA"
    rows = [[missing if value is None else _spelt(value) for value in row[1:]] for row in wide.rows()]
    if form != "gemma":
        names = plink.ids(wide["accession"], notes) if form == "plink" else wide["accession"].to_list()
        starts = ["FID", "IID"] if form == "plink" else ["<Trait>"]
        rows = [[name] * len(starts) + row for name, row in zip(names, rows, strict=True)]
        rows.insert(0, starts + respelt(traits, r"\s", "trait", notes))
    return "".join("\t".join(row) + "\n" for row in rows)


def _spelt(value: float) -> str:
    """PLINK and GEMMA take exactly -9 for missing, so that value is moved by a millionth."""
    return repr(PLINK_MISSING - 1e-6 if value == PLINK_MISSING else value)

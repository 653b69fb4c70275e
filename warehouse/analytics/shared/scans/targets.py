"""Parses what is scanned: a trait (`yield`), one environment (`yield@Kano`) or a class (`coat=red`)."""

import dataclasses
import json
from dataclasses import dataclass

import polars as pl

from warehouse.analytics.shared.genotypes.panel import read_genotypes
from warehouse.analytics.shared.scans.options import ScanOptions
from warehouse.analytics.shared.traits import chosen_traits, find_trait
from warehouse.analytics.shared.trials.plot_data import Grouping, with_environments
from warehouse.errors import DataError, UsageError, count, listing, suggestion
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader
from warehouse.text.spelling import match_name

MIN_ACCESSIONS = 4
ENVIRONMENT_SIGN, CLASS_SIGN = "@", "="


@dataclass(frozen=True)
class Target:
    trait: str
    is_categorical: bool
    part: str | None  # the class of a categorical trait, or the environment of a numeric one


def target_of(name: str, read: Reader) -> Target | None:
    """Split a name into trait and part. Trait names may contain @ or =, so the longest match wins."""
    types = dict(read(Read("traits")).select("trait", "type").rows())
    for end in [
        len(name),
        *(index for index in reversed(range(len(name))) if name[index] in (ENVIRONMENT_SIGN, CLASS_SIGN)),
    ]:
        if trait := match_name(name[:end], list(types)):
            is_categorical = types[trait] == "categorical"
            if name[end : end + 1] in ("", CLASS_SIGN if is_categorical else ENVIRONMENT_SIGN):
                return Target(trait, is_categorical, name[end + 1 :] if end < len(name) else None)
    return None


def known_target(name: str, read: Reader) -> Target:
    if (target := target_of(name, read)) is None:
        raise DataError(f"There is no trait {name!r}.", fix="Load it again, or drop the result.")
    return target


def result_names(options: ScanOptions, read: Reader) -> list[str]:
    if options.each_environment and options.environment is not None:
        raise UsageError("--each-environment and --environment exclude each other.")
    names = []
    for name in options.trait or chosen_traits((), options.spared_traits, read):
        # A name that matches no trait may be an ontology id.
        target = target_of(name, read) or known_target(find_trait(name, read), read)
        if target.is_categorical:
            names += _class_names(options, target, read)
        else:
            names += _environment_names(options, target, read)
    return list(dict.fromkeys(names))


def _environment_names(options: ScanOptions, target: Target, read: Reader) -> list[str]:
    wanted = options.environment if target.part is None else target.part
    if wanted is None and not options.each_environment:
        return [target.trait]
    usable = _environments(options, target.trait, read)
    if wanted is None:
        chosen = [name for name, is_usable in usable.items() if is_usable]
    else:
        chosen = [match_name(wanted, list(usable)) or wanted]
    for environment in chosen:
        name = target.trait + ENVIRONMENT_SIGN + environment
        if target_of(name, read) != Target(target.trait, is_categorical=False, part=environment):
            raise DataError(f"{name} names both a trait and an environment of another.", fix="Rename one.")
    # In a run of all traits, a trait with nothing to scan is reported later, when it fails.
    return [target.trait + ENVIRONMENT_SIGN + name for name in chosen] or [target.trait]


def _environments(options: ScanOptions, trait: str, read: Reader) -> dict[str, bool]:
    """Return the trait's environments, and whether each has enough data to scan.

    They are derived from the plots, as the BLUEs may be missing or stale until a scan reads them.
    """
    plots = read(Read("plot_values", trait=trait)).filter(pl.col("trial").is_not_null())
    if plots.is_empty():
        return {}
    grouping: Grouping = "trial"
    if options.phenotype not in ("mean", "value"):
        runs = read(Read("runs", trait=trait, name=options.blue_name)).filter("is_current", analysis="blue")
        grouping = json.loads(runs["options"][0]).get("environment_by", grouping) if len(runs) else grouping
    plots, is_analysed = with_environments(plots, grouping, []), _is_analysed(options, read)
    enough = pl.col("accession").filter(is_analysed).n_unique() >= MIN_ACCESSIONS
    usable = plots.group_by("environment").agg(enough & (pl.col("value").filter(is_analysed).n_unique() > 1))
    return dict(usable.sort("environment").rows())


def unusable_trials(options: ScanOptions, target: Target, read: Reader) -> list[str]:
    """Return the trials that --each-environment skips, if the environments are trials."""
    trials = _environments(dataclasses.replace(options, phenotype="mean"), target.trait, read)
    return [name for name, is_usable in trials.items() if not is_usable and target.part in trials]


def _is_analysed(options: ScanOptions, read: Reader) -> pl.Expr:
    names = set(read_genotypes(options, read).samples["accession"])
    return pl.col("accession").is_in(list(names.intersection(options.accessions or names)))


def _class_names(options: ScanOptions, target: Target, read: Reader) -> list[str]:
    classes = read_classes(target.trait, read, [])
    if target.part is not None:
        known = classes["category"].unique().sort().to_list()
        if (found := match_name(target.part, known)) is None:
            problem = f"No accession has {target.part!r} as its {target.trait}."
            raise DataError(problem, fix=suggestion(target.part, known, "classes"))
        return [target.trait + CLASS_SIGN + found]
    analysed = classes.filter(_is_analysed(options, read))["category"]
    rare = rare_classes(analysed, options.min_class_size)
    if not (common := sorted(set(analysed) - rare.keys())):
        raise too_rare(f"No class of {target.trait} is common enough", analysed, options.min_class_size)
    return [target.trait + CLASS_SIGN + name for name in common]


def read_classes(trait: str, read: Reader, notes: list[Note]) -> pl.DataFrame:
    """Return each `accession` with the `category` of more than half of its plots, if there is one.

    A plot with several records divides its vote among them.
    """
    records = read(Read("observations", trait=trait)).drop_nulls("category")
    # Spellings that differ in letter case are one class, named by the most frequent spelling.
    spelling = pl.col("category").mode().min().over(pl.col("category").str.to_lowercase())
    votes = records.select("accession", category=spelling, vote=1 / pl.len().over("plot_id"))
    votes = votes.group_by("accession", "category").agg(pl.sum("vote")).sort("accession")
    votes = votes.with_columns(share=pl.col("vote") / pl.sum("vote").over("accession"))
    classes: pl.DataFrame = votes.filter(pl.col("share") > 0.5 + 1e-9)
    if mixed := int((classes["share"] < 1 - 1e-9).sum()):
        text = f"Used the majority class for {count(mixed, 'accession')} whose records of {trait} disagree."
        notes.append(info("majority_class_used", text))
    if tied := sorted(set(votes["accession"]) - set(classes["accession"])):
        text = f"Left out {count(len(tied), 'accession')} with no majority class of {trait}"
        notes.append(warning("no_majority_class", f"{text}: {listing(tied, 3)}."))
    return classes.select("accession", "category")


def rare_classes(categories: pl.Series, min_size: int) -> dict[str, int]:
    """Return the size of each class that has fewer than `min_size` accessions in it, or outside it."""
    sizes = sorted(categories.value_counts().rows())
    return {name: size for name, size in sizes if min(size, len(categories) - size) < min_size}


def too_rare(problem: str, categories: pl.Series, min_size: int) -> DataError:
    sizes = sorted(categories.value_counts().rows(), key=lambda row: (-row[1], row[0]))
    return DataError(
        f"{problem}: a class and the rest each need {min_size:,} genotyped accessions. There are "
        f"{listing(f'{size:,} {name}' for name, size in sizes) or 'none'}.",
        fix="Load more, or lower --min-class-size." if sizes else "Check that the accessions' names match.",
    )

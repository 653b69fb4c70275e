"""Finds the traits and covariates that a user names."""

from collections.abc import Iterable

import polars as pl

from warehouse.errors import DataError, count, suggestion
from warehouse.notes import Note, info
from warehouse.schema.analysis import Read, Reader
from warehouse.text.spelling import match_name

PASSPORT = "passport_"  # a prefix that selects the passport column when a trait has the same name
COORDINATES = ("latitude", "longitude", "altitude")
PASSPORT_FIELDS = ("country", *COORDINATES, "type", "female", "male", "pedigree")


def chosen_traits(names: Iterable[str], spared: Iterable[str], read: Reader) -> list[str]:
    """Return the stored names of the given traits. By default, return all numeric traits not in `spared`."""
    if found := [_numeric_trait(name, read) for name in names]:
        return list(dict.fromkeys(found))
    numeric = _numeric_traits(read)
    left_out = {match_name(name, numeric) for name in spared}
    if not (found := [trait for trait in numeric if trait not in left_out]):
        raise DataError("There is no numeric trait to analyse.", fix="Load some: warehouse load FILE.csv")
    return found


def read_variable(name: str, read: Reader, others: Iterable[str] = ()) -> tuple[str | None, pl.DataFrame]:
    """Return the name of the numeric trait that a covariate refers to (or None), and the covariate's values.

    The rows have `trial`, `plot_id`, `accession` and `value`, which is text for a factor. An attribute is a
    factor unless it has fractions, because whole numbers are usually labels, such as family numbers.
    A value of a whole accession has no trial. Passports are searched last.
    """
    columns = ["trial", "plot_id", "accession", "value"]
    traits, attributes = read(Read("traits"))["trait"].to_list(), attribute_names(read)
    if (trait := match_name(name, traits)) and trait in _numeric_traits(read):
        return trait, one_per_accession(read(Read("plot_values", trait=trait)).select(columns))
    if trait:
        classes = read(Read("observations", trait=trait)).select(*columns[:3], value="category")
        classes = classes.unique(maintain_order=True).filter(pl.col("plot_id").is_unique())
        return None, one_per_accession(classes)
    if attribute := match_name(name, attributes):
        rows = read(Read("plot_attributes", attribute=attribute)).select(columns)
        return None, _typed(one_per_accession(rows), is_measure=False)
    if (passports := _from_passports(name, read)) is not None:
        return None, passports
    fix = suggestion(name, [*others, *traits, *attributes, *_passport_names(read)], "names that can be used")
    raise DataError(f"There is no column, trait or attribute {name!r}.", fix=fix)


def read_unscreened(name: str, read: Reader) -> pl.DataFrame:
    """Return the rows of `read_variable` with any suspect values. Variances may well differ a hundredfold."""
    if (trait := match_name(name, _numeric_traits(read))) is None:
        return read_variable(name, read)[1]
    rows = read(Read("observations", trait=trait)).group_by(
        "trial", "plot_id", "accession", maintain_order=True
    )
    return one_per_accession(rows.agg(pl.mean("value")))


def one_per_accession(rows: pl.DataFrame) -> pl.DataFrame:
    """Merge the rows without a trial that belong to synonyms of one accession.

    Numbers are averaged, and text that disagrees is left out.
    """
    given = rows.filter(pl.col("trial").is_null())
    if not given["accession"].is_duplicated().any():
        return rows
    if rows["value"].dtype == pl.String:
        given = given.filter(pl.col("value").n_unique().over("accession") == 1)
    else:
        given = given.with_columns(pl.mean("value").over("accession"))
    given = given.unique("accession", keep="first", maintain_order=True)
    return pl.concat([given, rows.filter(pl.col("trial").is_not_null())])


def _from_passports(name: str, read: Reader) -> pl.DataFrame | None:
    name = name.removeprefix(PASSPORT)
    name = name.lower() if name.lower() in PASSPORT_FIELDS else name
    rows = read(Read("passport_attributes", attribute=name))
    # The list of names is read only if needed, since a result depends on all that it reads.
    if rows.is_empty() and (other := match_name(name, _passport_names(read))):
        rows = read(Read("passport_attributes", attribute=other))
    if rows.is_empty():
        return None
    nowhere = {"trial": pl.lit(None, pl.String), "plot_id": pl.lit(None, pl.Int64)}
    return _typed(rows.select("accession", "value", **nowhere), is_measure=name in COORDINATES)


def _typed(rows: pl.DataFrame, *, is_measure: bool) -> pl.DataFrame:
    # 1,500 may be fifteen hundred, so a comma before three digits is not read as a decimal comma.
    texts = rows["value"].str.replace(r"^(-?\d+),(\d{1,2}|\d{4,})$", "${1}.${2}")
    numbers = texts.cast(pl.Float64, strict=False)
    has_fractions = numbers.is_finite().sum() == len(rows) and (numbers != numbers.round()).any()
    return rows.with_columns(value=numbers) if is_measure or has_fractions else rows


def how_fitted(name: str, values: pl.Series) -> Note:
    kind = f"a factor with {count(values.n_unique(), 'level')}" if values.dtype == pl.String else "a slope"
    return info("covariate_fitted", f"Fitted {name} as {kind}.")


def match_names(names: Iterable[str], column: pl.Series, noun: str, trait: str) -> list[str]:
    """Return the stored spelling of each name among a trait's trials or environments."""
    known, matches = column.drop_nulls().unique().sort().cast(pl.String).to_list(), []
    for name in dict.fromkeys(names):
        if (match := match_name(name, known)) is None:
            fix = suggestion(name, known, f"{noun}s")
            raise DataError(f"{trait} has no values in the {noun} {name!r}.", fix=fix)
        matches.append(match)
    return matches


def find_trait(name: str, read: Reader) -> str:
    """Return a trait of any type as it is stored, from its name or ontology id."""
    traits = read(Read("traits"))
    by_id = traits.filter(ontology_id=name.rpartition("|")[2])["trait"]
    found = match_name(name, traits["trait"].to_list()) or (by_id[0] if len(by_id) else None)
    if found is None and match_name(name, attribute_names(read)):
        raise DataError(
            f"{name} was loaded as an attribute, not a trait: it is constant in each trial, text or an id.",
            fix=f"If it is a trait that varies, load the file again with --numeric {name}, or with "
            f"--categorical {name} for classes.",
        )
    if found is None and match_name(name, _passport_names(read)):
        fix = "If it is a trait, load its file again with --format phenotypes."
        raise DataError(f"{name} is a column of passports, not a trait.", fix=fix)
    if found is None:
        raise DataError(f"There is no trait {name!r}.", fix=suggestion(name, traits["trait"], "traits"))
    return found


def _numeric_trait(name: str, read: Reader) -> str:
    if (found := find_trait(name, read)) not in _numeric_traits(read):
        raise DataError(f"{found} is categorical.", fix="Choose a numeric trait.")
    return found


def _numeric_traits(read: Reader) -> list[str]:
    return list(read(Read("traits")).filter(pl.col("type") != "categorical")["trait"])


def attribute_names(read: Reader) -> list[str]:
    """Return the attributes of plots. Passport attributes are omitted, because they are never treatments."""
    return list(read(Read("attributes"))["attribute"])


def _passport_names(read: Reader) -> list[str]:
    return list(read(Read("passport_columns"))["attribute"])

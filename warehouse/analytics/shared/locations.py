"""Gives each accession a country and a point, and finds coordinates that contradict the country."""

from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.shared.countries import Country, find_country, land
from warehouse.analytics.shared.traits import attribute_names, one_per_accession
from warehouse.errors import count, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, warning
from warehouse.schema.analysis import Read, Reader
from warehouse.stats.general.smoothing import nearest_km, on_sphere

FIELDS = {"country": None, "latitude": 90, "longitude": 180}
# Common typing errors, as (sign of latitude, sign of longitude, whether the two were swapped).
SLIPS = {
    "latitude and longitude swapped": (1, 1, True),
    "the other sign of latitude": (-1, 1, False),
    "the other sign of longitude": (1, -1, False),
    "both signs changed": (-1, -1, False),
}
SCHEMA = pl.Schema(
    dict.fromkeys(["accession", "country", "country_name"], pl.String())
    | dict.fromkeys(["latitude", "longitude"], pl.Float64())
    | dict.fromkeys(["placed_by", "problem"], pl.String())
)
IS_SURE = (pl.col("placed_by") == "coordinates") & pl.col("problem").is_null()


def read_origins(read: Reader, notes: list[Note]) -> pl.DataFrame:
    """Return each accession's origin from its passport or, failing that, from a table of accessions.

    The country and coordinates of plots are those of a trial, and say nothing of origins.
    """
    origins: pl.DataFrame = read(Read("passports")).select("accession", *FIELDS)
    given, names = origins.select("accession"), attribute_names(read)
    for field, limit in FIELDS.items():
        values = pl.DataFrame(schema=dict.fromkeys(["accession", "value"], pl.String))
        if found := [read(Read("plot_attributes", attribute=n)) for n in names if n.lower() == field]:
            of_accessions = pl.concat(found).filter(pl.col("trial").is_null())
            values = one_per_accession(of_accessions).select(values.columns)
        if limit:
            values = values.with_columns(pl.col("value").str.replace(",", ".").cast(pl.Float64, strict=False))
            is_sound = (values["value"].abs() <= limit).fill_null(False)
            if wrong := listing(values.filter(~is_sound)["accession"]):
                text = f"Ignored a {field} that is not in decimal degrees: {wrong}."
                notes.append(warning("bad_coordinates", text))
            values = values.filter(is_sound)
        given = given.join(values.rename({"value": f"other_{field}"}), "accession", "full", coalesce=True)
    has_none = pl.col("latitude").is_null() & pl.col("longitude").is_null()
    point = {f: pl.when(has_none).then(f"other_{f}").otherwise(f) for f in ("latitude", "longitude")}
    given = given.join(origins, "accession", "left").sort("accession")
    return given.select("accession", pl.coalesce("country", "other_country"), **point)


def place(passports: pl.DataFrame, tolerance: float, notes: list[Note]) -> pl.DataFrame:
    """Return the columns of SCHEMA. An unknown country keeps its spelling as its name."""
    rows: list[tuple[Any, ...]] = []
    has_point = pl.col("latitude").is_not_null() & pl.col("longitude").is_not_null()
    for (text, is_exact), group in passports.group_by("country", has_point):
        country = None if text is None else find_country(text)
        stated = (country.code, country.name) if country else (None, text)
        if not is_exact:
            point = (country.latitude, country.longitude, "country") if country else (None, None, None)
            rows += [(accession, *stated, *point, None) for accession in group["accession"]]
            continue
        north, east = group["latitude"].to_numpy(), group["longitude"].to_numpy()
        problems = _problems(country, north, east, tolerance)
        found = _countries_at(north, east) if text is None else [None] * len(group)
        for name, y, x, at, problem in zip(group["accession"], north, east, found, problems, strict=True):
            rows.append((name, *((at.code, at.name) if at else stated), y, x, "coordinates", problem))
    places = pl.DataFrame(rows, SCHEMA, orient="row").sort("accession")
    notes += _notes(places, passports)
    return places


def _notes(places: pl.DataFrame, passports: pl.DataFrame) -> list[Note]:
    notes = []
    unknown = places.filter(pl.col("country").is_null())["country_name"].drop_nulls()
    if len(unknown):
        names = listing(map(repr, unknown.unique().sort()))
        text = f"The country of {count(len(unknown), 'accession')} is not on the map: {names}."
        notes.append(warning("unknown_country", text))
    halves = passports.filter(pl.col("latitude").is_null() != pl.col("longitude").is_null())["accession"]
    if len(halves):
        text = f"Ignored a latitude or longitude without the other: {listing(halves.sort())}."
        notes.append(warning("half_coordinates", text))
    if len(doubtful := places.drop_nulls("problem")):
        examples = listing((f"{a} ({p})" for a, p in doubtful.select("accession", "problem").rows()), 3)
        text = (
            f"The coordinates of {count(len(doubtful), 'accession')} are doubtful: {examples}. They are "
            "crossed out on maps and left out of surfaces. See the column problem of map_points."
        )
        notes.append(warning("doubtful_coordinates", text))
    return notes


def _problems(country: Country | None, north: Floats, east: Floats, tolerance: float) -> list[str | None]:
    parts, name = (country.parts, country.name) if country else (land()[0], "land")
    km = km_outside(parts, north, east)
    far = np.flatnonzero(km > tolerance)
    fits = {}
    for slip, (y, x, is_swapped) in SLIPS.items() if country else ():
        tried = (east[far], north[far]) if is_swapped else (y * north[far], x * east[far])
        fits[slip] = (np.abs(tried[0]) <= 90) & (km_outside(parts, *tried) <= tolerance)
    problems: list[str | None] = [None] * len(km)
    for index, row in enumerate(far):
        slips = " or ".join(slip for slip, does in fits.items() if does[index])
        problems[row] = f"{km[row]:,.0f} km from {name}" + (f"; would fit with {slips}" if slips else "")
    return ["both are zero" if y == x == 0 else p for y, x, p in zip(north, east, problems, strict=True)]


def km_outside(parts: Any, north: Floats, east: Floats) -> Floats:
    """Return each point's distance from the nearest of these polygons, and 0 within one."""
    import shapely

    km = np.zeros(len(north))
    outside = np.setdiff1d(np.arange(len(north)), _within(parts, north, east)[1])
    if len(outside):
        border = shapely.get_coordinates(shapely.segmentize(shapely.get_exterior_ring(parts), 0.05))
        km[outside] = nearest_km(on_sphere(north[outside], east[outside]), on_sphere(*border.T[::-1]))
    return km


def _within(parts: Any, north: Floats, east: Floats) -> Any:
    """Return pairs of indices: a polygon, and a point inside it."""
    import shapely

    return shapely.STRtree(shapely.points(east, north)).query(parts, predicate="intersects")


def _countries_at(north: Floats, east: Floats) -> list[Country | None]:
    parts, owners = land()
    smallest = {point: owners[part] for part, point in sorted(_within(parts, north, east).T.tolist())[::-1]}
    return [smallest.get(point) for point in range(len(north))]

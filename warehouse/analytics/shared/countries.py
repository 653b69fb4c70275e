"""Countries and their outlines, from Natural Earth at 1:10 million, and the extent of a map."""

import functools
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from warehouse.errors import UsageError
from warehouse.genetics.arrays import Floats

OUTLINES = Path(__file__).with_name("countries.parquet")  # written by tools/make_countries.py
# Natural Earth draws these as parts of France, but passports give them codes of their own.
OVERSEAS = (
    ("GUF", "GF", "French Guiana", 4.0, -53.0),
    ("GLP", "GP", "Guadeloupe", 16.15, -61.67),
    ("MTQ", "MQ", "Martinique", 14.68, -61.02),
    ("REU", "RE", "Réunion", -21.1, 55.5),
    ("MYT", "YT", "Mayotte", -12.8, 45.14),
)
OTHER_NAMES = {
    "BOL": ("Plurinational State of Bolivia",),
    "COD": ("DR Congo", "DRC", "Zaire", "ZAR"),
    "COG": ("Congo",),
    "GBR": ("UK", "Great Britain", "England", "Scotland", "Wales"),
    "MMR": ("Burma", "BUR"),
    "ROU": ("ROM",),
    "SWZ": ("Swaziland",),
    "TUR": ("Türkiye",),
    "VNM": ("Viet Nam",),
}
MIN_SPAN = 4.0  # degrees


@dataclass(frozen=True)
class Country:
    code: str  # ISO 3166 alpha-3, or Natural Earth's where there is none
    name: str
    continent: str
    latitude: float  # of a point well inside it
    longitude: float
    parts: Any  # an array of shapely's polygons, without holes


class Extent(NamedTuple):
    """In degrees. `east` is over 180 if the 180th meridian is crossed."""

    west: float
    south: float
    east: float
    north: float

    def unwrapped(self, longitude: Floats) -> Floats:
        return np.where(longitude < self.west, longitude + 360, longitude)

    def holds(self, latitude: Floats, longitude: Floats) -> NDArray[np.bool_]:
        return (self.south <= latitude) & (latitude <= self.north) & (self.unwrapped(longitude) <= self.east)


def find_country(text: str) -> Country | None:
    """Look up an ISO code of two or three letters, or a name in English, French, Spanish or Portuguese."""
    return _atlas()[1].get(_key(text))


def all_countries() -> list[Country]:
    return _atlas()[0]


@functools.cache
def land() -> tuple[Any, list[Country]]:
    """Return every polygon, the smallest first so that an enclave precedes its host, and their countries."""
    import shapely

    owners = {id(part): (part, country) for country in all_countries() for part in country.parts}
    ordered = sorted(owners.values(), key=lambda pair: shapely.area(pair[0]))
    return np.array([part for part, _ in ordered]), [country for _, country in ordered]


def extent_of(text: str, latitude: Floats, longitude: Floats) -> Extent:
    """Return the extent that --extent means, for a map of these points."""
    import shapely

    if _key(text) == "auto":
        return _around(latitude, longitude)
    if _key(text) == "world":
        return Extent(-180, -60, 180, 85)
    if re.fullmatch(r"\s*-?\d+(\.\d+)?(\s*,\s*-?\d+(\.\d+)?){3}\s*", text):
        west, south, east, north = map(float, text.split(","))
        if east < west:
            east += 360
        if -180 <= west < min(east, 180) and east <= west + 360 and -90 <= south < north <= 90:
            return Extent(west, south, east, north)
    # Russia would stretch a map of Europe to the Pacific.
    chosen = [c for c in all_countries() if _key(c.continent) == _key(text) and c.code != "RUS"]
    if country := find_country(text):
        chosen = [country]
    if not chosen:
        fix = "Give auto, world, a country, a continent, or degrees as WEST,SOUTH,EAST,NORTH: -20,0,25,20."
        raise UsageError(f"--extent is {text!r}, which is not a known region.", fix=fix)
    corners = shapely.get_coordinates(shapely.envelope(np.concatenate([_homeland(c) for c in chosen])))
    return _around(corners[:, 1], corners[:, 0])


def framed(text: str, points: pl.DataFrame) -> Extent:
    """Return the extent for rows of `map_points`, ignoring doubtful points."""
    placed = points.drop_nulls("latitude")
    sound = placed.filter(pl.col("problem").is_null())
    return extent_of(text, *(sound if len(sound) else placed).select("latitude", "longitude").to_numpy().T)


def _homeland(country: Country) -> Any:
    """Return the largest polygon and those linked to it by gaps of at most 5 degrees."""
    import shapely

    boxes = shapely.envelope(country.parts)
    is_near = np.arange(len(boxes)) == shapely.area(country.parts).argmax()
    while (reached := shapely.dwithin(boxes, shapely.union_all(boxes[is_near]), 5)).sum() > is_near.sum():
        is_near = reached
    return country.parts[is_near]


def _around(latitude: Floats, longitude: Floats) -> Extent:
    if np.ptp(longitude % 360) < 180 < np.ptp(longitude):  # the Pacific
        longitude = longitude % 360
    span = max(np.ptp(longitude), np.ptp(latitude), MIN_SPAN)
    margin_x, margin_y = (max(0.07 * span, (0.6 * span - np.ptp(axis)) / 2) for axis in (longitude, latitude))
    if span > 90:
        margin_y = min(margin_y, 20)
    return Extent(
        max(longitude.min() - margin_x, -180),
        max(latitude.min() - margin_y, -90),
        min(longitude.max() + margin_x, 180 if np.ptp(longitude) > 180 else np.inf),
        min(latitude.max() + margin_y, 90),
    )


def _key(text: str) -> str:
    """Make "Iran (Islamic Republic of)" and "Islamic Republic of Iran" the same."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    words = set(re.findall(r"\w+", plain.replace(".", "")))
    return " ".join(sorted(words - {"of", "the", "and"} or words))  # AND is Andorra


@functools.cache
def _atlas() -> tuple[list[Country], dict[str, Country]]:
    import shapely

    codes: dict[str, Country] = {}
    countries, english, abroad = [], [], []
    table = pl.read_parquet(OUTLINES.read_bytes())
    for row, x, y in zip(table.drop("x", "y").to_dicts(), table["x"], table["y"], strict=True):
        corners = np.column_stack([x.to_numpy(), y.to_numpy()]) / 1e6  # stored in millionths of a degree
        ring_of_corner = np.repeat(np.arange(len(row["ring_sizes"])), row["ring_sizes"])
        parts = shapely.polygons(shapely.linearrings(corners, indices=ring_of_corner))
        point = row["latitude"], row["longitude"]
        country = Country(row["code"], row["name"], row["continent"], *point, parts)
        countries.append(country)
        codes |= dict.fromkeys(row["iso_codes"], country)
        english += [(name, country) for name in row["english_names"]]
        abroad += [(name, country) for name in row["translated_names"]]
    for code, short, name, north, east in OVERSEAS:
        parts = codes["FRA"].parts[shapely.dwithin(codes["FRA"].parts, shapely.Point(east, north), 0.9)]
        countries.append(Country(code, name, "", north, east, parts))
        codes |= dict.fromkeys([code, short, name], countries[-1])
    codes |= {name: codes[code] for code, names in OTHER_NAMES.items() for name in names}
    return countries, _unambiguous(abroad) | _unambiguous(english) | _unambiguous(list(codes.items()))


def _unambiguous(names: list[tuple[str, Country]]) -> dict[str, Country]:
    meanings: dict[str, dict[str, Country]] = defaultdict(dict)
    for name, country in names:
        meanings[_key(name)][country.code] = country
    return {key: found.popitem()[1] for key, found in meanings.items() if key and len(found) == 1}

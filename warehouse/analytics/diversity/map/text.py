"""Summary and methods text for maps."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count

MAX_DRAWN = 12
TRAIT_KINDS = {
    "blup": "BLUP",
    "deregressed": "deregressed BLUP",
    "blue": "BLUE",
    "mean": "mean of plots",
    "value": "value",
}
KINDS = [*TRAIT_KINDS, "ancestry", "group", "origin", "allele", "genotype"]
KERNEL = [
    "Nadaraya EA (1964) Theory of Probability and Its Applications 9:141-142.",
    "Watson GS (1964) Sankhya A 26:359-372.",
]


def layers_of(tables: Tables) -> list[tuple[dict[str, str], str]]:
    """Return each layer's `layer` and `kind`, and its title."""
    rows = tables("map_points").unique(["layer", "kind"]).select("layer", "kind", "category").rows()
    rows.sort(key=lambda row: (KINDS.index(row[1]), row[0]))
    return [({"layer": name, "kind": kind}, _title(name, kind, category)) for name, kind, category in rows]


def _title(layer: str, kind: str, category: str) -> str:
    titles = {
        "allele": f"Frequency of {category} at {layer}",
        "genotype": f"Genotype at {layer}",
        "ancestry": "Ancestry" if layer == "default" else f"Ancestry ({layer})",
        "group": f"Accessions by {layer}",
        "origin": "Origin of the accessions",
    }
    return titles.get(kind) or f"{layer}, {TRAIT_KINDS[kind]}"


def summary(tables: Tables) -> str:
    points, layers = tables("map_points").unique("accession"), layers_of(tables)
    exact, rough = (len(points.filter(placed_by=way)) for way in ("coordinates", "country"))
    parts = [f"Placed {count(exact, 'accession')} by coordinates and {rough:,} by country alone."]
    for key, title in layers[:MAX_DRAWN]:
        rows = tables("map_groups").filter(**key)
        rows = rows.sort("n_accessions", "group_name", "category", descending=[True, False, False])
        columns = [] if key["kind"] in ("origin", "group") else ["mean", "se"]
        if key["kind"] in ("genotype", "ancestry"):
            title += ", the commonest in each group"
            rows = rows.filter(pl.col("mean") == pl.max("mean").over("group_name"))
            rows, columns = rows.unique("group_name", keep="first", maintain_order=True), ["category", "mean"]
        if len(rows):
            few = f"the {TOP_ROWS} largest of " if len(rows) > TOP_ROWS else ""
            listed = shown(rows.head(TOP_ROWS), "group_name", "n_accessions", *columns)
            parts.append(f"{title} ({few}{count(len(rows), 'group')}):\n{listed}")
    cells = tables("map_surfaces").unique(["layer", "kind"]).sort("layer", "kind")
    if len(cells):
        parts.append(f"Surfaces:\n{shown(cells, 'layer', 'kind', 'bandwidth_km', 'cv_r2')}")
    if len(layers) > MAX_DRAWN:
        parts.append(f"Only the first {MAX_DRAWN} of {len(layers)} layers are shown and drawn.")
    return "\n\n".join([*parts, "Every accession is in the view map_points, and every group in map_groups."])


def methods(run: Run, tables: Tables) -> Methods:
    points = tables("map_points").unique("accession")
    text = (
        f"The origins of {count(points['latitude'].count(), 'accession')} were drawn on Natural Earth's "
        f"outlines; {len(points.filter(placed_by='country')):,} without coordinates stood at one point "
        f"in their country. Accessions were summarized by {run.options['by'] or 'country'}, with standard "
        "errors from their spread within each group."
    )
    if tables("map_surfaces").is_empty():
        return text, []
    given = run.options["bandwidth"]
    bandwidth = f"of {given:g} km" if given else "chosen by leaving out one site at a time"
    return (
        f"{text} The means of collecting sites were smoothed over nearby land by a Gaussian kernel of "
        f"great-circle distance (Nadaraya 1964; Watson 1964), with a bandwidth {bandwidth}. Coordinates more "
        f"than {run.options['tolerance']:g} km outside their country were left out of the smoothing."
    ), KERNEL

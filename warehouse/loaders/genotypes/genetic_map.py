"""Stores the positions in cM that come with a file of genotypes, as a genetic map."""

import pyarrow as pa

from warehouse.errors import count
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.notes import Note, info, warning
from warehouse.store.draft import Draft


def store_genetic_map(draft: Draft, load_id: int, name: str, places: list[pa.Table]) -> list[Note]:
    """`places` have the columns variant, chrom, pos and cm. A marker that is on a loaded map is not added."""
    if not places:
        return []
    import polars as pl

    rows = pl.DataFrame(pa.concat_tables(places)).drop_nulls("cm").filter(pl.col("chrom") != UNPLACED)
    mapped = draft.connection.execute("select distinct variant from genetic_maps").fetchall()
    new = rows.unique("variant", keep="first", maintain_order=True)
    new = new.filter(~pl.col("variant").is_in([variant for (variant,) in mapped]))
    new = new.rename({"chrom": "linkage_group"}).with_columns(map=pl.lit(name))
    draft.append("genetic_maps", new, load_id=load_id)
    text = f"Stored the cM of {count(len(new), 'marker')} as the genetic map {name}."
    notes = [info("genetic_map", text)] if len(new) else []
    if not rows["pos"].count():
        text = (
            "The positions are read as centimorgans, so the markers have an order but no position in bases. "
            "If they are megabases, head their column Mb."
        )
        notes.append(warning("positions_in_cm", text))
    return notes

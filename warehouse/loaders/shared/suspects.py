"""Reports the suspect values after a load."""

from warehouse.errors import count, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.suspects import count_kinds
from warehouse.store.catalog import Connection, literal

KINDS_SCREENED = ("phenotypes", "traits")  # the loads that bring values or their ranges
# Screening reads all the values of a trait, so it is skipped after a load if they are very many.
MAX_VALUES_SCREENED = 200_000


def describe_suspects(connection: Connection, load_ids: list[int]) -> list[Note]:
    """Count the suspect values of the traits that these loads measure or describe."""
    if not load_ids:
        return []
    is_new = f"load_id in ({', '.join(map(str, load_ids))})"
    traits, n_values = connection.execute(
        f"""
        with concerned as (
            select trait from stored.traits
            where {is_new}
                or lower(trait) in (select lower(trait) from stored.trait_definitions where {is_new})
        )
        select (
            select list(trait) from (
                from concerned union
                select trait from derived_traits
                where {is_new} or list_has_any(parts, (select list(trait) from concerned))
            )
        ), count(*) + (select coalesce(sum(n_values), 0) from derived_traits where {is_new})
        from stored.observations semi join concerned using (trait)
        """
    ).fetchall()[0]
    if not n_values:
        return []
    if n_values > MAX_VALUES_SCREENED:
        text = "Analyses leave out values that cannot be right. To list them: warehouse check"
        return [info("screening_skipped", text)]
    rows = connection.execute(
        "select trait, kind from stored.suspect_observations "
        f"where acceptance_id is null and trait in ({', '.join(map(literal, traits))})"
    ).fetchall()
    if not rows:
        return []
    text = (
        f"Analyses leave out {count(len(rows), 'suspect value')} of "
        f"{listing(sorted({trait for trait, _ in rows}))}: {count_kinds(kind for _, kind in rows)}. "
        "See `warehouse check` or the view `suspect_values`. To use them, run `warehouse accept`."
    )
    return [warning("suspect_values", text)]

"""Finds exclusions that match no data, which a corrected file may hold under another name."""

from collections.abc import Iterator

from warehouse.checks import Finding
from warehouse.store.catalog import Connection


def exclusions(connection: Connection) -> Iterator[Finding]:
    rows = connection.execute(
        """
        select exclusion_id, scope, reason from exclusions
        where is_current and exclusion_id not in (
            select exclusion_id from stored.excluded_measurements
            union
            select exclusion_id from stored.standing_exclusions
            semi join stored.named_samples using (dataset, sample)
        )
        order by exclusion_id
        """
    ).fetchall()
    for number, scope, reason in rows:
        fix = f"If the data has another name now, exclude that. Then: warehouse exclude --restore {number}"
        problem = f"exclusion {number}, of {scope} ({reason}), matches no data"
        yield Finding(str(number), problem, None, None, fix)

"""Updates exclusions after a load or an undo, and reports those that have lost their data."""

from typing import TYPE_CHECKING, NamedTuple

from warehouse.errors import count
from warehouse.notes import Note, warning
from warehouse.store.draft import Draft

if TYPE_CHECKING:
    from warehouse.loaders.exclusions.following import Before


class Excluded(NamedTuple):
    counts: dict[tuple[int, str], int]  # the number left out, by exclusion and kind of data
    places: "Before | None"


VALUES = "select exclusion_id, 'value', count(*) from stored.excluded_measurements group by all"
# This uses the names in the files, because batches are joined and replicates are numbered only later.
SAMPLES = r"""
    select exclusion_id, 'sample', count(distinct (exclusions.dataset, exclusions.sample))
    from stored.samples
    inner join stored.datasets using (load_id)
    semi join (from loads where is_current and kind != 'merge') using (load_id)
    inner join stored.standing_exclusions as exclusions
        on datasets.dataset = exclusions.dataset
        and regexp_replace(samples.sample, '#\d+$', '') = regexp_replace(exclusions.sample, '#\d+$', '')
    group by all
"""


def count_excluded(draft: Draft, kind: str) -> Excluded:
    """Count what each exclusion leaves out, within the data that a load of this kind can change."""
    query = {"genotypes": SAMPLES, "phenotypes": VALUES, "synonyms": VALUES, "passports": VALUES}.get(kind)
    if not (query and any(map(draft.manifest.tables.get, ["exclusions", "acceptances"]))):
        return Excluded({}, None)
    counts = {(number, noun): n for number, noun, n in draft.connection.execute(query).fetchall()}
    if kind == "genotypes":
        return Excluded(counts, None)
    from warehouse.loaders.exclusions.following import excluded_places

    return Excluded(counts, excluded_places(draft))


def follow(draft: Draft, before: Excluded) -> list[Note]:
    if before.places is None:
        return []
    from warehouse.loaders.exclusions.following import follow_exclusions

    return follow_exclusions(draft, before.places)


def lapsed(draft: Draft, kind: str, before: Excluded) -> list[Note]:
    """Report the exclusions that leave out less than they did before."""
    if not before.counts:
        return []
    rows = draft.connection.execute(SAMPLES if kind == "genotypes" else VALUES).fetchall()
    after = {(number, noun): n for number, noun, n in rows}
    return [
        warning(
            "exclusion_lapsed",
            f"Exclusion {number} left out {count(n, noun)}, and now {now or 'none'}. The others are "
            "gone or cannot be recognised. If they came back under another name or date, exclude them again.",
        )
        for (number, noun), n in sorted(before.counts.items())
        if (now := after.get((number, noun), 0)) < n
    ]

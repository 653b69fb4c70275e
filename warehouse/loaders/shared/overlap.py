"""Says how many accessions have both genotypes and phenotypes, and why others may not.

This runs after every load, so it reads few columns of the stored tables and avoids the view `accessions`.
"""

from typing import NamedTuple

from warehouse.errors import count, listing
from warehouse.loaders.shared.conditions import CURRENT
from warehouse.store.catalog import Connection
from warehouse.text.spelling import alike, spreadsheet_damage, without_case

# Every mention of an accession, as its file spells it. `place` is what it was listed in, beside others.
NAMES_IN_FILES = f"""
    select accession as name, if(trial_name is null, 'table row', 'plot') as kind, plot_id as item, load_id,
        hash(trial_name, location, year, season, if(trial_name is null, load_id, 0)) as place
    from stored.plots {CURRENT} where accession is not null
    union all
    select accession, 'sample', load_id * 1000000000 + slot, load_id, hash(load_id)
    from stored.samples semi join stored.current_datasets using (load_id)
    union all
    select accession, 'passport', 0, load_id, hash(load_id) from stored.passport_entries {CURRENT}
"""
MEASURED = f"""
    select distinct coalesce(synonyms.accession, plots.accession)
    from (
        select arg_max(accession, load_id) as accession from stored.plots {CURRENT}
        where plot_id in (select plot_id from stored.observations {CURRENT}) group by plot_id
    ) as plots
    left join synonyms on plots.accession = synonym
    where plots.accession is not null
"""


class Twice(NamedTuple):
    """Rows of tables of one value per accession, which differ under several names of one accession."""

    accession: str
    names: list[str]
    traits: list[str]
    source: str
    line: int

    @property
    def problem(self) -> str:
        names, traits = " and ".join(map(repr, self.names)), listing(self.traits, 3)
        return f"{names} are one accession and each has a value of {traits}, so analyses take the mean"

    @property
    def warning(self) -> str:
        return f"Warning: {self.problem} ({self.source}, line {self.line})."


def joined_twice(connection: Connection) -> list[Twice]:
    if not connection.execute("from synonyms limit 1").fetchall():
        return []
    rows = connection.execute(
        f"""
        with listed as (
            select distinct plot_id, plots.accession, coalesce(synonyms.accession, plots.accession) as main
            from (from stored.plots {CURRENT}) as plots left join synonyms on plots.accession = synonym
            where trial_name is null
            qualify count(distinct plots.accession) over (partition by main) > 1
        ),
        measured as (
            select main, trait, list(distinct accession) as names, max([load_id, line]) as last
            from listed inner join stored.kept_observations using (plot_id)
            group by main, trait
            -- Equal values do no harm.
            having len(names) > 1 and count(distinct coalesce(value::varchar, category)) > 1
        )
        select main, list_sort(list_distinct(flatten(list(names)))), list_sort(list(distinct trait)),
            arg_max(source, last), max(last)[2]
        from measured inner join stored.loads on load_id = last[1]
        group by main order by main
        """
    ).fetchall()
    return [Twice(*row) for row in rows]


def describe_overlap(connection: Connection) -> list[str]:
    """Measurements that are excluded count here, as they were loaded."""

    def names(query: str) -> set[str]:
        return set(connection.execute(f"select list(#1) from ({query})").fetchall()[0][0] or ())

    genotyped = names("select accession from stored.named_samples where not is_excluded")
    measured = names(MEASURED)
    if not genotyped and not measured:
        return []
    both, only_genotyped, only_measured = genotyped & measured, genotyped - measured, measured - genotyped
    notes = [
        f"{count(len(both), 'accession')} with both genotypes and phenotypes; "
        f"{len(only_genotyped):,} with genotypes only, {len(only_measured):,} with phenotypes only."
    ]
    if not both and only_genotyped and only_measured:
        notes.append(
            f"Warning: no name is shared. Genotypes have {listing(sorted(only_genotyped), 3)}; phenotypes "
            f"have {listing(sorted(only_measured), 3)}. Load again with --sample-pattern, --sample-map or "
            "--column accession=NAME."
        )
    if groups := [" and ".join(map(repr, group)) for group in alike(genotyped | measured, without_case)]:
        notes.append(
            f"Warning: kept apart, though alike but for case or spaces: {listing(groups, 3)}. "
            "`warehouse check` suggests synonyms."
        )
    if only_genotyped and (damaged := spreadsheet_damage(only_measured, only_genotyped)):
        notes.append(
            f"Warning: no genotypes match {listing(map(repr, sorted(damaged)), 3)}. Excel has likely turned "
            "these names into dates or numbers: restore them in a column formatted as text."
        )
    if twice := {repr(own.accession) for own in joined_twice(connection)}:
        notes.append(
            f"Warning: values of {listing(sorted(twice), 3)} are under two names: see `warehouse check`."
        )
    return notes

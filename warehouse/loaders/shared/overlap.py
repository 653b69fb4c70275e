"""Reports how many accessions have both genotypes and phenotypes, and why others may not.

This runs after every load, so it reads few columns of the stored tables and avoids the view `accessions`.
"""

from typing import NamedTuple

from warehouse.errors import count, listing
from warehouse.loaders.shared.conditions import CURRENT
from warehouse.notes import Note, info, warning
from warehouse.store.catalog import Connection
from warehouse.text.spelling import alike, spreadsheet_damage, without_case

# Every mention of an accession, as its file spells it. `place` identifies its trial, dataset or table.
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


class SynonymConflict(NamedTuple):
    """An accession that has different values under its synonyms, in tables of one value per accession."""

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
    def note(self) -> Note:
        return warning("synonym_conflict", f"{self.problem} ({self.source}, line {self.line}).")


def synonym_conflicts(connection: Connection) -> list[SynonymConflict]:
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
            where level != 'derived'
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
    return [SynonymConflict(*row) for row in rows]


def describe_overlap(connection: Connection) -> list[Note]:
    """Excluded measurements are counted too, since they were loaded."""

    def read_names(query: str) -> set[str]:
        return set(connection.execute(f"select list(#1) from ({query})").fetchall()[0][0] or ())

    genotyped = read_names("select accession from stored.named_samples where not is_excluded")
    measured = read_names(MEASURED)
    if not genotyped and not measured:
        return []
    both, only_genotyped, only_measured = genotyped & measured, genotyped - measured, measured - genotyped
    text = (
        f"{count(len(both), 'accession')} with both genotypes and phenotypes; "
        f"{len(only_genotyped):,} with genotypes only, {len(only_measured):,} with phenotypes only."
    )
    notes = [info("overlap", text)] if genotyped and measured else []
    if not both and only_genotyped and only_measured:
        text = (
            f"No name is shared. Genotypes have {listing(sorted(only_genotyped), 3)}; phenotypes "
            f"have {listing(sorted(only_measured), 3)}. Load again with --sample-pattern, --sample-map or "
            "--column accession=NAME."
        )
        notes.append(warning("no_shared_names", text))
    if groups := [" and ".join(map(repr, group)) for group in alike(genotyped | measured, without_case)]:
        text = f"These names differ only in case or spaces, but count separately: {listing(groups, 3)}."
        notes.append(warning("similar_names", f"{text} `warehouse check` suggests synonyms."))
    if only_genotyped and (damaged := spreadsheet_damage(only_measured, only_genotyped)):
        text = (
            f"No genotypes match {listing(map(repr, sorted(damaged)), 3)}. Excel has probably turned "
            "these names into dates or numbers. Restore them in a column formatted as text."
        )
        notes.append(warning("names_damaged", text))
    if names := sorted({repr(conflict.accession) for conflict in synonym_conflicts(connection)}):
        text = f"Values of {listing(names, 3)} are stored under two names. See `warehouse check`."
        notes.append(warning("synonym_conflicts", text))
    return notes

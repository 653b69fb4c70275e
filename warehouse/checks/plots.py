"""Checks for repeated plots and trials, and for wrongly marked checks."""

from collections.abc import Iterator

from warehouse.checks import Finding
from warehouse.errors import count, listing
from warehouse.store.catalog import Connection

MIN_SHARE = 0.8
MIN_DISTINCT = 5
MIN_REPEAT_RATIO = 3  # an accession with this many times the usual number of plots is grown as a check


def positions(connection: Connection) -> Iterator[Finding]:
    """Find plots that share a position. If most positions recur, they restart in each replicate or block."""
    rows = connection.execute(
        """
        with placed as (
            select * from plots inner join (
                select plot_id, max([load_id, line]) as last from stored.kept_observations
                where level != 'derived' group by plot_id
            ) using (plot_id)
            where row is not null and col is not null
        ),
        spans as (
            select *, count(distinct [rep, block]) over (partition by trial, row, col) > 1 as spans
            from placed
        ),
        scoped as (
            select *, case when avg(spans::int) over (partition by trial) > 0.5 then [rep, block] end as scope
            from spans
        ),
        shared as (
            select trial, row, col, list(accession order by last, accession) as held, max(last) as last
            from scoped group by trial, scope, row, col having count(*) > 1
        )
        select trial, count(*) over (partition by trial), row, col, held, source, last[2]
        from shared inner join stored.loads on load_id = last[1]
        qualify row_number() over (partition by trial order by last, row, col) = 1
        order by trial
        """
    ).fetchall()
    fix = "Correct the rows and columns. If a plot is listed twice, remove one with `warehouse exclude`."
    for trial, n, row, col, held, source, line in rows:
        problem = f"in {trial}, row {row}, column {col} has plots of {listing(map(repr, held), 3)}"
        problem += f" (one of {count(n, 'such position')})" if n > 1 else ""
        yield Finding(trial, problem, source, line, fix)


def check_marks(connection: Connection) -> Iterator[Finding]:
    """Find trials that repeat an unmarked accession like a check, and none of the marked ones."""
    rows = connection.execute(
        f"""
        with entries as (
            select trial, accession, count(*) as n, bool_or(is_check) as is_marked, max(load_id) as load_id
            from plots where trial is not null group by trial, accession
        ),
        rated as (select *, n / quantile_disc(n, 0.5) over (partition by trial) as ratio from entries),
        contradicted as (
            select trial, max(load_id) as load_id,
                list(accession order by accession) filter (is_marked) as marked,
                list(accession order by n desc, accession) filter (ratio >= {MIN_REPEAT_RATIO}) as repeated
            from rated group by trial
            having max(ratio) >= {MIN_REPEAT_RATIO} and max(ratio) filter (is_marked) <= 1
        )
        select trial, marked, repeated, source from contradicted inner join stored.loads using (load_id)
        order by trial
        """
    ).fetchall()
    fix = "Correct the marks and load the file again, or name the checks of a run with --check NAME."
    for trial, marked, repeated, source in rows:
        problem = (
            f"{trial} repeats {listing(map(repr, repeated), 3)} like a check, but marks "
            f"{count(len(marked), 'other accession')} instead: {listing(map(repr, marked), 3)}"
        )
        yield Finding(trial, problem, source, None, fix)


def copies(connection: Connection) -> Iterator[Finding]:
    """Compare only values that are rare in their trial, as scores agree by chance."""
    rows = connection.execute(
        f"""
        with counted as (
            select trial, trait, value, count(*) as n, list(distinct accession) as accessions,
                min([load_id, line]) as first
            from observations
            where trial is not null and unit is null and value is not null and level != 'derived'
            group by trial, trait, value
            qualify n <= 0.25 * sum(n) over (partition by trial, trait)
                and count(*) over (partition by trial, trait) >= {MIN_DISTINCT}
        ),
        rare as (select trial, trait, value, unnest(accessions) as accession from counted),
        sizes as (
            select trial, trait, sum(len(accessions)) as size, min(first) as first from counted group by all
        ),
        shared as (
            select trait, one.trial as trial, other.trial as original, count(*) as n
            from rare as one inner join rare as other using (trait, accession, value)
            where one.trial != other.trial
            group by all having least(count(distinct value), count(distinct accession)) >= {MIN_DISTINCT}
        ),
        copied as (
            select shared.trial, original, list(shared.trait order by shared.trait) as traits,
                min(copy.first) as first
            from shared
            inner join sizes as copy using (trial, trait)
            inner join sizes as other on other.trial = original and other.trait = shared.trait
            where n >= {MIN_SHARE} * least(copy.size, other.size)
            group by all
        )
        select copy.trial, copy.original, copy.traits, source, copy.first[2]
        from copied as copy
        inner join copied as other on copy.trial = other.original and copy.original = other.trial
        inner join stored.loads on load_id = copy.first[1]
        where copy.first > other.first
        order by len(copy.traits) desc, copy.trial, copy.original
        """
    ).fetchall()
    fix = (
        "If they are one trial, load the later file again with --copies correct or --copies merge. If only "
        "these traits were copied, leave them out with `warehouse exclude --trial NAME --trait TRAIT`."
    )
    for trial, original, traits, source, line in rows:
        problem = f"{trial} has the values of {original} for the same accessions, in {listing(traits)}"
        yield Finding(trial, problem, source, line, fix)

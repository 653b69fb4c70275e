"""Finds the pairs of records that are worth comparing in full, from a sample of each trial's plots."""

from warehouse.loaders.copies.evidence import MIN_DISTINCT
from warehouse.loaders.copies.records import LISTED_PLOTS, TRIAL_COLUMNS, Key, Record, Trial, read_records
from warehouse.loaders.shared.conditions import first_column, one_of, temporary
from warehouse.store.catalog import Connection

N_SAMPLED_PLOTS = 20
MAX_NUMBERED_TRAITS = 30  # of those whose names differ only in numbers, and that the same loads have
MIN_SAMPLE_SHARE = 0.7  # of equal values; lower than for a copy, to allow for sampling error
MIN_DISTINCT_IN_ONE_TRAIT = 8
MAX_REPLICATION_RATIO = 4  # with many more plots per accession, values match by chance
MIN_SCORED_ACCESSIONS = 10  # with fewer accessions, scores often agree by chance
# The largest rounding error of a column. A few corrected cells may have more decimals than the rest.
ROUNDING = """
    quantile_disc(
        case when value = round(value) then 0.5 when value = round(value, 1) then 0.05
            when value = round(value, 2) then 0.005 else 0.0005 end::double,
        0.15
    )
"""
PLOTS = "_searched_plots"


def find_candidates(connection: Connection, focus: str) -> list[tuple[Record, Record]]:
    """Return pairs of an earlier and a later record, of which one has a plot that meets the SQL condition."""
    plots = f"""
        select *, hash(load_id, {TRIAL_COLUMNS}) as record, hash({TRIAL_COLUMNS}) as trial,
            coalesce({focus}, false) as is_focus
        from ({LISTED_PLOTS})
    """
    with temporary(connection, PLOTS, plots):
        pairs = {*_same_places(connection), *_similar_values(connection)}
        if not pairs:
            return []
        chosen = f"from {PLOTS} where {one_of('record', {r for pair in pairs for r in pair}, 'ubigint')}"
        query = f"select distinct record, load_id, ({TRIAL_COLUMNS}) {chosen}"
        keys = {r: Key(load_id, Trial(*trial)) for r, load_id, trial in connection.execute(query).fetchall()}
        records = read_records(connection, chosen)

    def arrival(record: Record) -> tuple[int, int, str]:
        return record.key.load_id, record.first_line, str(record.key.trial)

    ordered = [sorted((records[keys[r]] for r in pair), key=arrival) for pair in pairs]
    return [(earlier, later) for earlier, later in sorted(ordered, key=lambda pair: [*map(arrival, pair)])]


def _same_places(connection: Connection) -> list[tuple[int, int]]:
    """Find pairs of loads that have an accession in the same position of a trial, under two plot ids."""
    design = ("rep", "block", "row", "col", "plot")
    agree = " and ".join(f"coalesce(one.{name} = other.{name}, true)" for name in design)
    return connection.execute(
        f"""
        select distinct least(one.record, other.record), greatest(one.record, other.record)
        from (from {PLOTS} where is_focus) as one inner join {PLOTS} as other using (trial, accession)
        where one.load_id != other.load_id and one.plot_id != other.plot_id and {agree}
            and hash(one.load_id, other.plot_id) not in (select hash(load_id, plot_id) from {PLOTS})
        """
    ).fetchall()


def _sampled_traits(connection: Connection, load_ids: list[int]) -> str:
    """Return a condition for the observations to compare. A few of a spectrum's wavelengths are enough."""
    of_loads = one_of("load_id", load_ids, "int")
    query = f"""
        with traits as (
            select trait, list(load_id order by load_id) as loads
            from stored.traits where {of_loads} group by trait
        )
        select trait, row_number() over (
            partition by loads, regexp_replace(trait, '[0-9.]+', '', 'g') order by hash(trait), trait
        )
        from traits
    """
    ranks = connection.execute(query).fetchall()
    kept = [trait for trait, rank in ranks if rank <= MAX_NUMBERED_TRAITS]
    return of_loads if len(kept) == len(ranks) else f"{of_loads} and {one_of('trait', kept)}"


def _similar_values(connection: Connection) -> list[tuple[int, int]]:
    """Among records that share half the accessions of the smaller one, find those with mostly equal values.

    Each step is stored before the next, which keeps DuckDB from joining all measurements with each other.
    """
    overlapping = f"""
        with entries as materialized (
            select record, accession, count(*) as n_plots, count(*) over (partition by record) as size,
                bool_or(bool_or(is_focus)) over (partition by record) as is_focus,
                any_value(trial_name) as name
            from {PLOTS} group by record, accession
        )
        select distinct
            if((one.size, one.record) < (other.size, other.record), one.record, other.record) as small,
            if(small = one.record, other.record, one.record) as large,
            count(*) as n_accessions, count(*) / least(one.size, other.size) as overlap,
            one.name = other.name as has_same_name
        from (from entries where is_focus) as one inner join entries as other using (accession)
        where one.record != other.record
        group by one.record, other.record, one.size, other.size, one.name, other.name
        having overlap >= 0.5 and greatest(sum(one.n_plots), sum(other.n_plots))
            <= {MAX_REPLICATION_RATIO} * least(sum(one.n_plots), sum(other.n_plots))
    """
    with temporary(connection, "_overlapping", overlapping):
        records = "select unnest([small, large]) from _overlapping"
        query = f"select distinct load_id from {PLOTS} where record in ({records})"
        if not (load_ids := first_column(connection, query)):
            return []
        cells = f"from stored.observations where {_sampled_traits(connection, load_ids)}"
        measured = f"""
            select record, plots.plot_id, accession, trait, value
            from ({cells}) as cells
            inner join ({{plots}}) as plots on cells.load_id = plots.load_id and cells.plot_id = file_plot_id
            where value is not null
        """
        sampled = f"""
            from (from {PLOTS} semi join _overlapping on record = small) as plots
            semi join ({cells}) as cells
                on cells.load_id = plots.load_id and cells.plot_id = file_plot_id
            qualify row_number() over (partition by record order by hash(plots.plot_id)) <= {N_SAMPLED_PLOTS}
        """
        probes = f"""
            select *, row_number() over () as probe, {ROUNDING} over (partition by record, trait) as rounding
            from (
                from ({measured.format(plots=sampled)})
                -- A value that most plots have is no evidence.
                qualify count(*) over (partition by record, trait, value)
                    <= greatest(1, count(*) over (partition by record, trait) / 2)
            )
        """
        others = measured.format(plots=f"from {PLOTS} semi join _overlapping on record = large")
        hits = f"""
            select probes.record as small, other.record as large, probes.trait, probe, probes.value
            from (from ({others}) inner join _traits using (record, trait)) as other
            inner join _probes as probes using (accession, trait)
            where abs(probes.value - other.value) <= greatest(probes.rounding, other.rounding) + 1e-9
                and probes.plot_id != other.plot_id
        """
        traits = f"select record, trait, {ROUNDING} as rounding from ({others}) group by record, trait"
        with temporary(connection, "_probes", probes), temporary(connection, "_traits", traits):
            return connection.execute(
                f"""
                with hits as materialized ({hits}),
                by_trait as (
                    select small, large, trait, count(distinct probe) as n_equal,
                        count(distinct value) as n_distinct
                    from hits semi join _overlapping using (small, large) group by all
                ),
                sizes as (select record as small, trait, count(*) as n from _probes group by all),
                traits as (select record as large, trait from _traits)
                select least(small, large), greatest(small, large)
                from _overlapping inner join sizes using (small) semi join traits using (large, trait)
                left join by_trait using (small, large, trait)
                group by small, large, overlap, n_accessions, has_same_name
                having bool_or(n_distinct >= {MIN_DISTINCT_IN_ONE_TRAIT} and n_equal >= 0.85 * overlap * n)
                or (
                    sum(n_equal) >= {MIN_SAMPLE_SHARE} * overlap * sum(n)
                    and (has_same_name or max(n_distinct) >= {MIN_DISTINCT}
                        or (n_accessions >= {MIN_SCORED_ACCESSIONS} and sum(n_distinct) >= 4))
                )
                """
            ).fetchall()

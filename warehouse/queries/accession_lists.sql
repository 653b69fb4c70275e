-- One row per named list and accession in it. Some results, such as a core collection, are lists too,
-- unless a list made by `warehouse list` has the same name.
-- origin: The query, file or analysis that the list was made from.
-- run_id: The run that made the list, as in `runs`; null for a list made by `warehouse list`.
create or replace view accession_lists as
with saved as (
    select list, accession, origin, made_at, null::bigint as run_id
    from stored.list_members
    qualify list_id = max(list_id) over (partition by list) and accession is not null
),

made as (
    select
        case when runs.name = 'default' then stem else stem || '-' || runs.name end as list,
        accession, 'warehouse run ' || runs.analysis as origin, runs.run_at as made_at, run_id
    from stored.result_lists
    inner join main.runs using (run_id)
    where runs.is_current
),

-- Each CTE is read once. DuckDB would otherwise materialize it, and then reorder no join to this view.
combined as (
    select * from (select * from saved union all select * from made)
    qualify run_id is null or not bool_or(run_id is null) over (partition by list)
)

select distinct combined.list, coalesce(synonyms.accession, combined.accession) as accession, origin, made_at, run_id
from combined
left join main.synonyms on combined.accession = synonyms.synonym;

-- The relatives of an accession, closest first: its near family by the parents in `passports` and, once `kinship`
-- has been run, every accession with a kinship of at least `min_kinship` in its latest result, or the one named.
-- Example: from relatives('TMEB419', min_kinship := 0.4)
-- accession: The relative.
-- relation: The first that holds of parent, offspring, full sib, half sib, grandparent and grandchild; else null.
-- kinship: As in `kinships`; null if the result does not have the pair.
-- metric: How the kinship was computed, as in `kinships`.
create or replace macro relatives(accession_name, min_kinship := 0.2, kinship_name := null) as table
with _asked as (
    select kinship_name as _name, min_kinship as _least
),

_self as materialized (
    select main_name, run_id
    from stored.accession_named(accession_name)
    cross join (
        select max(run_id) as run_id from main.runs
        where analysis = 'kinship' and is_current and name = coalesce((select _name from _asked), name)
    )
    where case
        when (select _name from _asked) is null then true
        else stored.required(
            run_id, 'There is no result of kinship named ' || (select _name from _asked) || '.'
        ) > 0
    end
),

_links as materialized (
    select * from stored.parent_links
),

_parents as (
    select parent from _links inner join _self on offspring = main_name
),

_children as (
    select offspring from _links inner join _self on parent = main_name
),

_family as (
    select parent as relative, 1 as closeness, 'parent' as relation from _parents
    union all
    select offspring, 2, 'offspring' from _children
    union all
    select
        offspring, 3,
        case
            when count(*) = 2 and list(parent order by parent) = (select list(parent order by parent) from _parents)
                then 'full sib'
            else 'half sib'
        end
    from _links
    group by offspring
    having bool_or(parent in (select parent from _parents))
    union all
    select parent, 4, 'grandparent' from _links where offspring in (select parent from _parents)
    union all
    select offspring, 5, 'grandchild' from _links where parent in (select offspring from _children)
),

_matrix as materialized (
    select accession as member, position, kinships, metric, main_name
    from stored.kinship_matrices
    inner join _self using (run_id)
),

-- Each row of the matrix starts at the diagonal, so a pair is in the row of the accession that comes first.
_kinships as (
    select
        other.member as relative, other.metric,
        case
            when own.position < other.position then own.kinships[other.position - own.position + 1]
            else other.kinships[own.position - other.position + 1]
        end as kinship
    from _matrix as own
    cross join _matrix as other
    where own.member = own.main_name
)

select relative as accession, relation, kinship, metric
from (select relative, arg_min(relation, closeness) as relation, min(closeness) as closeness from _family group by 1)
full join _kinships using (relative)
cross join _self
where relative != main_name and not stored.is_unnamed_cross(relative)
    and (relation is not null or kinship >= (select _least from _asked))
order by kinship desc nulls last, closeness, 2, 1;

-- One row per change to the warehouse, as listed by `warehouse history`.
-- happened_at: When the change was made, in UTC.
-- event: load, undo, run, drop, exclude, restore, accept, revoke or list.
-- id: The number of the load, run, exclusion, acceptance or version of a list.
-- subject: The file, result, excluded data or list.
-- state: Its present state, such as current, replaced or superseded.
-- detail: The first sentence of its report, or the reason given.
create or replace view events as
with runs as (
    select *, concat_ws(' ', analysis, nullif(trait, ''), '(' || nullif(name, 'default') || ')') as subject from main.runs
)

select
    loaded_at as happened_at, 'load' as event, load_id as id, source as subject,
    case when is_current then 'current' when is_undone then 'undone' else 'replaced' end as state,
    summary[1] as detail
from main.loads
union all
select undone_at, 'undo', load_id, source, null, reason
from stored.undos inner join stored.loads on load_id = undone_load_id
union all
select
    run_at, 'run', run_id, subject,
    case when is_current then 'current' when dropped_at is null then 'superseded' else 'dropped' end, notes[1]
from runs left join stored.dropped_runs using (run_id)
union all
select dropped_at, 'drop', run_id, subject, null, null from runs inner join stored.dropped_runs using (run_id)
union all
select decided_at, 'exclude', exclusion_id, scope, case when is_current then 'current' else 'restored' end, reason
from main.exclusions
union all
select restored_at, 'restore', exclusion_id, scope, null, null from main.exclusions where not is_current
union all
select decided_at, 'accept', acceptance_id, scope, case when is_current then 'current' else 'revoked' end, reason
from main.acceptances
union all
select revoked_at, 'revoke', acceptance_id, scope, null, null from main.acceptances where not is_current
union all
select made_at, 'list', list_id, list, null, coalesce(origin, 'dropped') from stored.list_members group by all;

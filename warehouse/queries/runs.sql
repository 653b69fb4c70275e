-- One row per run of an analysis on a trait, including superseded runs.
-- run_id: Number of the run, as in `runs`.
-- options: Every option with the value used, as JSON.
-- is_current: False if a later run of the same analysis, trait and name superseded this one, or it was dropped.
create or replace view runs as
select
    *,
    run_id = max(run_id) over (partition by analysis, trait, name)
    and run_id not in (select run_id from stored.dropped_runs) as is_current
from stored.runs;

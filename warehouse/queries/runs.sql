-- One row per run of an analysis on a trait, superseded ones included.
-- run_id: Number of the run, as in `runs`.
-- options: Every option with the value used, as JSON.
-- is_current: False if a later run of the same analysis, trait and name superseded this one.
create or replace view runs as
select *, run_id = max(run_id) over (partition by analysis, trait, name) as is_current
from stored.runs;

-- One row per current result of `meta`: the options that it was run with.
-- run_id: Number of the run, as in `runs`.
create or replace view meta_options as
select run_id, trait, name, options
from main.runs
where analysis = 'meta' and is_current;

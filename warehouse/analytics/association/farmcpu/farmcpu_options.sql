-- One row per current result of `farmcpu`: the options that it was run with.
-- run_id: Number of the run, as in `runs`.
create or replace view farmcpu_options as
select run_id, trait, name, options
from main.runs
where analysis = 'farmcpu' and is_current;

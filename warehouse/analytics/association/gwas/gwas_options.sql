-- One row per current result of `gwas`: the options that it was run with.
-- run_id: Number of the run, as in `runs`.
create or replace view gwas_options as
select run_id, trait, name, options
from main.runs
where analysis = 'gwas' and is_current;

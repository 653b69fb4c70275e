-- One row per current result of `blup`, `blue` or `predict`, and variance parameter of its model of plots.
-- analysis: blup, blue or predict. Results of different analyses may have the same name.
create or replace view variance_parameters as
with parameters as (
    select * from stored.blup_parameters
    union all by name
    select * from stored.blue_parameters
    union all by name
    select * from stored.prediction_parameters
)

select runs.name, runs.trait, runs.analysis, parameters.* exclude (run_id), run_id
from parameters
inner join main.runs using (run_id)
where runs.is_current;

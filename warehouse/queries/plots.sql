-- One row per plot, as the latest file that lists it describes it.
-- A table of one value per accession has a row per accession here, with no trial.
create or replace view plots as
with listed as (
    select *
    from stored.plots
    anti join stored.replacements on load_id = replaced_load_id
),

latest as (
    select plot_id, max(load_id) as load_id from listed group by plot_id
)

select
    trials.trial, listed.year, listed.season, listed.location, listed.rep, listed.block, listed.row,
    listed.col, listed.plot, listed.accession, listed.is_check, listed.plot_id, listed.load_id
from listed
semi join latest using (plot_id, load_id)
left join main.trials
    on listed.trial_name = trials.trial_name
    and listed.location is not distinct from trials.location
    and listed.year is not distinct from trials.year
    and listed.season is not distinct from trials.season;

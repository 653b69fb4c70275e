-- One row per plot, with the name of its trial. Where a file marks checks, a plot without a mark is not a check.
create or replace view stored.placed_plots as
select
    trials.trial,
    plots.* replace (coalesce(plots.is_check, case when trials.marks_checks then false end) as is_check)
from stored.named_plots as plots
left join stored.named_trials as trials
    on plots.trial_name = trials.trial_name
    and plots.location is not distinct from trials.location
    and plots.year is not distinct from trials.year
    and plots.season is not distinct from trials.season;
